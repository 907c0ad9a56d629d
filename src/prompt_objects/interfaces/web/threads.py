"""Routes for threads, which the Ruby gem calls sessions, and for the message bus."""

from contextlib import suppress
from datetime import datetime
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, computed_field
from starlette.concurrency import run_in_threadpool

from prompt_objects.app import (
    HUMAN,
    THREADS_LISTED,
    BusEvent,
    Listing,
    Node,
    Paging,
    Threads,
    ThreadUsage,
    TranscriptMessage,
    as_markdown,
)
from prompt_objects.core.errors import NotFound
from prompt_objects.core.plans import PlanStep
from prompt_objects.core.views import DEFAULT_WORKSPACE, DataEntry, Run
from prompt_objects.interfaces.web.routing import Body, Count, Cursor, Env, Line, RunReply
from prompt_objects.interfaces.web.runs import Events

router = APIRouter(prefix="/api", tags=["threads"])


class DirectMessage(Body):
    message: str
    session_id: str | None = None
    new_thread: bool = False


class CountedRun(Run, frozen=True):
    event_count: int


class NewThread(Body):
    name: str | None = None
    workspace_session_id: str = DEFAULT_WORKSPACE


class CreatedThread(BaseModel):
    success: bool = True
    session_id: str
    name: str | None


class Conversation(BaseModel):
    id: str
    name: str | None
    po_name: str
    messages: list[TranscriptMessage]
    created_at: datetime
    updated_at: datetime


class BusMessage(BusEvent, frozen=True):
    @computed_field  # type: ignore[prop-decorator]
    @property
    def content(self) -> str:
        return self.message


class BusMessages(Listing):
    messages: list[BusMessage]


class ThreadData(BaseModel):
    root_thread_id: str
    entries: list[DataEntry] = Field(description="Of the thread's workspace.")


class Plan(BaseModel):
    steps: list[PlanStep]


class Markdown(BaseModel):
    format: Literal["markdown"] = "markdown"
    content: str


@router.post(
    "/prompt_objects/{po_name}/message",
    responses={202: {"model": CountedRun, "description": "The run has not ended."}},
)
async def message_object(
    po_name: Line, direct: DirectMessage, env: Env, reply: RunReply
) -> CountedRun:
    """The Ruby gem's way to send a message. It continues the object's latest thread."""
    thread_id = direct.session_id
    if thread_id is None and not direct.new_thread:
        current = await run_in_threadpool(env.read.current_thread, po_name)
        thread_id = current.id if current else None
    submitted = await env.submit(
        po_name, direct.message, source=HUMAN, thread_id=thread_id, new_thread=direct.new_thread
    )
    run = await reply.wait(submitted)
    events = await run_in_threadpool(env.read.run_events, run.run_id)
    return CountedRun(**dict(run), event_count=len(events))


@router.get("/prompt_objects/{po_name}/sessions")
def list_threads(
    po_name: Line, env: Env, count: Count = THREADS_LISTED, cursor: Cursor = None
) -> Threads:
    """Most recently used first."""
    page = Paging(count, cursor)
    if not (found := env.read.threads(page, po_name=po_name)):
        env.registry.object(po_name)
    return Threads(sessions=found, next_cursor=page.next_cursor)


@router.post("/prompt_objects/{po_name}/sessions")
async def create_thread(po_name: str, env: Env, new: NewThread | None = None) -> CreatedThread:
    new = new or NewThread()
    thread = await env.create_thread(po_name, name=new.name, workspace=new.workspace_session_id)
    return CreatedThread(session_id=thread.id, name=thread.name)


@router.get("/prompt_objects/{po_name}/sessions/{thread_id}")
def get_thread(po_name: str, thread_id: str, env: Env) -> Conversation:
    thread = env.read.thread_of(po_name, thread_id)
    return Conversation.model_validate(dict(thread, messages=env.read.messages(thread.id)))


@router.get("/sessions/{thread_id}/env_data")
def get_thread_data(thread_id: str, env: Env) -> ThreadData:
    read = env.read
    root = read.thread(thread_id)
    # The Ruby gem's threads can form a circle, and its forks outlive an erased parent.
    seen = {root.id}
    with suppress(NotFound):
        while (parent := root.parent_session_id) and parent not in seen:
            seen.add(parent)
            root = read.thread(parent)
    return ThreadData(root_thread_id=root.id, entries=read.data(root.workspace_session_id))


@router.get("/sessions/{thread_id}/plan")
def get_thread_plan(thread_id: str, env: Env) -> Plan:
    """What the thread's object last gave `update_plan`."""
    return Plan(steps=env.read.plan(env.read.thread(thread_id).id))


@router.get("/sessions/{thread_id}/usage")
def get_thread_usage(thread_id: str, env: Env, tree: bool = False) -> ThreadUsage:
    """With `tree`, its delegations count too."""
    return env.read.thread_usage(thread_id, tree=tree)


@router.get("/sessions/{thread_id}/export", response_model=Markdown | Node)
def export(
    thread_id: str, env: Env, format: Literal["markdown", "json"] = "markdown"
) -> Markdown | Response:
    """The thread with all its delegations."""
    node = env.read.export_thread(thread_id)
    if format == "markdown":
        return Markdown(content=as_markdown(node))
    # Indented here, so that the page can save it unparsed: JavaScript rounds long numbers.
    return Response(f"{node.model_dump_json(indent=2)}\n", media_type="application/json")


@router.get("/sessions/{thread_id}/explorer", response_class=HTMLResponse)
def explore_thread(thread_id: str, env: Env) -> HTMLResponse:
    """The page that `explore` writes."""
    from prompt_objects.interfaces.explorer import POLICY, explorer_page

    policy = f"{POLICY}; sandbox allow-scripts; frame-ancestors 'none'"
    page = explorer_page(env.read.export_thread(thread_id))
    return HTMLResponse(page, headers={"content-security-policy": policy})


@router.get("/events")
def list_events(
    env: Env, count: Count = 50, cursor: Cursor = None, workspace_session_id: Line | None = None
) -> Events:
    """The latest on the message bus, oldest first."""
    page = Paging(count, cursor)
    found = env.read.recent_events(page, workspace_id=workspace_session_id)
    return Events(events=found, next_cursor=page.next_cursor)


@router.get("/events/session/{thread_id}")
def list_thread_events(
    thread_id: str, env: Env, count: Count = 1000, cursor: Cursor = None
) -> Events:
    """The latest of a thread and its delegations, oldest first."""
    thread = env.read.thread(thread_id)
    page = Paging(count, cursor)
    return Events(events=env.read.recent_events(page, [thread.id]), next_cursor=page.next_cursor)


@router.get("/bus/recent")
def list_bus_messages(env: Env, count: Count = 50, cursor: Cursor = None) -> BusMessages:
    """As `/api/events`, with each text under `content` too."""
    page = Paging(count, cursor)
    recent = env.read.recent_events(page)
    return BusMessages(
        messages=[BusMessage(**dict(event)) for event in recent], next_cursor=page.next_cursor
    )

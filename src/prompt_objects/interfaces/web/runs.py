"""Routes that start, follow, answer and stop runs."""

from base64 import b64decode
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from prompt_objects.app import App, BusEvent, Listing, Paging
from prompt_objects.core.capability import Attachment
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.message_options import MessageOptions
from prompt_objects.core.views import Request, Run
from prompt_objects.interfaces.web.protocol import REST_NAMES
from prompt_objects.interfaces.web.routing import (
    STILL_GOING,
    AnyCount,
    Body,
    Count,
    Cursor,
    Env,
    Line,
    RunReply,
)

router = APIRouter(prefix="/api", tags=["runs"])


class Attached(Body):
    name: Line
    media_type: Line = "text/plain"
    data: str = Field(description="In base64.")

    def decoded(self) -> Attachment:
        try:
            data = b64decode("".join(self.data.split()), validate=True)
        except ValueError:
            raise InvalidInput(f"The `data` of {self.name!r} is not base64. Encode it.") from None
        return Attachment(self.name, self.media_type.lower(), data)


class NewMessage(Body):
    target_po: Line
    content: str
    from_source: str | None = Field(None, description="Continues this source's last thread.")
    client_request_id: str | None = Field(None, description="The same id gives the same run.")
    workspace_session_id: str | None = None
    thread_id: str | None = None
    session_id: str | None = Field(None, description="The Ruby gem's name for `thread_id`.")
    new_thread: bool = False
    wait: bool = True
    steer: bool = Field(False, description="Hand it to the run that the thread is working on.")
    attachments: list[Attached] = Field([], max_length=100)
    model: Line | None = Field(None, description="`provider:model`, for the whole tree.")
    workdir: Line | None = Field(None, description="A folder on the server's machine.")
    output_schema: dict[str, Any] | None = Field(None, description="A JSON Schema for `output`.")


class Answer(Body):
    response: str
    wait: bool = Field(False, description="Wait for the root run, as a message does.")


class NewRetry(Body):
    model: Line | None = Field(None, description="`provider:model`, in place of the run's.")
    wait: bool = True


class Runs(Listing):
    runs: list[Run]


class Requests(Listing):
    requests: list[Request]


class Events(Listing):
    events: list[BusEvent]


async def submit(env: App, message: NewMessage) -> Run:
    options: Any = {
        n: getattr(message, REST_NAMES.get(n, n)) for n in MessageOptions.__annotations__
    }
    options["attachments"] = [each.decoded() for each in message.attachments]
    if message.thread_id is None:
        options["thread_id"] = message.session_id
    return await env.submit(message.target_po, message.content, **options)


@router.post("/messages", responses=STILL_GOING)
async def send_message(message: NewMessage, env: Env, reply: RunReply) -> Run:
    """Send a message, and wait until its run ends or needs a person."""
    run = await submit(env, message)
    return await reply.wait(run) if message.wait else reply.accepted(run)


@router.get("/runs")
def list_runs(
    env: Env,
    count: Count = 50,
    cursor: Cursor = None,
    po_name: Line | None = None,
    thread_id: str | None = None,
    root_run_id: str | None = None,
    workspace_session_id: Line | None = None,
    roots_only: bool = False,
) -> Runs:
    """The latest, newest first."""
    read = env.read
    if po_name and not read.threads(1, po_name=po_name):
        env.registry.object(po_name)
    page = Paging(count, cursor)
    found = read.runs(
        page,
        po_name=po_name,
        thread_id=thread_id and read.thread(thread_id).id,
        tree_id=root_run_id and read.run(root_run_id).root_run_id,
        workspace_id=workspace_session_id,
        roots_only=roots_only,
    )
    return Runs(runs=found, next_cursor=page.next_cursor)


@router.get("/runs/{run_id}")
async def get_run(run_id: str, env: Env) -> Run:
    return env.run(run_id)


@router.get("/runs/{run_id}/wait", responses=STILL_GOING)
async def wait_for_run(
    run_id: str,
    env: Env,
    reply: RunReply,
    timeout: Annotated[float, Query(ge=0, le=3600, description="In seconds.")] = 30,
    past: Annotated[tuple[str, ...], Query(description="Ids of requests to wait through.")] = (),
    until: Literal["asked", "ended"] = "asked",
) -> Run:
    """Wait until the run ends or needs a person, and give it as it then stands."""
    return await reply.wait(env.run(run_id), None if until == "ended" else past, timeout)


@router.get("/runs/{run_id}/events")
def list_run_events(
    run_id: str, env: Env, after: Annotated[int, Query(ge=0, le=2**53)] = 0
) -> Events:
    """Of the run and its descendants, from after the event with the id `after`."""
    return Events(events=env.read.run_events(env.run(run_id).run_id, after))


@router.post("/runs/{run_id}/cancel")
async def cancel_run(run_id: str, env: Env) -> Run:
    """End the run and all its descendants. One that has ended stays as it is."""
    return await env.cancel(run_id)


@router.post("/runs/{run_id}/retry", responses=STILL_GOING)
async def retry_run(run_id: str, env: Env, reply: RunReply, retry: NewRetry | None = None) -> Run:
    """Go on where a thread's last run failed or was cancelled. Gives the run's one retry."""
    retry = retry or NewRetry()
    run = await env.retry(run_id, retry.model)
    return await reply.wait(run) if retry.wait else reply.accepted(run)


@router.get("/requests")
def list_requests(env: Env, count: AnyCount = None, cursor: Cursor = None) -> Requests:
    """The questions and approvals that wait for a person, oldest first."""
    page = Paging(count, cursor)
    return Requests(requests=env.read.requests(page), next_cursor=page.next_cursor)


@router.post("/requests/{request_id}/respond", responses=STILL_GOING)
async def respond(request_id: str, answer: Answer, env: Env, reply: RunReply) -> Run:
    """Answer a request. Gives the root run of its tree, which goes on."""
    run = await env.respond(request_id, answer.response)
    return await reply.wait(run) if answer.wait else run

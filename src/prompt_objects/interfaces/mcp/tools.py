"""The tools. Each signature is a schema, and each docstring is what the client's model reads."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, Field

from prompt_objects.app import (
    ObjectDetail,
    Objects,
    Threads,
    TranscriptMessage,
    describe_object,
    describe_objects,
)
from prompt_objects.core.errors import Denied
from prompt_objects.core.views import DEFAULT_WORKSPACE, Request, Run
from prompt_objects.interfaces.mcp.asking import only_for_a_person
from prompt_objects.interfaces.mcp.call import Call

ObjectName = Annotated[str, Field(description="As list_prompt_objects gives it.")]


class Followed(Run, frozen=True):
    history_length: int
    next_step: str | None = Field(description="What to do, if the run has not ended.")


class Conversation(BaseModel):
    po_name: str
    session_id: str | None
    history: list[TranscriptMessage]


class Pending(Request, frozen=True, serialize_by_alias=True):
    sender: str = Field(serialization_alias="from")
    timestamp: datetime


class PendingRequests(BaseModel):
    pending_requests: list[Pending]


class Responded(BaseModel):
    success: bool = True
    request_id: str
    run: Followed


async def list_prompt_objects(ctx: Call) -> Objects:
    """List the objects (agents) that take messages, with what each is for."""
    return await asyncio.to_thread(describe_objects, ctx.env)


async def inspect_po(ctx: Call, po_name: ObjectName) -> ObjectDetail:
    """Show an object's prompt, settings, capabilities and threads."""
    return await asyncio.to_thread(describe_object, ctx.env, po_name)


async def send_message(
    ctx: Call,
    po_name: ObjectName,
    message: str,
    thread_id: Annotated[str | None, Field(description="Continue this thread.")] = None,
    session_id: Annotated[str | None, Field(description="An older name for thread_id.")] = None,
    new_thread: bool = False,
    workspace_session_id: str | None = None,
    client_request_id: Annotated[
        str | None, Field(description="A retry with the same id gives the same run.")
    ] = None,
    output_schema: Annotated[
        dict[str, Any] | None, Field(description="A JSON Schema that `output` will fit.")
    ] = None,
) -> Followed:
    """Send a message to an object and wait for its `response`. By default it continues your last
    thread with that object. If the run takes over 45 seconds or needs a person, the result says
    so, and its `next_step` says how to go on; do not send the message again."""
    run = ctx.resumed or await ctx.env.submit(
        po_name,
        message,
        source=ctx.source,
        # Forms send a field that was left alone as empty text.
        thread_id=thread_id or session_id or None,
        new_thread=new_thread,
        workspace=workspace_session_id or None,
        client_request_id=client_request_id or None,
        output_schema=output_schema or None,
    )
    return _followed(ctx, await ctx.follow(run.run_id))


async def get_run(
    ctx: Call,
    run_id: str,
    wait: Annotated[bool, Field(description="Wait for it, as send_message does.")] = False,
) -> Followed:
    """Get a run's status, and its response once it has ended."""
    run = ctx.env.run(run_id)
    return _followed(ctx, await ctx.follow(run.run_id) if wait else run)


async def cancel_run(ctx: Call, run_id: str) -> Followed:
    """End a run, with all that it has started."""
    return _followed(ctx, await ctx.env.cancel(run_id))


async def retry_run(ctx: Call, run_id: str) -> Followed:
    """Go on where a thread's last run failed or was cancelled, and wait as send_message does.
    Finished calls are not made again. Mend the cause first, if it will not pass by itself."""
    run = ctx.resumed or await ctx.env.retry(run_id)
    return _followed(ctx, await ctx.follow(run.run_id))


async def get_conversation(
    ctx: Call, po_name: ObjectName, session_id: str | None = None, thread_id: str | None = None
) -> Conversation:
    """Get the messages of a thread: by default your last with this object, or else its latest."""
    own = ctx.env.read.last_thread_id(ctx.source, po_name, DEFAULT_WORKSPACE)
    chosen = thread_id or session_id or own
    return Conversation(**await asyncio.to_thread(ctx.env.prompts.conversation, po_name, chosen))


async def list_sessions(
    ctx: Call,
    po_name: str | None = None,
    source: Annotated[str, Field(description="Who began it, such as mcp or cli.")] = "",
) -> Threads:
    """List the latest threads."""
    return Threads(**await asyncio.to_thread(ctx.env.prompts.sessions, po_name, source))


async def get_pending_requests(ctx: Call) -> PendingRequests:
    """List the questions and approvals that wait for a person."""
    pending = [
        Pending(**dict(each), sender=each.po_name, timestamp=each.created_at)
        for each in ctx.env.read.requests()
    ]
    return PendingRequests(pending_requests=pending)


async def respond_to_request(ctx: Call, request_id: str, response: str) -> Responded:
    """Pass on the user's answer to a pending request, and wait for its run to go on."""
    request = ctx.env.read.request(request_id)
    if reason := only_for_a_person(ctx.env, request, ctx.approves, response):
        raise Denied(reason)
    run = ctx.resumed or await ctx.env.respond(request.id, response)
    return Responded(request_id=request.id, run=_followed(ctx, await ctx.follow(run.run_id)))


def _followed(ctx: Call, run: Run) -> Followed:
    length = ctx.env.read.thread(run.thread_id).message_count
    return Followed(**dict(run), history_length=length, next_step=_next_step(ctx, run))


def _next_step(ctx: Call, run: Run) -> str | None:
    if run.ended:
        return None
    wait = f"get_run(run_id={run.run_id!r}, wait=true)"
    if not run.requests:
        return f"It is still {run.status}. Call {wait} for its answer, or cancel_run."
    request = run.requests[0]
    if reason := only_for_a_person(ctx.env, request, ctx.approves):
        return f"It waits for the request in `requests`. {reason} Then call {wait}."
    return (
        "Put the question in `requests` to the user, and pass on the answer with "
        f"respond_to_request(request_id={request.id!r})."
    )


READING = (
    *(list_prompt_objects, inspect_po, get_run),
    *(get_conversation, list_sessions, get_pending_requests),
)
ACTING = (send_message, respond_to_request, cancel_run, retry_run)

"""A run as server-sent events."""

from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Header, HTTPException, Query
from fastapi.sse import EventSourceResponse, ServerSentEvent

from prompt_objects.app import BusEvent, Delta
from prompt_objects.core.errors import InvalidInput, PromptObjectsError
from prompt_objects.core.views import Run
from prompt_objects.interfaces.web.routing import Env

router = APIRouter(prefix="/api", tags=["runs"])

_END = "end"
_OVER = {"description": "`Last-Event-ID` is that of the stream's end."}


async def _news(
    run_id: str,
    env: Env,
    after: Annotated[int, Query(ge=0, le=2**53, description="The id of an event.")] = 0,
    last_event_id: Annotated[str, Header(description="Outranks `after`.")] = "",
) -> AsyncIterator[BusEvent | Delta | Run]:
    """A dependency, so that a refusal comes before the stream has begun."""
    if last_event_id == _END:
        raise HTTPException(204)  # the one way to keep an EventSource from coming back
    if last_event_id and not (last_event_id.isdecimal() and len(last_event_id) < 16):
        raise InvalidInput("Last-Event-ID is no id of this stream. Give the last one that came.")
    return env.events(run_id, after=int(last_event_id or after))


@router.get("/runs/{run_id}/stream", response_class=EventSourceResponse, responses={204: _OVER})
async def stream_run(
    news: Annotated[AsyncIterator[BusEvent | Delta | Run], Depends(_news)],
) -> AsyncIterator[ServerSentEvent]:
    """`event`s and `delta`s of the run and its descendants; the `run` when it waits or ends."""
    # With no last id, the client comes back, and meets the trouble as a status if it lasts.
    with suppress(PromptObjectsError):
        async for item in news:
            data = item.model_dump_json()
            if isinstance(item, BusEvent):
                yield ServerSentEvent(event="event", id=str(item.id), raw_data=data)
            elif isinstance(item, Delta):
                yield ServerSentEvent(event="delta", raw_data=data)
            else:
                yield ServerSentEvent(event="run", id=_END if item.ended else None, raw_data=data)

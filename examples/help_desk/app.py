"""A help desk inside a FastAPI app. Run it with `uvicorn app:app --workers 2`."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Annotated

from fastapi import Body, FastAPI, Header
from fastapi.sse import EventSourceResponse, ServerSentEvent

from prompt_objects import Delta, Environment, Run, primitive

PRICES = {"tea": 4, "teapot": 30}

# A real app takes the user from its own login, never from a header that anyone can set.
User = Annotated[str, Header(alias="X-User", pattern=r"^\w{1,64}$")]


@primitive(repeatable=True)
def list_prices() -> dict[str, int]:
    """What the shop sells, in dollars."""
    return PRICES


env = Environment(Path(__file__).with_name("desk"), primitives=[list_prices], background=True)
app = FastAPI(lifespan=env.lifespan)
app.mount("/admin", env.asgi_app())


@app.post("/chat", response_class=EventSourceResponse)
async def chat(
    user: User, text: Annotated[str, Body(embed=True, pattern=r"\S", max_length=10_000)]
) -> AsyncIterator[ServerSentEvent]:
    # The source gives each user a thread that goes on, and the workspace their own `env_data`.
    async for item in env.stream("helper", text, source=f"user:{user}", workspace=f"user:{user}"):
        match item:
            case Delta():
                yield ServerSentEvent(event="text", data={"text": item.text, "first": item.first})
            case Run():
                shown = item.model_dump(include={"status", "error", "thread_id"})
                yield ServerSentEvent(event="done", data=shown)

"""The OpenAI Agents SDK, with a SQLite session for each thread and tracing off."""

from contextlib import asynccontextmanager
from functools import cache

from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    Runner,
    SQLiteSession,
    function_tool,
    set_tracing_disabled,
)
from openai import AsyncOpenAI
from trial import KEY, MODEL, PROVIDER, SYSTEM, URL, look_up, main


@asynccontextmanager
async def contender(folder):
    set_tracing_disabled(True)
    if PROVIDER == "openai":
        model = OpenAIResponsesModel(MODEL, AsyncOpenAI())
    else:
        model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=URL, api_key=KEY))
    agent = Agent("clerk", instructions=SYSTEM, model=model, tools=[function_tool(look_up)])
    session = cache(lambda thread: SQLiteSession(thread, folder / "sessions.db"))

    async def send(thread, message):
        result = Runner.run_streamed(agent, message, session=session(thread))
        async for _ in result.stream_events():
            pass
        return result.final_output

    async def join(thread, others):
        for each in others:
            await session(thread).add_items(await session(each).get_items())

    yield send, join


main(contender)

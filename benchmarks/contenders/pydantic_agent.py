"""Pydantic AI's `Agent`. It has no SQLite store, so its threads stay in memory."""

from contextlib import asynccontextmanager

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from trial import KEY, MODEL, SYSTEM, URL, look_up, main


@asynccontextmanager
async def contender(_folder):
    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=URL, api_key=KEY))
    agent, threads = Agent(model, instructions=SYSTEM, tools=[look_up]), {}

    async def send(thread, message):
        async with agent.run_stream_events(message, message_history=threads.get(thread)) as events:
            async for event in events:
                last = event
        threads[thread] = last.result.all_messages()
        return last.result.output

    yield send


main(contender)

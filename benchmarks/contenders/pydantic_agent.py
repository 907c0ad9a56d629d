"""Pydantic AI's `Agent`. It has no SQLite store, so its threads stay in memory."""

from contextlib import asynccontextmanager

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider
from trial import KEY, MODEL, PROVIDER, SYSTEM, URL, look_up, main


def model():
    if PROVIDER == "compatible":
        return OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=URL, api_key=KEY))
    return OpenAIResponsesModel(MODEL) if PROVIDER == "openai" else f"anthropic:{MODEL}"


@asynccontextmanager
async def contender(_folder):
    agent, threads = Agent(model(), instructions=SYSTEM, tools=[look_up]), {}

    async def send(thread, message):
        async with agent.run_stream_events(message, message_history=threads.get(thread)) as events:
            async for event in events:
                last = event
        threads[thread] = last.result.all_messages()
        return last.result.output

    async def join(thread, others):
        threads[thread] += [message for each in others for message in threads.pop(each)]

    yield send, join


main(contender)

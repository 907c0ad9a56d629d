"""One peer does the jobs of tokens.py, on its defaults: `token_peers.py PEER JOBS_FILE`.

A job has a `system` prompt, a `message`, `tools`, and the `results` that its calls get in turn.
Only the limits on the number of steps are raised.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

URL, KEY = os.environ["PROMPT_OBJECTS_BASE_URL"], os.environ["PROMPT_OBJECTS_API_KEY"]
MODEL, MOST_STEPS = "scripted", 500


async def agents_sdk(system, message, tools, answer):
    import agents
    from openai import AsyncOpenAI

    async def invoke(*_):
        return answer()

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=URL, api_key=KEY))
    tools = [agents.FunctionTool(*each, invoke, strict_json_schema=False) for each in tools]
    agent = agents.Agent("coordinator", instructions=system, model=model, tools=tools)
    await drain(agents.Runner.run_streamed(agent, message, max_turns=MOST_STEPS).stream_events())


async def pydantic_agent(system, message, tools, answer):
    from pydantic_ai import Agent, Tool, UsageLimits
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel(MODEL, provider=OpenAIProvider(base_url=URL, api_key=KEY))
    tools = [Tool.from_schema(answer, *each) for each in tools]
    agent, limits = (
        Agent(model, instructions=system, tools=tools),
        UsageLimits(request_limit=MOST_STEPS),
    )
    async with agent.run_stream_events(message, usage_limits=limits) as events:
        await drain(events)


async def langgraph_agent(system, message, tools, answer):
    from langchain.agents import create_agent
    from langchain_core.tools import StructuredTool
    from langchain_openai import ChatOpenAI

    tools = [
        StructuredTool(name=name, description=description, args_schema=schema, func=answer)
        for name, description, schema in tools
    ]
    model = ChatOpenAI(model=MODEL, base_url=URL, api_key=KEY)
    agent = create_agent(model, tools, system_prompt=system)
    given, config = {"messages": [("user", message)]}, {"recursion_limit": MOST_STEPS}
    await drain(agent.astream(given, config, stream_mode="messages"))


async def drain(stream):
    async for _ in stream:
        pass


async def do(peer, system, message, tools, results):
    await peer(system, message, tools, lambda **_: results.pop(0))


async def main(peer, jobs):
    for job in json.loads(Path(jobs).read_text()):
        await do(globals()[peer], **job)


asyncio.run(main(*sys.argv[1:]))

"""LangGraph's standard agent, with its SQLite checkpointer."""

from contextlib import asynccontextmanager

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from trial import KEY, MODEL, PROVIDER, SYSTEM, URL, look_up, main

OPTIONS = {
    "compatible": {"model_provider": "openai", "base_url": URL, "api_key": KEY},
    "openai": {"model_provider": "openai", "use_responses_api": True},
    "anthropic": {"model_provider": "anthropic"},
}


def config(thread):
    return {"configurable": {"thread_id": thread}}


@asynccontextmanager
async def contender(folder):
    async def send(thread, message):
        given, modes = {"messages": [("user", message)]}, ["messages", "updates"]
        async for mode, item in agent.astream(given, config(thread), stream_mode=modes):
            if mode == "updates":
                last = item
        return last["model"]["messages"][-1].text

    async def join(thread, others):
        states = [await agent.aget_state(config(each)) for each in others]
        messages = [message for each in states for message in each.values["messages"]]
        await agent.aupdate_state(config(thread), {"messages": messages})

    async with AsyncSqliteSaver.from_conn_string(str(folder / "checkpoints.db")) as saver:
        model = init_chat_model(MODEL, **OPTIONS[PROVIDER])
        agent = create_agent(model, [look_up], system_prompt=SYSTEM, checkpointer=saver)
        yield send, join


main(contender)

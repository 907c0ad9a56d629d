"""LangGraph's standard agent, with its SQLite checkpointer."""

from contextlib import asynccontextmanager

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from trial import KEY, MODEL, SYSTEM, URL, look_up, main


@asynccontextmanager
async def contender(folder):
    async def send(thread, message):
        given, config = {"messages": [("user", message)]}, {"configurable": {"thread_id": thread}}
        async for mode, item in agent.astream(given, config, stream_mode=["messages", "updates"]):
            if mode == "updates":
                last = item
        return last["model"]["messages"][-1].content

    async with AsyncSqliteSaver.from_conn_string(str(folder / "checkpoints.db")) as saver:
        model = ChatOpenAI(model=MODEL, base_url=URL, api_key=KEY)
        agent = create_agent(model, [look_up], system_prompt=SYSTEM, checkpointer=saver)
        yield send


main(contender)

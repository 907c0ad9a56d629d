"""The official SDK's client, connected to our server in each way that there is."""

import asyncio
import os
import socket
from contextlib import asynccontextmanager

import uvicorn
from mcp import Client, StdioServerParameters, types
from support.cli import COMMAND
from support.waiting import until

from prompt_objects.interfaces.web.app import create_app

# Revision 2026-07-28, and the handshake of those before it.
MODES = ("auto", "legacy")


@asynccontextmanager
async def served(project, **options):
    """The web app in this process, with no lifespan. Gives the environment, with `url` set."""
    async with project.open() as env:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            stopping = asyncio.Event()
            app = create_app(env.app, stopping=stopping, **options)
            server = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
            serving = asyncio.create_task(server._serve([listener]))
            await until(lambda: server.started)
            env.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            try:
                yield env
            finally:
                stopping.set()
                server.should_exit = True
                await serving


def over_stdio(*arguments):
    arguments = [*COMMAND[1:], *map(os.fspath, arguments)]
    return StdioServerParameters(command=COMMAND[0], args=arguments, env=dict(os.environ))


def client(server, mode="auto", name="tester", **options):
    about = types.Implementation(name=name, version="1")
    return Client(server, mode=mode, client_info=about, cache=None, **options)


async def use(connected, tool, **arguments):
    """The structured result of a call that has to succeed."""
    result = await connected.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    return result.structured_content


async def refusal(connected, tool, **arguments):
    result = await connected.call_tool(tool, arguments)
    assert result.is_error, result
    return result.content[0].text

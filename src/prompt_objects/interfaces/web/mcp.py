"""`/mcp`. It starts with its first request and ends with the environment, so needs no lifespan."""

import asyncio
from importlib import import_module

from starlette.datastructures import State
from starlette.types import ASGIApp, Receive, Scope, Send

_LARGEST_BODY = 16 * 1024 * 1024
# For calls that were waiting to send their last answer.
_LINGER_SECONDS = 0.3


class McpEndpoint:
    def __init__(self, *, approves: bool) -> None:
        self._approves = approves
        self._started: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._started:
            state, self._started = scope["app"].state, asyncio.get_running_loop().create_future()
            state.env.tasks.start(self._serve(state, self._started))
        await (await asyncio.shield(self._started))(scope, receive, send)

    async def _serve(self, state: State, started: "asyncio.Future[ASGIApp]") -> None:
        try:
            await asyncio.to_thread(import_module, "prompt_objects.interfaces.mcp.server")
            from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

            from prompt_objects.interfaces.mcp.server import mcp_server

            server = mcp_server(state.env, approves=self._approves, stopping=state.stopping)
            # The SDK's own checks of Host and Origin stay off, as our guards stand in front.
            sessions = StreamableHTTPSessionManager(server, max_request_body_size=_LARGEST_BODY)
            async with sessions.run():
                started.set_result(sessions.handle_request)
                await state.stopping.wait()
                await asyncio.sleep(_LINGER_SECONDS)
        finally:
            started.cancel()
            self._started = None

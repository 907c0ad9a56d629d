"""An ASGI app on loopback, served from the test's own event loop."""

import asyncio
import hmac
import json
import socket
from contextlib import asynccontextmanager, nullcontext

import httpx2
import uvicorn
from fastapi import FastAPI
from support.waiting import PATIENCE, until


@asynccontextmanager
async def serving(app, prefix=""):
    """Gives a client whose paths start at `prefix`."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}"
        task = asyncio.create_task(server.serve([listener]))
        try:
            await until(lambda: server.started or task.done())
            async with httpx2.AsyncClient(base_url=url, timeout=PATIENCE, trust_env=False) as http:
                yield http
        finally:
            server.should_exit = True
            await task


def mounted(env, prefix="/team/agents", **options):
    app = FastAPI(lifespan=env.lifespan)
    app.mount(prefix, env.asgi_app(**options))
    return serving(app, prefix)


async def server_sent(response):
    """Each event's fields, with `data` parsed."""
    fields = {}
    async for line in response.aiter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        elif "data" in fields:
            yield fields | {"data": json.loads(fields["data"])}
            fields = {}


def signed(body, secret, delivery):
    """The headers of a delivery from GitHub."""
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": "issues",
        "X-GitHub-Delivery": delivery,
        "X-Hub-Signature-256": f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}",
    }

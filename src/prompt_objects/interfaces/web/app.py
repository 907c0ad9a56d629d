"""The ASGI app: the routes, behind the guards."""

import asyncio

from fastapi import FastAPI
from pydantic import BaseModel

from prompt_objects import __version__
from prompt_objects.interfaces.web import data, objects, operations, runs, threads
from prompt_objects.interfaces.web.failures import Failure, explain_failures
from prompt_objects.interfaces.web.guards import Guards
from prompt_objects.runtime.environment import Environment


class Welcome(BaseModel):
    product: str = "Prompt Objects"
    version: str = __version__
    environment: str
    objects: str = "GET /api/prompt_objects"
    send: str = 'POST /api/messages {"target_po": "NAME", "content": "Hello"}'
    reference: str = "GET /openapi.json"


def create_app(
    env: Environment,
    *,
    loopback: bool = True,
    token: str | None = None,
    stopping: asyncio.Event | None = None,
) -> FastAPI:
    """For an environment that the caller opens. Once `stopping` is set, no request waits."""
    app = FastAPI(
        title="Prompt Objects",
        version=__version__,
        # Their pages load scripts from the network.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses={"4XX": {"model": Failure}, 503: {"model": Failure}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.env, app.state.stopping = env, stopping or asyncio.Event()
    app.add_middleware(Guards, loopback=loopback, token=token)
    explain_failures(app)
    for module in (runs, objects, threads, data, operations):
        app.include_router(module.router, prefix="/api")

    @app.get("/")
    async def welcome() -> Welcome:
        return Welcome(environment=env.location.name)

    return app

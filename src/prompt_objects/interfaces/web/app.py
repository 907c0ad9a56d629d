"""The ASGI app: the routes and the UI, behind the guards."""

import asyncio
from functools import cache
from typing import Any

from fastapi import APIRouter, FastAPI
from pydantic import TypeAdapter
from starlette.routing import BaseRoute, Route

from prompt_objects.app import App
from prompt_objects.core.version import __version__
from prompt_objects.interfaces.web import (
    artifacts,
    autostart,
    cases,
    connections,
    data,
    definitions,
    erasing,
    grants,
    history,
    improving,
    inspection,
    live,
    login,
    models,
    monitoring,
    notes,
    objects,
    operations,
    prompts,
    runs,
    settings,
    spend,
    streams,
    threads,
    undoing,
    webhooks,
)
from prompt_objects.interfaces.web.failures import Failure, explain_failures
from prompt_objects.interfaces.web.guards import Authorize, Guards
from prompt_objects.interfaces.web.mcp import McpEndpoint

_FAILURES = ("4XX", "503")


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """With the socket's messages among the schemas."""
        document = super().openapi()
        schemas = document["components"]["schemas"]
        for name, kind in live.SCHEMAS.items():
            if name not in schemas:
                schemas[name] = TypeAdapter(kind).json_schema(
                    ref_template="#/components/schemas/{model}",
                    mode="validation" if name == "ClientMessage" else "serialization",
                )
                for inner, schema in schemas[name].pop("$defs").items():
                    schemas.setdefault(inner, schema)
        # FastAPI gives a route's own media type to its failures too.
        for operation in (each for path in document["paths"].values() for each in path.values()):
            for status in _FAILURES:
                failure = operation["responses"][status]
                failure["content"] = {"application/json": failure["content"].popitem()[1]}
        return document


@cache
def _routes() -> list[BaseRoute]:
    """They are slow to prepare and hold no environment, so the apps of a process share them."""
    router = APIRouter(
        responses={status: {"model": Failure} for status in _FAILURES},
        generate_unique_id_function=lambda route: route.name,
    )
    api = (runs, objects, threads, data, notes, operations, definitions, cases, improving, models)
    more = (inspection, history, settings, connections, autostart, grants, spend, prompts)
    for module in (*api, *more, streams, undoing, erasing):
        router.include_router(module.router, prefix="/api")
    for module in (artifacts, webhooks, live, login, monitoring):
        router.include_router(module.router)
    return router.routes


def create_app(
    env: App,
    *,
    loopback: bool = True,
    token: str | None = None,
    authorize: Authorize | None = None,
    stopping: asyncio.Event | None = None,
    mcp_approvals: bool = False,
) -> FastAPI:
    """For an environment that the caller opens. Once `stopping` is set, no request waits."""
    app = _App(
        title="Prompt Objects",
        version=__version__,
        # Their pages load scripts from the network.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.env, app.state.token, app.state.stopping = env, token, stopping or asyncio.Event()
    app.add_middleware(Guards, loopback=loopback, token=token, authorize=authorize)
    explain_failures(app)
    app.router.routes += [Route("/mcp", McpEndpoint(approves=mcp_approvals)), *_routes()]
    return app


def create_worker_app(env: App, *, loopback: bool, token: str | None) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.env = env
    app.add_middleware(Guards, loopback=loopback, token=token, pages=False)
    app.include_router(monitoring.router)
    return app

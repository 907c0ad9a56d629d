"""The ASGI app: the routes and the UI, behind the guards."""

import asyncio
from importlib import import_module
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter
from starlette.routing import BaseRoute, Match, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from prompt_objects.app import App
from prompt_objects.core.version import __version__
from prompt_objects.interfaces.web import live, monitoring
from prompt_objects.interfaces.web.failures import Failure, explain_failures
from prompt_objects.interfaces.web.guards import Authorize, Guards
from prompt_objects.interfaces.web.mcp import McpEndpoint

_FAILURES = ("4XX", "503")
# The modules that have a `router`, in the order of the OpenAPI document.
_MODULES = (
    *("runs", "objects", "threads", "data", "notes", "operations", "definitions", "cases"),
    *("improving", "models", "inspection", "history", "settings", "connections", "autostart"),
    *("grants", "spend", "prompts", "streams", "undoing", "erasing", "artifacts", "webhooks"),
    *("live", "login", "monitoring"),
)
_LOADED_FIRST = ("runs", "webhooks", "live", "login", "monitoring")
_LOADED_LAST = ("cases", "improving", "settings", "connections", "autostart", "erasing")


def _router(module: str) -> APIRouter:
    router: APIRouter = import_module(f"{__package__}.{module}").router
    return router


class _RoutesOnDemand:
    """Adds the routes of one module after another, until one of them serves the request.

    Importing them all would be a quarter of a server's start.
    """

    def __init__(self, app: ASGIApp, routes: list[BaseRoute]) -> None:
        self._app, self._routes = app, routes
        self._left = sorted(_MODULES, key=lambda m: (m not in _LOADED_FIRST, m in _LOADED_LAST))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        untried = self._routes
        while self._left and scope["type"] != "lifespan":
            if any(route.matches(scope)[0] is Match.FULL for route in untried):
                break
            # Not `include_router`, which would prepare each route a second time.
            untried = _router(self._left[0]).routes
            self._routes += untried
            del self._left[0]
        await self._app(scope, receive, send)


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        self.openapi_schema = self.openapi_schema or self._describe()
        return self.openapi_schema

    def _describe(self) -> dict[str, Any]:
        """All routes, with their failures, and with the socket's messages among the schemas."""
        described = APIRouter(
            responses={status: {"model": Failure} for status in _FAILURES},
            generate_unique_id_function=lambda route: route.name,
        )
        for module in _MODULES:
            described.include_router(_router(module))
        document = get_openapi(title=self.title, version=self.version, routes=described.routes)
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
    app.add_middleware(_RoutesOnDemand, app.router.routes)
    app.add_middleware(Guards, loopback=loopback, token=token, authorize=authorize)
    explain_failures(app)
    app.router.routes.append(Route("/mcp", McpEndpoint(approves=mcp_approvals)))
    return app


def create_worker_app(env: App, *, loopback: bool, token: str | None) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.env = env
    app.add_middleware(Guards, loopback=loopback, token=token, pages=False)
    app.include_router(monitoring.router)
    return app

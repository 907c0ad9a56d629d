"""The app as part of someone else's, where we do not know which addresses it is served on."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from starlette.types import ASGIApp

from prompt_objects.app import App
from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.web.app import create_app
from prompt_objects.interfaces.web.guards import Authorize
from prompt_objects.interfaces.web.protocol import configured_token


def mountable_app(env: App, token: str | None, authorize: Authorize | None) -> ASGIApp:
    if token is not None and authorize:
        raise InvalidInput("Both `token` and `authorize` were given. Choose one.")
    if token is not None and not (token.strip() and token.isascii() and token.isprintable()):
        raise InvalidInput("`token` must be plain ASCII, and not empty.")
    token = None if authorize else (token or "").strip() or configured_token()
    is_local = not (token or authorize)
    if is_local:
        # With no token to stop it, an object that may reach loopback could approve itself.
        env.presence.publish(is_mounted_openly=True)
    app = create_app(env, loopback=is_local, token=token, authorize=authorize)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        """Runs only where this is the whole app."""
        async with nullcontext() if env.is_open else env:
            yield

    app.router.lifespan_context = lifespan
    return app

"""Who may reach the API, and with how much. This runs before any route, for sockets too."""

import inspect
import re
from collections.abc import Awaitable, Callable
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.interfaces.web.failures import failure, status_of
from prompt_objects.interfaces.web.login import LOGIN, cookie_for, is_same
from prompt_objects.interfaces.web.monitoring import PROBES
from prompt_objects.interfaces.web.pages import is_for_frames, page_for, route_path
from prompt_objects.interfaces.web.protocol import TOKEN_VARIABLE
from prompt_objects.interfaces.web.upload import Upload
from prompt_objects.interfaces.web.webhooks import is_delivery

Authorize = Callable[[HTTPConnection], bool | Awaitable[bool]]

_AUTHORITY = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:\[\]]+))(?::(?P<port>[0-9]+))?")


class Guards:
    """On loopback the danger is a web page in the user's browser; elsewhere it is anyone."""

    def __init__(
        self,
        app: ASGIApp,
        *,
        loopback: bool,
        token: str | None,
        authorize: Authorize | None = None,
        pages: bool = True,
    ) -> None:
        self._app, self._loopback, self._token = app, loopback, token
        self._authorize, self._pages = authorize, pages

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._request(scope, Upload(scope, receive, send))
        elif scope["type"] == "websocket":
            await self._upgrade(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _request(self, scope: Scope, upload: Upload) -> None:
        app = self._app
        try:
            if is_delivery(scope):
                upload.check_size()
            else:
                app = await self._admit(scope)
                await upload.check_json()
        except PromptObjectsError as error:
            app = failure(status_of(error), str(error))
        except HTTPException as refusal:
            app = failure(refusal.status_code, refusal.detail, refusal.headers)
        await app(scope, upload.receive, upload.send)

    async def _admit(self, scope: Scope) -> ASGIApp:
        self._check_host(scope)
        if not is_for_frames(scope):
            self._check_origin(Headers(scope=scope))
        if self._pages and (page := await page_for(scope)):
            return page
        if route_path(scope) not in (LOGIN, *PROBES):
            await self._check_caller(scope)
        return self._app

    async def _check_caller(self, scope: Scope) -> None:
        if not self._authorize:
            self._check_token(scope)
            return
        verdict = self._authorize(HTTPConnection(scope))
        if not (await verdict if inspect.isawaitable(verdict) else verdict):
            raise HTTPException(403, "This app has not let you in. Log in to it first.")

    async def _upgrade(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._check_host(scope)
            self._check_origin(Headers(scope=scope))
            await self._check_caller(scope)
        except HTTPException:
            await send({"type": "websocket.close"})  # before the handshake, this is a 403
        else:
            await self._app(scope, receive, send)

    def _check_host(self, scope: Scope) -> None:
        host = Headers(scope=scope).get("host", "").lower()
        if self._loopback and _loopback_port(host) is None:
            raise HTTPException(
                403,
                f"The Host {host[:80]!r} is not this machine. Use localhost or 127.0.0.1, or "
                "serve other machines with --host and a token.",
            )
        # An app that mounts us may listen on every address, and a client chooses its Host.
        if self._loopback and not _is_loopback((scope.get("client") or [""])[0]):
            raise HTTPException(
                403, "Only this machine may connect. Give `asgi_app` a `token` or `authorize`."
            )

    def _check_origin(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        for origin in headers.getlist("origin"):
            site = re.fullmatch("https?://(.+)", origin.lower())
            is_own = site and (
                site[1] == host
                or (self._loopback and _loopback_port(site[1]) == _loopback_port(host))
            )
            if not is_own:
                raise HTTPException(
                    403,
                    f"The Origin {origin[:80]!r} is another site, and its pages may not use this "
                    "server. Call it from a program, with no Origin.",
                )

    def _check_token(self, scope: Scope) -> None:
        if self._loopback and not self._token:
            return
        asking = HTTPConnection(scope)
        scheme, _, given = asking.headers.get("authorization", "").partition(" ")
        if not self._token:
            is_known = False
        elif scheme.lower() == "bearer":
            is_known = is_same(given, self._token)
        else:  # a proxy's own Basic login may ride along with a browser's cookie
            name, proof = cookie_for(self._token)
            is_known = is_same(asking.cookies.get(name, ""), proof)
        if not is_known:
            raise HTTPException(
                401,
                f"The token is {'wrong' if given else 'missing'}. Send the server's "
                f"{TOKEN_VARIABLE} as `Authorization: Bearer TOKEN`, or set it for a command.",
                {"www-authenticate": "Bearer"},
            )


def _is_loopback(address: str) -> bool:
    try:
        return ip_address(address.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def _loopback_port(authority: str) -> str | None:
    """The port in `name:port`, empty if it has none. None if the name is not this machine's."""
    if not (parts := _AUTHORITY.fullmatch(authority)):
        return None
    name = parts["v6"] or parts["name"]
    return (parts["port"] or "") if name == "localhost" or _is_loopback(name) else None

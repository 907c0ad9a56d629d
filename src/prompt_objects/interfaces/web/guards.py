"""Who may reach the API, and with how much. This runs before any route, for sockets too."""

import re
from hmac import compare_digest
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prompt_objects.core.text import digest
from prompt_objects.interfaces.web.failures import failure
from prompt_objects.interfaces.web.protocol import BODY_TOO_LARGE, MAX_BODY_BYTES, TOKEN_VARIABLE

_READS = ("GET", "HEAD", "OPTIONS")
_AUTHORITY = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:\[\]]+))(?::(?P<port>[0-9]+))?")


class Guards:
    """On loopback the danger is a web page in the user's browser; elsewhere it is anyone."""

    def __init__(self, app: ASGIApp, *, loopback: bool, token: str | None) -> None:
        self._app, self._loopback, self._token = app, loopback, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_site(headers)
            self._check_token(headers)
            if scope["type"] == "http":
                _check_body(scope["method"], headers)
        except HTTPException as refusal:
            if scope["type"] == "websocket":
                return await send({"type": "websocket.close"})  # before the handshake, a 403
            response = failure(refusal.status_code, refusal.detail, refusal.headers)
            return await response(scope, receive, send)
        return await self._app(scope, _limited(receive), send)

    def _check_site(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        if self._loopback and _loopback_port(host) is None:
            raise HTTPException(
                403,
                f"The Host {host[:80]!r} is not this machine. Use localhost or 127.0.0.1, or "
                "serve other machines with --host and a token.",
            )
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

    def _check_token(self, headers: Headers) -> None:
        if self._loopback and not self._token:
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        # Comparing digests gives away neither the token's length nor its start.
        matches = self._token and compare_digest(digest(given.strip()), digest(self._token))
        if not (matches and scheme.lower() == "bearer"):
            raise HTTPException(
                401,
                f"The token is {'wrong' if given else 'missing'}. Send the server's "
                f"{TOKEN_VARIABLE} as `Authorization: Bearer TOKEN`, or set it for a command.",
                {"www-authenticate": "Bearer"},
            )


def _loopback_port(authority: str) -> str | None:
    """The port in `name:port`, empty if it has none. None if the name is not this machine's."""
    if not (parts := _AUTHORITY.fullmatch(authority)):
        return None
    name = parts["v6"] or parts["name"]
    try:
        return (
            (parts["port"] or "") if name == "localhost" or ip_address(name).is_loopback else None
        )
    except ValueError:
        return None


def _check_body(method: str, headers: Headers) -> None:
    length = int(headers.get("content-length", 0))
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    has_body = length or media_type or "transfer-encoding" in headers
    if method not in _READS and has_body and media_type != "application/json":
        raise HTTPException(403, "A write must be JSON. Send `Content-Type: application/json`.")
    if length > MAX_BODY_BYTES:
        raise HTTPException(413, BODY_TOO_LARGE)


def _limited(receive: Receive) -> Receive:
    """A chunked body does not say its length beforehand."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, BODY_TOO_LARGE)
        return message

    return counted

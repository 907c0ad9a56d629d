"""The ARC-AGI-3 REST API. A request is sent again only if the rate limit turned it away."""

import asyncio
import os
from contextlib import suppress
from http.cookiejar import LWPCookieJar
from pathlib import Path
from typing import Any

import httpx2

from prompt_objects import Context, PromptObjectsError

RESOURCE = "arc-api"
"""Every primitive that sends requests holds this, so they go one at a time from all processes."""

_PUBLIC = "https://three.arcprize.org"
_COOKIES = Path(__file__).parent.parent / ".state" / "arc-cookies.txt"
_SPACING = 60 / 600  # the service allows 600 requests a minute
_BACKOFF = (1, 5, 20, 40)
_TLS = httpx2.create_ssl_context()


class Refused(PromptObjectsError):
    """The server did not carry the request out."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Unanswered(PromptObjectsError):
    """The server may or may not have carried the request out."""


async def request(ctx: Context, path: str, body: dict[str, Any] | None = None) -> Any:
    """A POST if there is a body."""
    for pause in (*_BACKOFF, None):
        response = await _send(ctx, path, body)
        if response.status_code != 429 or pause is None:
            break
        asked = response.headers.get("retry-after", "")
        await asyncio.sleep(min(int(asked), 60) if asked.isdecimal() else pause)
    try:
        reply = response.json()
    except ValueError:
        reply = None
    status, error = response.status_code, reply if isinstance(reply, dict) else {}
    if response.is_success and reply is not None and "error" not in error:
        return reply
    cause = error.get("message") or error.get("error") or "no reason given"
    said = f"The ARC server answered {status}: {str(cause)[:300]}."
    if status >= 500 or (response.is_success and reply is None):
        raise Unanswered(said)
    raise Refused(f"{said} Check ARC_API_KEY." if status == 401 else said, status)


async def _send(ctx: Context, path: str, body: dict[str, Any] | None) -> httpx2.Response:
    base = (os.environ.get("ARC_BASE_URL", "").strip() or _PUBLIC).rstrip("/").removesuffix("/api")
    if not (key := ctx.secret("ARC_API_KEY")) and base == _PUBLIC:
        raise Refused(
            "There is no ARC_API_KEY. Set that variable, or ask a person for the key with "
            'ask_human(secret=true, name="ARC_API_KEY"). Keys are issued at arcprize.org.'
        )
    # The service's cookies route each request to the machine that holds the game.
    jar = LWPCookieJar(_COOKIES)
    with suppress(OSError):
        jar.load(ignore_discard=True)
    headers = {"X-API-Key": key} if key else {}
    try:
        async with httpx2.AsyncClient(
            cookies=jar, headers=headers, timeout=30, verify=_TLS
        ) as http:
            response = await http.request(
                "GET" if body is None else "POST", f"{base}/api/{path}", json=body
            )
    except (httpx2.ConnectError, httpx2.UnsupportedProtocol, httpx2.InvalidURL) as error:
        raise Refused(f"Cannot reach {base}: {error}. Check ARC_BASE_URL.") from None
    except httpx2.HTTPError as error:
        raise Unanswered(f"{base} gave no answer ({type(error).__name__}).") from None
    _COOKIES.parent.mkdir(mode=0o700, exist_ok=True)
    jar.save(ignore_discard=True)
    await asyncio.sleep(_SPACING)
    return response

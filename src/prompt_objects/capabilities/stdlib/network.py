"""Primitives that make HTTP requests. `fetching` decides where they may go."""

import json
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib import paths
from prompt_objects.capabilities.stdlib.bounds import check_size, cut, result_limit
from prompt_objects.core.errors import InvalidInput, PromptObjectsError, TooLarge
from prompt_objects.core.primitive import primitive

if TYPE_CHECKING:
    from httpx2 import Response

MAX_SECONDS = 60
MAX_DOWNLOAD_SECONDS = 600
MAX_DOWNLOAD = 500_000_000
Headers = dict[str, str] | None
Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda method: str(method).upper()),
]


@primitive(repeatable=True, guarded=True)
async def http_get(ctx: CallContext, url: str, headers: Headers = None) -> str:
    """Fetch a URL and give its body. ${NAME} in the URL or a header inserts that secret."""
    async with _fetch(ctx, "GET", url, headers) as response:
        return await _body_or_error(ctx, response)


@primitive
async def http_post(ctx: CallContext, url: str, body: Any = None, headers: Headers = None) -> str:
    """POST a body (text, or a value sent as JSON) and give the answer. ${NAME} inserts a secret."""
    async with _fetch(ctx, "POST", url, headers, body) as response:
        return await _body_or_error(ctx, response)


@primitive
async def http_request(
    ctx: CallContext, url: str, method: Method = "GET", headers: Headers = None, body: Any = None
) -> str:
    """Make any HTTP request and give the status, headers and body. body is text, or a value sent
    as JSON. ${NAME} inserts a secret.
    """
    from prompt_objects.capabilities.stdlib.fetching import hide_secrets

    async with _fetch(ctx, method, url, headers, body) as response:
        lines = [f"{name}: {value}" for name, value in response.headers.multi_items()]
        head = hide_secrets(ctx.boundaries, "\n".join([_status(response), *lines]))[:8000]
        return f"{head}\n\n{await _body(ctx, response, result_limit(ctx))}"


@primitive(resource=paths.file_keys("path"))
async def download_file(ctx: CallContext, url: str, path: str, headers: Headers = None) -> str:
    """Save what a URL holds as a file. ${NAME} in the URL or a header inserts that secret."""
    await ctx.run_blocking(lambda: paths.writable(ctx, path))
    async with _fetch(ctx, "GET", url, headers, seconds=MAX_DOWNLOAD_SECONDS) as response:
        await _check_status(ctx, response)
        with paths.replacing(ctx, path) as file:
            size = 0
            async for chunk in response.aiter_bytes():
                if (size := size + file.write(chunk)) > MAX_DOWNLOAD:
                    raise TooLarge(f"The download is over {MAX_DOWNLOAD:,} bytes; none was kept.")
            await ctx.run_blocking(lambda: paths.sync(file))
    return f"Saved {size:,} bytes to {path}."


def _fetch(
    ctx: CallContext,
    method: str,
    url: str,
    headers: Headers,
    body: Any = None,
    seconds: float | None = None,
) -> AbstractAsyncContextManager["Response"]:
    from prompt_objects.capabilities.stdlib.fetching import Outgoing, fetch  # slow to import

    headers = {name.lower(): value for name, value in (headers or {}).items()}
    if body is not None:
        body = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
        check_size(body, "body")
        is_json = body.lstrip().startswith(("{", "["))
        headers.setdefault("content-type", "application/json" if is_json else "text/plain")
    return fetch(ctx.boundaries, Outgoing(method, url, headers, body), seconds or MAX_SECONDS)


def _status(response: "Response") -> str:
    return f"HTTP {response.status_code} {response.reason_phrase}".strip()


async def _check_status(ctx: CallContext, response: "Response") -> None:
    if not response.is_success:
        text, _ = await _read(ctx, response, 2000)
        raise PromptObjectsError(f"{_status(response)}\n{text}".strip())


async def _body_or_error(ctx: CallContext, response: "Response") -> str:
    await _check_status(ctx, response)
    text = await _body(ctx, response, result_limit(ctx))
    return text if text or ctx.called_by_code else f"{_status(response)}, with no body."


async def _body(ctx: CallContext, response: "Response", limit: int) -> str:
    text, is_whole = await _read(ctx, response, limit)
    if "\0" in text:
        kind = response.headers.get("content-type", "of no stated type")
        notice = f"The body is binary ({kind}). Save it with download_file."
        if ctx.called_by_code:
            raise InvalidInput(notice)
        return notice
    return (
        text if is_whole else cut(ctx, text, "For all of it, use download_file and then read_file.")
    )


async def _read(ctx: CallContext, response: "Response", limit: int) -> tuple[str, bool]:
    """The start of the body, and whether that is all of it. The rest is never fetched."""
    from prompt_objects.capabilities.stdlib.fetching import hide_secrets

    # Past the limit by enough that a secret is never cut in two, and so missed.
    pieces, room = [], limit + 10_000
    async for piece in response.aiter_text():
        pieces.append(piece)
        if (room := room - len(piece)) < 0:
            break
    text = hide_secrets(ctx.boundaries, "".join(pieces).removeprefix("\ufeff"))
    return text[:limit], room >= 0 and len(text) <= limit

"""Primitives that make HTTP requests. `fetching` decides where they may go."""

import json
from contextlib import AbstractAsyncContextManager, suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib import paths
from prompt_objects.capabilities.stdlib.bounds import (
    MAX_TEXT,
    advice,
    check_size,
    cut,
    result_limit,
)
from prompt_objects.core.errors import InvalidInput, PromptObjectsError, TooLarge
from prompt_objects.core.primitive import primitive
from prompt_objects.core.text import one_line

if TYPE_CHECKING:
    from httpx2 import Response

    from prompt_objects.capabilities.stdlib.bodies import Body, Kind

MAX_SECONDS = 60
MAX_DOWNLOAD_SECONDS = 600
MAX_DOWNLOAD = 500_000_000
_LONGEST_ERROR = 2000
_READABLE_TYPES = "text/html, application/xhtml+xml, */*;q=0.8"
Headers = dict[str, str] | None
Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"],
    BeforeValidator(lambda method: str(method).upper()),
]


@primitive(repeatable=True, guarded=True)
async def web_fetch(ctx: CallContext, url: str) -> str:
    """Read a web page, feed or PDF as markdown text with its links. JavaScript is not run."""
    async with _fetch(ctx, "GET", url, {"accept": _READABLE_TYPES}) as response:
        body = _body_of(ctx, response)
        if (kind := await body.kind()) != "binary":
            await body.read_document(kind)
    if response.is_success:
        return _or_status(ctx, response, await _readable(ctx, body, kind))
    text = ""
    with suppress(PromptObjectsError):  # The status matters more than why its page is unreadable.
        text = await _readable(ctx, body, kind)
    raise PromptObjectsError(f"{_status(response)}\n{text[:_LONGEST_ERROR]}".strip())


@primitive(repeatable=True, guarded=True)
async def http_get(ctx: CallContext, url: str, headers: Headers = None) -> str:
    """Fetch a URL and give its body. ${NAME} in the URL or a header inserts that secret."""
    async with _fetch(ctx, "GET", url, headers) as response:
        await _check_status(ctx, response)
        body = _body_of(ctx, response)
        text, is_whole = await body.start(result_limit(ctx))
        kind = "text" if ctx.called_by_code else await body.kind()
        if kind != "pdf" and (is_whole or kind != "page"):
            return _or_status(ctx, response, _as_sent(ctx, body, text, is_whole))
        await body.read_document(kind)
    # The start of a long page is mostly styles and scripts, and a PDF's source is of no use.
    what = "a PDF" if kind == "pdf" else "a page whose HTML is too long to show"
    return f"[This is the text of {what}.]\n{await _readable(ctx, body, kind)}"


@primitive
async def http_post(ctx: CallContext, url: str, body: Any = None, headers: Headers = None) -> str:
    """POST a body (text, or a value sent as JSON) and give the answer. ${NAME} inserts a secret."""
    async with _fetch(ctx, "POST", url, headers, body) as response:
        await _check_status(ctx, response)
        return _or_status(ctx, response, await _raw(ctx, response))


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
        return f"{head}\n\n{await _raw(ctx, response)}"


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


def _body_of(ctx: CallContext, response: "Response") -> "Body":
    from prompt_objects.capabilities.stdlib.bodies import Body

    return Body(ctx.boundaries, response)


async def _check_status(ctx: CallContext, response: "Response") -> None:
    if not response.is_success:
        text, _ = await _body_of(ctx, response).start(_LONGEST_ERROR)
        raise PromptObjectsError(f"{_status(response)}\n{text}".strip())


def _or_status(ctx: CallContext, response: "Response", text: str) -> str:
    return text if text or ctx.called_by_code else f"{_status(response)}, with no body."


async def _raw(ctx: CallContext, response: "Response") -> str:
    body = _body_of(ctx, response)
    return _as_sent(ctx, body, *await body.start(result_limit(ctx)))


def _as_sent(ctx: CallContext, body: "Body", text: str, is_whole: bool) -> str:
    if "\0" in text:
        return _binary(ctx, body)
    return text if is_whole else cut(ctx, text, _for_all(ctx))


def _for_all(ctx: CallContext) -> str:
    return advice(
        ctx,
        "For all of it, use download_file and then read_file.",
        "Ask the server for less, such as one page of a list.",
    )


def _binary(ctx: CallContext, body: "Body") -> str:
    notice = f"The body is binary ({one_line(body.media_type) or 'of no stated type'}). " + advice(
        ctx, "Save it with download_file.", "It cannot be shown as text."
    )
    if ctx.called_by_code:
        raise InvalidInput(notice)
    return notice


async def _readable(ctx: CallContext, body: "Body", kind: "Kind") -> str:
    """All of the text. The runtime stores it, and shows a model as much as it can take."""
    if kind == "binary":
        return _binary(ctx, body)
    text = await ctx.run_blocking(lambda: body.readable(kind))
    if body.has_ended and len(text) <= MAX_TEXT:
        return text
    return cut(ctx, text[:MAX_TEXT], f"Only the start was read. {_for_all(ctx)}")

"""HTTP to the servers that we speak to without an SDK.

It is aiohttp, because a streamed request through the SDKs' httpx2 costs a third of a step's CPU.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from prompt_objects.core.model import MAX_REPLY_CHARACTERS
from prompt_objects.core.network import proxy_for, tls_context
from prompt_objects.models import failures
from prompt_objects.models.endpoint import CONNECT_SECONDS, Endpoint
from prompt_objects.models.portable import is_json

Response = aiohttp.ClientResponse
_BROKEN_CONNECTION = (aiohttp.ClientError, HttpProcessingError, TimeoutError)
# llama.cpp closes a connection just after a stream, when our next request may be on its way.
_CLOSED_BEFORE_ANSWERING = (aiohttp.ServerDisconnectedError, aiohttp.ClientConnectionResetError)
# Raised by reading a reply that is not of the form that was promised.
_BAD_FORM = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
# JSON may take twelve bytes to write one character.
_LONGEST_EVENT = 12 * MAX_REPLY_CHARACTERS

# Many servers drop an idle connection after five seconds, and a request sent just then would fail.
_KEEP_SECONDS = 4


class DirectClient:
    def __init__(self, silence: float) -> None:
        self._session = aiohttp.ClientSession(
            # The runtime's permits are the only limit on calls in flight.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_SECONDS),
            timeout=aiohttp.ClientTimeout(connect=min(silence, CONNECT_SECONDS), sock_read=silence),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self._options: dict[tuple[Endpoint, str], dict[str, Any]] = {}

    @asynccontextmanager
    async def request(
        self, server: Endpoint, path: str, body: bytes | None = None
    ) -> AsyncIterator[Response]:
        """A POST of this JSON or, with none, a GET."""
        if not (options := self._options.get((server, path))):
            options = self._options[server, path] = _options_for(server, path)
        send = partial(
            self._session.request, "GET" if body is None else "POST", data=body, **options
        )
        try:
            response = await send()
        except _CLOSED_BEFORE_ANSWERING:
            response = await send()
        async with response:
            yield response

    async def aclose(self) -> None:
        await self._session.close()


@contextmanager
def explained(server: Endpoint) -> Iterator[None]:
    try:
        yield
    except _BROKEN_CONNECTION as error:
        raise failures.outage(server, error) from error
    except _BAD_FORM as error:
        raise failures.unreadable(server, error) from error


def _options_for(server: Endpoint, path: str) -> dict[str, Any]:
    url, headers = URL(server.route(path)), {"content-type": "application/json"}
    if server.key and not url.user:
        headers["authorization"] = f"Bearer {server.key}"
    headers.update(server.headers)
    # A redirect would take the thread, and any key in a custom header, to another server.
    options: dict[str, Any] = {"url": url, "headers": headers, "allow_redirects": False}
    options["proxy"] = proxy_for(server.url)
    if url.scheme == "https":
        options["ssl"] = tls_context()
    return options


async def lines(response: Response) -> AsyncIterator[list[bytes]]:
    """The new ones at each read. They may be far longer than aiohttp's own reader allows."""
    unfinished = bytearray()
    async for data in response.content.iter_any():
        *finished, rest = data.split(b"\n")
        if finished and unfinished:
            finished[0] = bytes(unfinished + finished[0])
            unfinished.clear()
        yield finished
        unfinished += rest
        _check_length(unfinished)
    if unfinished:
        yield [bytes(unfinished)]


async def event_data(response: Response) -> AsyncIterator[bytes]:
    """The data of each server-sent event. A body of plain JSON counts as one event, and the end."""
    data, is_plain = bytearray(), False
    async for arrived in lines(response):
        for line in arrived:
            if line.startswith(b"data:"):
                data += line[5:] + b"\n"
            elif data and not is_plain and line in (b"", b"\r"):
                yield bytes(data).strip()
                data.clear()
            elif line.startswith(b"error:"):  # as older versions of llama.cpp send it
                data += b'{"error":%b}' % line[6:]
            elif is_plain := is_plain or (not data and line.startswith((b"{", b"["))):
                data += line
        _check_length(data)
    # The last event may lack its blank line. Half an event is a stream that was cut.
    if is_plain or (last := bytes(data).strip()) == b"[DONE]" or is_json(last.decode("latin-1")):
        yield bytes(data).strip()
    if is_plain:
        yield b"[DONE]"


def _check_length(data: bytearray) -> None:
    if len(data) > _LONGEST_EVENT:
        raise ValueError(f"one of its events is over {_LONGEST_EVENT // 10**6} MB")

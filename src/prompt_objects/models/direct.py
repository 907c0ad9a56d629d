"""HTTP to the servers that we speak to without an SDK.

It is aiohttp, because a streamed request through the SDKs' httpx2 costs a third of a step's CPU.
"""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from prompt_objects.models.endpoint import CONNECT_SECONDS, THIS_MACHINE, Endpoint

Response = aiohttp.ClientResponse
_BROKEN_CONNECTION = (aiohttp.ClientError, HttpProcessingError, TimeoutError)
# The others are raised by reading a reply that is not of the form that was promised.
BAD_ANSWERS = (*_BROKEN_CONNECTION, ValueError, LookupError, TypeError, AttributeError)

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
        self._options: dict[Endpoint, dict[str, Any]] = {}

    def request(
        self, server: Endpoint, path: str, body: bytes | None = None
    ) -> AbstractAsyncContextManager[Response]:
        """A POST of this JSON or, with none, a GET."""
        if server not in self._options:
            self._options[server] = _options_for(server)
        method, url = "GET" if body is None else "POST", f"{server.url}/{path}"
        return self._session.request(method, url, data=body, **self._options[server])

    async def aclose(self) -> None:
        await self._session.close()


def _options_for(server: Endpoint) -> dict[str, Any]:
    url, headers = URL(server.url), {"content-type": "application/json"}
    if server.key and not url.user:
        headers["authorization"] = f"Bearer {server.key}"
    options: dict[str, Any] = {"headers": headers, "allow_redirects": False}
    # aiohttp's own `trust_env` would look the proxy up in a thread, for every request.
    if url.host not in THIS_MACHINE and not proxy_bypass(url.host_port_subcomponent or ""):
        proxies = getproxies()
        if proxy := proxies.get(url.scheme) or proxies.get("all"):
            options["proxy"] = proxy if "://" in proxy else f"http://{proxy}"
    if url.scheme == "https":
        from httpx2 import create_ssl_context

        options["ssl"] = create_ssl_context()  # so that all providers trust the same certificates
    return options


async def lines(response: Response) -> AsyncIterator[bytes]:
    """Of any length, which aiohttp's own reader does not allow."""
    unfinished: list[bytes] = []
    async for data in response.content.iter_any():
        *finished, rest = data.split(b"\n")
        if finished:
            finished[0] = b"".join([*unfinished, finished[0]])
            unfinished.clear()
        for line in finished:
            yield line.removesuffix(b"\r")
        unfinished.append(rest)
    if last := b"".join(unfinished):
        yield last


async def event_data(response: Response) -> AsyncIterator[bytes]:
    """The data of each server-sent event."""
    data: list[bytes] = []
    async for line in lines(response):
        if line.startswith(b"data:"):
            data.append(line[5:].lstrip())
        elif data and not line:
            yield b"\n".join(data)
            data.clear()

"""The one HTTP client that all models share. A caller may rewrite the body that an SDK sends."""

import json
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import httpx2

from prompt_objects.core.text import storable

Json = dict[str, Any]
# What a broken connection raises, or reading a reply that is nonsense.
BAD_ANSWERS = (httpx2.HTTPError, ValueError, LookupError, TypeError, AttributeError)

rewrite_body: ContextVar[Callable[[bytes], bytes] | None] = ContextVar("rewrite_body", default=None)


def json_items(values: list[Json]) -> bytes:
    """An array without its brackets, so that cached stretches can be joined."""
    return storable(json.dumps(values, ensure_ascii=False))[1:-1].encode()


class HttpClient(httpx2.AsyncClient):
    def __init__(self, silence: float) -> None:
        super().__init__(
            timeout=httpx2.Timeout(silence, connect=min(silence, 15), pool=None),
            # The runtime's permits are the only limit on calls in flight.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
            # A model on this machine is not behind the user's proxy.
            mounts={f"all://{host}": None for host in ("localhost", "127.0.0.1", "[::1]")},
        )

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if rewrite := rewrite_body.get():
            del request.headers["content-length"]
            request = httpx2.Request(
                request.method,
                request.url,
                headers=request.headers,
                content=rewrite(request.content),
                extensions={**request.extensions, "timeout": self.timeout.as_dict()},
            )
        return await super().send(request, **options)

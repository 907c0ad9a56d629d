"""One HTTP exchange, redirects included. Each hop connects to the very address that was checked."""

import asyncio
import json
import re
import socket
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import quote, unquote

import httpx2
import psutil

from prompt_objects.capabilities.stdlib.addresses import (
    Address,
    check_address,
    is_listed,
    is_public,
    parse_address,
)
from prompt_objects.core.context import Boundaries
from prompt_objects.core.errors import Denied, InvalidInput, LimitReached, PromptObjectsError
from prompt_objects.core.version import __version__

MAX_REDIRECTS = 10
_PLACEHOLDER = re.compile(r"\$\{([^{}]+)\}")
_DEFAULT_HEADERS = {"user-agent": f"prompt-objects/{__version__}", "accept-encoding": "gzip"}
_SET_BY_US = ("host", "content-length", "transfer-encoding")
_HARMLESS = ("accept", "content-type", "user-agent")


@dataclass(frozen=True)
class Outgoing:
    """Secrets are still `${NAME}` here. The names of headers are in lower case."""

    method: str
    url: str
    headers: dict[str, str]
    body: str | None = None


@asynccontextmanager
async def fetch(
    boundaries: Boundaries, request: Outgoing, seconds: float
) -> AsyncIterator[httpx2.Response]:
    """The last response, with its `url` and its body unread. The time includes reading it."""
    url = _parse(request.url)
    try:
        request, url = _with_secrets(boundaries, request, url)
        transport = httpx2.AsyncHTTPTransport(verify=await asyncio.to_thread(_tls))
        async with asyncio.timeout(seconds), transport:
            for _ in range(MAX_REDIRECTS + 1):
                async with aclosing(await _send(transport, boundaries, request, url)) as response:
                    if not response.has_redirect_location:
                        response.request = httpx2.Request(request.method, url)
                        yield response
                        return
                request, url = _redirected(boundaries, request, url, response)
    except TimeoutError:
        raise LimitReached(f"{url.host} did not finish answering in {seconds:g} s.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, socket.gaierror, UnicodeError) as error:
        cause = hide_secrets(boundaries, str(error)) or type(error).__name__
        raise PromptObjectsError(f"The request to {url.host} failed: {cause}") from None
    raise LimitReached(f"{url.host} redirected more than {MAX_REDIRECTS} times. Check the URL.")


def hide_secrets(boundaries: Boundaries, text: str, mask: str = "[secret {}]") -> str:
    """Servers echo what they were sent, also as it was escaped, and within JSON of their own."""
    for name, secret in boundaries.secrets.items():
        value, in_json = secret.value, _in_json(secret.value)
        forms = (_in_json(in_json), in_json, _in_form(value), _in_url(value), value)
        for form in filter(None, dict.fromkeys(forms)):
            text = text.replace(form, mask.format(name))
    return text


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _parse(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL as error:
        raise InvalidInput(f"The URL is not valid: {error}") from None
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise InvalidInput("The URL must start with http:// or https:// and name a host.")
    return url


def _port(url: httpx2.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _in_url(value: str) -> str:
    return quote(value, safe=":/")


def _in_form(value: str) -> str:
    return quote(value, safe="")


def _in_json(value: str) -> str:
    return json.dumps(value)[1:-1]


def _escaping_for_body(request: Outgoing) -> Callable[[str], str]:
    with suppress(ValueError, RecursionError):
        json.loads(request.body or "")  # if it parses, each `${NAME}` is within a string
        return _in_json
    return _in_form if "x-www-form-urlencoded" in request.headers.get("content-type", "") else str


def _with_secrets(
    boundaries: Boundaries, request: Outgoing, url: httpx2.URL
) -> tuple[Outgoing, httpx2.URL]:
    def expand(text: str, encode: Callable[[str], str] = str) -> str:
        def value(placeholder: re.Match[str]) -> str:
            if not (secret := boundaries.secrets.get(placeholder[1])):
                return placeholder[0]
            if not is_listed(secret.hosts, url.host, _port(url)):
                hosts = ", ".join(secret.hosts) or "no host"
                raise Denied(f"{placeholder[0]} may be sent to {hosts}, not to {url.host}.")
            return encode(secret.value)

        return _PLACEHOLDER.sub(value, text)

    expanded = _parse(expand(request.url, _in_url))
    if expanded.origin != url.origin:
        raise Denied(
            "A secret cannot be part of the host. Put it in the path, a header or the body."
        )
    headers = {name: expand(value) for name, value in request.headers.items()}
    for name, value in request.headers.items():
        for missing in set(_PLACEHOLDER.findall(value)) - boundaries.secrets.keys():
            raise InvalidInput(
                f"The header {name} uses ${{{missing}}}, which is not a secret with a value. "
                "A person can set that variable and list it under `secrets` in manifest.yml."
            )
    body = request.body and expand(request.body, _escaping_for_body(request))
    return replace(request, headers=headers, body=body), expanded


def _holds_secret(boundaries: Boundaries, request: Outgoing, url: httpx2.URL) -> bool:
    sent = "\n".join([unquote(str(url)), *request.headers.values(), request.body or ""])
    return hide_secrets(boundaries, sent) != sent


async def _send(
    transport: httpx2.AsyncHTTPTransport, boundaries: Boundaries, request: Outgoing, url: httpx2.URL
) -> httpx2.Response:
    addresses = await _checked_addresses(boundaries, url)
    is_exposed = url.scheme == "http" and any(map(is_public, addresses))
    if is_exposed and _holds_secret(boundaries, request, url):
        raise Denied(f"A secret would cross the internet unencrypted. Use https://{url.host}.")
    given = {name: value for name, value in request.headers.items() if name not in _SET_BY_US}
    headers = _DEFAULT_HEADERS | given | {"host": url.netloc.decode()}
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": 10}}
    while True:
        direct = httpx2.Request(
            request.method,
            url.copy_with(host=str(addresses.pop(0))),
            headers=headers,
            content=request.body,
            extensions=extensions,
        )
        if url.userinfo:
            direct = next(httpx2.BasicAuth(url.username, url.password).auth_flow(direct))
        try:
            return await transport.handle_async_request(direct)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            if not addresses:
                raise


async def _checked_addresses(boundaries: Boundaries, url: httpx2.URL) -> list[Address]:
    """Of the host's addresses, those that are allowed. With none, the reason is raised."""
    port = _port(url)
    found = await asyncio.get_running_loop().getaddrinfo(
        url.raw_host, port, type=socket.SOCK_STREAM
    )
    own = _own_addresses() if port in boundaries.own_ports else []
    allowed, refusals = [], []
    for address in dict.fromkeys(parse_address(str(each[4][0])) for each in found):
        try:
            check_address(boundaries, url.host, port, address, own)
            allowed.append(address)
        except Denied as refusal:
            refusals.append(refusal)
    if not allowed:
        raise refusals[0]
    return allowed


def _own_addresses() -> list[Address]:
    interfaces = (each for group in psutil.net_if_addrs().values() for each in group)
    families = (socket.AF_INET, socket.AF_INET6)
    return [parse_address(each.address) for each in interfaces if each.family in families]


def _redirected(
    boundaries: Boundaries, request: Outgoing, url: httpx2.URL, response: httpx2.Response
) -> tuple[Outgoing, httpx2.URL]:
    target = _parse(str(url.join(response.headers["location"])))
    status = response.status_code
    if (status == 303 and request.method != "HEAD") or (status < 303 and request.method == "POST"):
        request = replace(request, method="GET", body=None)
    if target.origin != url.origin:
        hosts = boundaries.redirect_hosts
        if hosts is not None and not is_listed(hosts, target.host, _port(target)):
            raise Denied(
                f"{url.host} redirects to {target.host}, which is not in `trusted_hosts`, and this "
                "thread has read outside text. Request that host yourself, and a person is asked."
            )
        kept = {name: value for name, value in request.headers.items() if name in _HARMLESS}
        request = replace(request, headers=kept)
        if _holds_secret(boundaries, request, target):
            raise Denied(f"{url.host} redirects to another host, where the secret may not follow.")
    return request, target

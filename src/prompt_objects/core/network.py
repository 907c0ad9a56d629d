"""The proxy and the certificates for a service that we call with aiohttp."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from ssl import SSLContext
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

# A server on this machine is not behind the user's proxy.
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str) -> str | None:
    """aiohttp's own `trust_env` would look the proxy up in a thread, for every request."""
    parts = urlsplit(url)
    if parts.hostname in THIS_MACHINE or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    proxies = getproxies()
    if any(_covers(each, parts.hostname or "") for each in proxies.get("no", "").split(",")):
        return None
    proxy = proxies.get({"ws": "http", "wss": "https"}.get(parts.scheme, parts.scheme))
    proxy = proxy or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy or None


def _covers(entry: str, host: str) -> bool:
    """The forms in NO_PROXY that the SDKs know and urllib does not: networks and wildcards."""
    entry = entry.strip().lower()
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    return entry.partition(".")[0] == "*" and host.endswith(entry[1:])


def tls_context() -> SSLContext:
    """It trusts the same certificates as the providers' SDKs do."""
    from httpx2 import create_ssl_context

    return create_ssl_context()

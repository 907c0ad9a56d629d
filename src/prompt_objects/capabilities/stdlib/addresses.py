"""Which network addresses an HTTP primitive may connect to. Nothing here uses the network."""

from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from prompt_objects.core.context import Boundaries
from prompt_objects.core.errors import Denied

Address = IPv4Address | IPv6Address
_HOLDING_IPV4 = (ip_network("::ffff:0:0/96"), ip_network("64:ff9b::/96"))


def parse_address(text: str) -> Address:
    """An IPv4 address that is written as an IPv6 one counts as what it stands for."""
    address = ip_address(text.partition("%")[0])
    if any(address in network for network in _HOLDING_IPV4):
        return IPv4Address(int(address) & 0xFFFFFFFF)
    return address


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address) and (address.is_site_local or address.sixtofour):
        return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def is_listed(entries: Iterable[str], host: str, port: int, address: Address | None = None) -> bool:
    """An entry is a name, `*.name` or an address, each with or without a port; or a network."""
    return any(_matches(each.strip().lower(), host.rstrip("."), port, address) for each in entries)


def _matches(entry: str, host: str, port: int, address: Address | None) -> bool:
    with suppress(ValueError):
        network = ip_network(entry, strict=False)
        return host == entry or (address is not None and address in network)
    with suppress(ValueError):
        listed = urlsplit(entry if "//" in entry else f"//{entry}")
        name = listed.hostname or ""
        if name in (host, str(address)) or (name.startswith("*.") and host.endswith(name[1:])):
            return listed.port in (None, port)
    return False


def check_address(
    boundaries: Boundaries, host: str, port: int, address: Address, own: Iterable[Address] = ()
) -> None:
    """`address` is what `host` resolved to, and `own` are this machine's addresses."""
    is_here = address.is_loopback or address.is_unspecified or address in own
    if is_here and port in boundaries.own_ports:
        raise Denied(f"{host}:{port} is this runtime's own server, which no primitive may reach.")
    if not is_public(address) and not is_listed(boundaries.allow_hosts, host, port, address):
        where = host if host == str(address) else f"{host} ({address})"
        raise Denied(
            f"{where} is a private address. A person can allow it by adding {host} to "
            "`allow_hosts` in manifest.yml."
        )

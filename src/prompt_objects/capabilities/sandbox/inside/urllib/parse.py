"""Taking URLs apart, and putting them together."""

from collections.abc import Iterable, Iterator
from typing import Any

from prompt_objects.capabilities.sandbox.hosted import call


class _Parts:
    def __init__(self, parts: dict[str, str]) -> None:
        self._parts = parts
        for name, value in parts.items():
            setattr(self, name, value)
        user, at, place = parts["netloc"].rpartition("@")
        self.username = user.partition(":")[0] if at else None
        self.password = user.partition(":")[2] if ":" in user else None
        if place.startswith("["):
            host, _, port = place[1:].partition("]")
        else:
            host, _, port = place.partition(":")
        self.hostname = host.lower() or None
        self.port = int(port.lstrip(":")) if port.lstrip(":").isdigit() else None

    def _replace(self, **changes: str) -> "_Parts":
        return _Parts(self._parts | changes)

    def geturl(self) -> Any:
        return urlunparse(self) if "params" in self._parts else urlunsplit(self)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts.values())

    def __getitem__(self, index: int) -> str:
        return tuple(self)[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (_Parts, tuple)) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def __repr__(self) -> str:
        parts = ", ".join([f"{name}={value!r}" for name, value in self._parts.items()])
        return f"{'Parse' if 'params' in self._parts else 'Split'}Result({parts})"


def urlparse(url: str, scheme: str = "") -> _Parts:
    return _Parts(call("urlparse", url, scheme))


def urlsplit(url: str, scheme: str = "") -> _Parts:
    return _Parts(call("urlsplit", url, scheme))


def urlunparse(parts: Iterable[str]) -> Any:
    return call("urlunparse", *parts)


def urlunsplit(parts: Iterable[str]) -> Any:
    return call("urlunsplit", *parts)


def urljoin(base: str, url: str) -> Any:
    return call("urljoin", base, url)


def quote(string: str | bytes, safe: str = "/") -> Any:
    return call("quote", string, safe)


def quote_plus(string: str | bytes, safe: str = "") -> Any:
    return quote(string, safe + " ").replace(" ", "+")


def unquote(string: str) -> Any:
    return call("unquote", string) if "%" in string else string


def unquote_plus(string: str) -> Any:
    return unquote(string.replace("+", " "))


def urlencode(query: Any, doseq: bool = False, safe: str = "", quote_via: Any = quote_plus) -> str:
    pairs = []
    for key, value in query.items() if isinstance(query, dict) else query:
        for each in value if doseq and isinstance(value, (list, tuple, set)) else [value]:
            texts = [part if isinstance(part, bytes) else str(part) for part in (key, each)]
            pairs.append("=".join([quote_via(text, safe) for text in texts]))
    return "&".join(pairs)


def parse_qsl(qs: str, keep_blank_values: bool = False) -> Any:
    return call("parse_qsl", qs, keep_blank_values)


def parse_qs(qs: str, keep_blank_values: bool = False) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, value in parse_qsl(qs, keep_blank_values):
        values.setdefault(key, []).append(value)
    return values

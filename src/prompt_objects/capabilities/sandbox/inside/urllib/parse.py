"""Taking URLs apart, and putting them together."""

from _host import call


class _Parts:
    def __init__(self, parts):
        self._parts = parts
        for name, value in parts.items():
            setattr(self, name, value)
        user, at, place = self.netloc.rpartition("@")
        self.username = user.partition(":")[0] if at else None
        self.password = user.partition(":")[2] if ":" in user else None
        if place.startswith("["):
            host, _, port = place[1:].partition("]")
        else:
            host, _, port = place.partition(":")
        self.hostname = host.lower() or None
        self.port = int(port.lstrip(":")) if port.lstrip(":").isdigit() else None

    def _replace(self, **changes):
        return _Parts(self._parts | changes)

    def geturl(self):
        return urlunparse(self) if "params" in self._parts else urlunsplit(self)

    def __iter__(self):
        return iter(self._parts.values())

    def __getitem__(self, index):
        return tuple(self)[index]

    def __eq__(self, other):
        return isinstance(other, (_Parts, tuple)) and tuple(self) == tuple(other)

    def __hash__(self):
        return hash(tuple(self))

    def __repr__(self):
        parts = ", ".join([f"{name}={value!r}" for name, value in self._parts.items()])
        return f"{'Parse' if 'params' in self._parts else 'Split'}Result({parts})"


def urlparse(url, scheme=""):
    return _Parts(call("urlparse", url, scheme))


def urlsplit(url, scheme=""):
    return _Parts(call("urlsplit", url, scheme))


def urlunparse(parts):
    return call("urlunparse", *parts)


def urlunsplit(parts):
    return call("urlunsplit", *parts)


def urljoin(base, url):
    return call("urljoin", base, url)


def quote(string, safe="/"):
    return call("quote", string, safe)


def quote_plus(string, safe=""):
    return quote(string, safe + " ").replace(" ", "+")


def unquote(string):
    return call("unquote", string) if "%" in string else string


def unquote_plus(string):
    return unquote(string.replace("+", " "))


def urlencode(query, doseq=False, safe="", quote_via=quote_plus):
    pairs = []
    for key, value in query.items() if isinstance(query, dict) else query:
        for each in value if doseq and isinstance(value, (list, tuple, set)) else [value]:
            texts = [part if isinstance(part, bytes) else str(part) for part in (key, each)]
            pairs.append("=".join([quote_via(text, safe) for text in texts]))
    return "&".join(pairs)


def parse_qsl(qs, keep_blank_values=False):
    return call("parse_qsl", qs, keep_blank_values)


def parse_qs(qs, keep_blank_values=False):
    values = {}
    for key, value in parse_qsl(qs, keep_blank_values):
        values.setdefault(key, []).append(value)
    return values

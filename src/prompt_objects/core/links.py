"""Finding web addresses in text, to tell later whether one was given word for word."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import urljoin

from prompt_objects.core.text import digest

_REST = r"""[^\s<>"`\]\\]"""
_ADDRESS = re.compile(rf"https?://{_REST}++", re.I)
_SHORT_ADDRESS = re.compile(rf"(?<![\w.@/-])(?:[\w-]++\.)++[a-z]{{2,}}+(?:[/:?]{_REST}*+)?", re.I)
_LINK = re.compile(r"""href\s*+=\s*+["']?([^\s"'<>]++)|\]\(([^\s()\]]++)""", re.I)
_SCHEME = re.compile("^https?://", re.I)


def addresses_in(text: str) -> set[str]:
    return set(_ADDRESS.findall(text.replace("\\/", "/")))  # JSON may escape a slash.


def addresses_in_message(text: str) -> set[str]:
    """People also write an address with no scheme, as in example.com/news."""
    return addresses_in(text).union(_SHORT_ADDRESS.findall(text))


def addresses_in_page(text: str, page: str) -> set[str]:
    """Its relative links count too."""
    found = addresses_in(text)
    for link in {"".join(each) for each in _LINK.findall(text)}:
        with suppress(ValueError):
            found.add(urljoin(page, link))
    return found


def host_in(address: str) -> str:
    """With its port, if it has one."""
    authority = re.split("[/?#]", _SCHEME.sub("", address.strip()), maxsplit=1)[0]
    return authority.rpartition("@")[2].lower()


def address_key(address: str) -> str:
    """A short digest, without the scheme, a last slash or the fragment, which is never sent."""
    return digest(_SCHEME.sub("", address.strip()).partition("#")[0].removesuffix("/"))[:16]


def address_keys(addresses: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({address_key(each) for found in addresses for each in _readings(found)}))


def _readings(address: str) -> Iterator[str]:
    """Punctuation at its end may belong to it or to the sentence, and HTML escapes its `&`."""
    for text in {address, address.replace("&amp;", "&").replace("&#38;", "&")}:
        bare = text.rstrip(".,;:!?)}'*_")
        yield from (text, bare, text[: len(bare) + 1])

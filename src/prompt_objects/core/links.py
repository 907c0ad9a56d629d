"""Finding web addresses in text, to tell later whether one was given word for word."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from string import punctuation
from urllib.parse import quote, urljoin

from prompt_objects.core.text import digest

MOST_ADDRESSES = 5000
"""Of one text. Any beyond these count as not given."""

_REST = r"""(?:[^\s<>"`\[\]\\]|\[\w*+\])"""
_ADDRESS = re.compile(rf"https?://{_REST}++", re.I)
_SHORT_ADDRESS = re.compile(rf"(?<![\w.@/-])[\w-]++(?:\.[\w-]++)++(?:[/:?]{_REST}*+)?")
_LINK = re.compile(r"""href\s*+=\s*+["']?([^\s"'<>]++)|\]\(([^\s()\]]++)""", re.I)
# What ends an address in a table, a chat message or other languages' prose.
_SEPARATOR = re.compile(r"[,;|]|[^\w\x00-\x7f]")
_SCHEME = re.compile("^https?://", re.I)


def addresses_in(text: str) -> set[str]:
    text = text.replace("\\/", "/").replace("\\u0026", "&")  # as JSON may write them
    return _found(_ADDRESS, text)


def addresses_in_message(text: str) -> set[str]:
    """People also write an address with no scheme, as in example.com/news."""
    return addresses_in(text) | _found(_SHORT_ADDRESS, text)


def addresses_in_page(text: str, page: str) -> set[str]:
    """Its relative links count too."""
    found = addresses_in(text)
    for link in _found(_LINK, text):
        with suppress(ValueError):
            found.add(urljoin(page, link))
    return found


def _found(pattern: re.Pattern[str], text: str) -> set[str]:
    return {each[each.lastindex or 0] for each in islice(pattern.finditer(text), MOST_ADDRESSES)}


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
    whole = {address, address.replace("&amp;", "&").replace("&#38;", "&")}
    for text in whole | {_SEPARATOR.split(each, maxsplit=1)[0] for each in whole}:
        bare = text.rstrip(".,;:!?)}'*_")
        for each in {text, bare, text[: len(bare) + 1]}:
            yield from (each, quote(each, punctuation, errors="replace"))

"""Functions of CPython's library that the modules in `inside/` have the host run for them.

Each is pure, and takes only arguments that keep its time and its result in step with its input.
"""

import html
import re
import textwrap
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any
from urllib import parse

_MAX_CHARACTERS = 2_000_000
_MAX_WRAPPED = 100_000
_WRAP_OPTIONS = (
    *("initial_indent", "subsequent_indent", "placeholder", "max_lines", "break_long_words"),
    *("break_on_hyphens", "replace_whitespace", "drop_whitespace"),
)
# Each of these is written once, and then repeated in any number of elements.
_REPEATED_XML = re.compile(r"""<!ENTITY|<!ATTLIST|\sxmlns[^\s=]*\s*=\s*("[^"]{300}|'[^']{300})""")


def _wrap(text: str, width: int, options: dict[str, Any]) -> list[str]:
    indent = max(len(options.get(name, "")) for name in _WRAP_OPTIONS[:2])
    if len(text) > _MAX_WRAPPED or indent >= min(width, 40) or options.keys() - _WRAP_OPTIONS:
        raise ValueError(
            f"textwrap takes {_MAX_WRAPPED:,} characters here, an indent that is shorter than the "
            f"width and than 40, and these options: {', '.join(_WRAP_OPTIONS)}."
        )
    return textwrap.wrap(text, int(width), **options)


def _in_zone(moment: datetime, name: str) -> datetime:
    from zoneinfo import ZoneInfo

    zone = ZoneInfo(name)
    local = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    offset = local.utcoffset()
    assert offset is not None
    return local.replace(tzinfo=timezone(offset, local.tzname() or name), fold=0)


def _parse_xml(text: str) -> list[tuple[int | None, str, dict[str, str], str | None, str | None]]:
    """Each element after its parent, whose index it gives: a flat list has no limit of depth."""
    from xml.etree.ElementTree import fromstring

    if _REPEATED_XML.search(text):
        raise ValueError("XML here may declare no entities or attributes, and no long namespace.")
    elements = list(fromstring(text).iter())
    parents = {child: index for index, each in enumerate(elements) for child in each}
    return [(parents.get(each), each.tag, each.attrib, each.text, each.tail) for each in elements]


_FUNCTIONS: dict[str, Callable[..., object]] = {
    "dedent": textwrap.dedent,
    "in_zone": _in_zone,
    "parse_qsl": lambda query, keep: parse.parse_qsl(query, keep),
    "parse_xml": _parse_xml,
    "quote": lambda text, safe: parse.quote(text, safe[:200]),
    "unescape": html.unescape,
    "unquote": lambda text: parse.unquote(text),
    "urljoin": parse.urljoin,
    "urlparse": lambda url, scheme: parse.urlparse(url, scheme)._asdict(),
    "urlsplit": lambda url, scheme: parse.urlsplit(url, scheme)._asdict(),
    "urlunparse": lambda *parts: parse.urlunparse(parts),
    "urlunsplit": lambda *parts: parse.urlunsplit(parts),
    "wrap": _wrap,
}


def call(name: str, *arguments: Any) -> Any:
    if not all(isinstance(each, str | bytes | int | datetime | dict | None) for each in arguments):
        raise TypeError(f"{name} was given something that is not text.")
    if sum(len(each) for each in arguments if isinstance(each, str | bytes)) > _MAX_CHARACTERS:
        raise ValueError(f"{name} takes {_MAX_CHARACTERS:,} characters here. Give it less at once.")
    return _FUNCTIONS[name](*arguments)

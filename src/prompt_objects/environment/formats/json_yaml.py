"""YAML in which each line is a key and a JSON value. It loads many times faster than other YAML.

Files that grow by themselves, as those of feedback do, are written so. A person may edit them in
any way: whatever could read differently here is left to the YAML library.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from prompt_objects.core.text import nests_deeper
from prompt_objects.environment.formats.yaml_text import (
    MAX_DEPTH,
    MAX_VALUES,
    Document,
    KeyPath,
    parse,
)

_LINE = re.compile(r"(|  - |    )([a-z_]{1,64}):(?: (\S.*))?")
# YAML joins no surrogates, and `parse` replaces NUL and refuses a very long number.
_READ_OTHERWISE = re.compile(r"\\u(?:d[89a-f]|0000)|\d{300}", re.IGNORECASE)
_UNUSUAL = re.compile(r"[^\x20-\x7e\U00010000-\U0010ffff]")


def json_lines(values: Mapping[str, Any]) -> str:
    def spelt(found: re.Match[str]) -> str:
        return found[0] if found[0].isprintable() else f"\\u{ord(found[0]):04x}"

    return "".join(
        f"{key}: {_UNUSUAL.sub(spelt, json.dumps(value, ensure_ascii=False))}\n"
        for key, value in values.items()
    )


def parse_quickly(text: str) -> Document:
    """The same as `parse`, for any text."""
    try:
        return _read(text)
    except (ValueError, RecursionError):
        return parse(text)


def _read(text: str) -> Document:
    """It knows keys at the top, and under such a key, a list of mappings."""
    # Each value follows one of these characters, so the limit on values is kept too.
    if sum(map(text.count, "\n,[{")) > MAX_VALUES // 2 or _READ_OTHERWISE.search(text):
        raise ValueError
    top: dict[str, Any] = {}
    lines: dict[KeyPath, int] = {}
    opened = ""
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        if not (line.isprintable() and (found := _LINE.fullmatch(line))):
            raise ValueError
        lead, key, written = found.groups()
        if not lead:
            opened = "" if written else key
        elif not (opened and written and (top[opened] or "-" in lead)):
            raise ValueError
        elif "-" in lead:
            top[opened] = top[opened] or []
            lines[opened, str(len(top[opened]))] = number
            top[opened].append({})
        within = (opened, str(len(top[opened]) - 1)) if lead else ()
        if key in (mapping := top[opened][-1] if lead else top) or key in ("true", "false", "null"):
            raise ValueError
        mapping[key], lines[*within, key] = written and _JSON.decode(written), number
    if nests_deeper(top, MAX_DEPTH - 2):
        raise ValueError
    return Document(top, lines)


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError
    return mapping


# `int` refuses NaN and Infinity, which are words in YAML.
_JSON = json.JSONDecoder(object_pairs_hook=_without_duplicates, parse_constant=int)

"""Setting one nested key in YAML, so that all other lines stay exactly as they were."""

import re
from contextlib import suppress
from copy import deepcopy
from difflib import SequenceMatcher
from textwrap import indent
from typing import Any

from ruamel.yaml.comments import CommentedMap

from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.yaml_text import Document, KeyPath, edited, parse, plain_key


def value_at(values: Any, keys: KeyPath) -> Any:
    """However the file spells the keys. None if there is none."""
    for key in keys:
        values = values.get(_spelling(values, key)) if isinstance(values, dict) else None
    return values


def with_value_at(text: str, keys: KeyPath, value: Any) -> str:
    """None removes the key, and its top-level section if that is then empty."""
    document = parse(text)
    if value_at(document.values, keys) == value:
        return text
    keys = tuple(_spelling(value_at(document.values, keys[:n]), key) for n, key in enumerate(keys))
    if value is None and len(keys) > 1 and len(value_at(document.values, keys[:-1])) == 1:
        keys, value = keys[:-1], None if len(keys) == 2 else {}
    wanted = deepcopy(document.values)
    _assign(wanted, keys, value)
    with suppress(FileError):
        if parse(result := _in_place(text, document, keys, value)).values == wanted:
            return result
    # The key shares its line or an anchor with others, so the whole file is written again.
    return edited(text, lambda tree: _assign(tree, keys, value))


def _spelling(values: object, key: str) -> str:
    if not isinstance(values, dict) or key in values:
        return key
    return next((each for each in values if plain_key(each) == plain_key(key)), key)


def _in_place(text: str, document: Document, keys: KeyPath, value: Any) -> str:
    lines = re.findall(r".*\n", text if text.endswith("\n") or not text else f"{text}\n")
    start = end = len(lines)
    margin, depth = "", 0
    # Go down for as long as each key has lines of its own.
    for number in range(len(keys)):
        if not (found := _lines_of(lines, document, keys[: number + 1])):
            break
        (start, end, margin), depth = found, number
        siblings = value_at(document.values, keys[: number + 1])
        is_parent = number + 1 < len(keys) and isinstance(siblings, dict) and siblings
        if is_parent and keys[number + 1] not in siblings:
            first = _lines_of(lines, document, (*keys[: number + 1], next(iter(siblings))))
            if first:
                start, margin, depth = end, first[2], number + 1
            break
    part = "".join(line.removeprefix(margin) for line in lines[start:end])
    is_removed = value is None and depth == len(keys) - 1
    if is_removed:
        new = "".join(line for line in lines[start:end] if line.lstrip().startswith("#"))
    else:
        new = indent(edited(part, lambda tree: _assign(tree, keys[depth:], value)), margin)
    return "".join([*lines[:start], new, *lines[end:]])


def _lines_of(lines: list[str], document: Document, keys: KeyPath) -> tuple[int, int, str] | None:
    """Where a key that begins a line starts and ends, and its indentation."""
    if not (number := document.lines.get(tuple(map(plain_key, keys)))) or number > len(lines):
        return None
    if not (begun := re.match(rf"""( *)["']?{re.escape(keys[-1])}["']?\s*:""", lines[number - 1])):
        return None
    end, inside = number, re.compile(rf"{begun[1]}(\s+\S|-\s|[\]}}])")
    for index, line in enumerate(lines[number:], number):
        if line.strip() and not line.lstrip().startswith("#"):
            if not inside.match(line):
                break
            end = index + 1
    return number - 1, end, begun[1]


def _assign(tree: Any, keys: KeyPath, value: Any) -> None:
    for key in keys[:-1]:
        if not (isinstance(tree.get(key), dict) and tree[key]):
            tree[key] = CommentedMap() if isinstance(tree, CommentedMap) else {}
        tree = tree[key]
    if value is None:
        tree.pop(keys[-1], None)
    else:
        tree[keys[-1]] = _updated(tree.get(keys[-1]), value)


def _updated(old: Any, new: Any) -> Any:
    """A list or mapping is changed in place, as its comments belong to it."""
    if old and new and isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - new.keys():
            del old[key]
        for key, each in new.items():
            old[key] = _updated(old.get(key), each)
        return old
    if old and isinstance(old, list) and isinstance(new, list):
        matcher = SequenceMatcher(None, [*map(str, old)], [*map(str, new)])
        for _, start, end, first, last in reversed(matcher.get_opcodes()):
            kept = min(end - start, last - first)
            for index in reversed(range(start + kept, end)):
                del old[index]
            for offset, each in enumerate(new[first:last]):
                if offset < kept:
                    old[start + offset] = each
                else:
                    old.insert(start + offset, each)
        return old
    return new

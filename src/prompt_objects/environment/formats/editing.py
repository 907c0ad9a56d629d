"""Editing an object's file, so that its comments, order and formatting stay as they were."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ruamel.yaml.comments import CommentedMap, CommentedSeq

from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.text import storable
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.agent_files import with_readable_description
from prompt_objects.environment.formats.frontmatter import Parts, split, unix_lines
from prompt_objects.environment.formats.object_file import CAPABILITY_KEYS, meant
from prompt_objects.environment.formats.settings import Settings
from prompt_objects.environment.formats.yaml_text import edited, parse, plain_key

_LIST_ITEM = re.compile(r"^([ \t]*-[ \t]+).*\n", re.MULTILINE)


def new_object(settings: Mapping[str, Any], body: str) -> str:
    values = {key: _inline(value) for key, value in settings.items()}
    return f"---\n{edited('', lambda tree: tree.update(values))}---\n\n{body.strip()}\n"


def with_body(source: str, body: str) -> str:
    # NULs could make the file read as UTF-16, and so as another text than was checked.
    parts, body = split(source), storable(unix_lines(body)).strip()
    if parts.opening or _looks_like_settings(body):
        parts = _with_frontmatter(parts)
    gap = "\n" if unix_lines(parts.body).startswith("\n") and parts.opening else ""
    return _joined(replace(parts, body=f"{gap}{body}\n"), source)


def with_settings(source: str, values: Mapping[str, Any]) -> str:
    """Set top-level keys, however the file spells them. None removes one."""
    return _with_yaml(source, lambda text: with_values(text, values))


def with_values(text: str, values: Mapping[str, Any]) -> str:
    """As `with_settings`, for plain YAML with Unix line endings."""
    if text and not text.endswith("\n"):
        text += "\n"
    for key, value in values.items():
        text = _set(text, _spelling(text, key) or key, value)
    return text


def with_explicit_capabilities(po: PromptObject) -> str:
    """The object's source, with the capabilities that it gets by default written out."""
    if not po.capabilities or po.config.keys() & CAPABILITY_KEYS:
        return po.source
    return with_settings(po.source, {"tools": ", ".join(po.capabilities)})


def with_capability(source: str, name: str) -> str:
    def change(text: str) -> str:
        tools = _spelling(text, "tools") if meant("tools", name) == (name,) else None
        key = _spelling(text, "capabilities") or tools or "capabilities"
        value, entry = parse(text).values.get(key), _entry(text, key)
        if entry and isinstance(value, list) and (items := [*_LIST_ITEM.finditer(entry[0])]):
            added = f"{items[-1][1]}{_scalar(name)}\n"
            return text[: entry.end()] + added + text[entry.end() :]
        names = [*_listed(text, key), name]
        return _set(text, key, ", ".join(names) if isinstance(value, str) else names)

    return _with_yaml(source, change)


def without_capability(source: str, name: str) -> str:
    line = re.compile(rf"""^[ \t]*-[ \t]+(["']?){re.escape(name)}\1[ \t]*(#.*)?\n""", re.MULTILINE)

    def change(text: str) -> str:
        for key in filter(None, [_spelling(text, each) for each in CAPABILITY_KEYS]):
            if entry := _entry(text, key):
                text = text[: entry.start()] + line.sub("", entry[0]) + text[entry.end() :]
            names, rest = _listed(text, key), []
            for each in names:
                given = meant(plain_key(key), each)
                rest += [other for other in given if other != name] if name in given else [each]
            if tuple(rest) != names:
                is_text = isinstance(parse(text).values[key], str)
                text = _set(text, key, ", ".join(rest) if is_text and rest else rest)
        return text

    return _with_yaml(source, change)


def _with_yaml(source: str, change: Callable[[str], str]) -> str:
    parts = _with_frontmatter(split(source))
    settings = with_readable_description(unix_lines(parts.settings))
    return _joined(replace(parts, settings=change(settings)), source)


def _looks_like_settings(body: str) -> bool:
    """At the start of a file, where a byte order mark is dropped when it is read."""
    try:
        split(body)
    except FileError:
        return True
    return body.startswith(("---", "\ufeff"))


def _with_frontmatter(parts: Parts) -> Parts:
    closing = parts.closing if parts.closing.endswith(("\n", "\r")) else "---\n"
    return replace(parts, opening=parts.opening or "---\n", closing=closing)


def _joined(parts: Parts, original: str) -> str:
    ending = re.search(r"\r\n?|\n", original)
    if not ending or ending[0] == "\n":
        return str(parts)
    return unix_lines(str(parts)).replace("\n", ending[0])


def _spelling(text: str, key: str) -> str | None:
    return next((each for each in parse(text).values if plain_key(each) == plain_key(key)), None)


def _listed(text: str, key: str) -> tuple[str, ...]:
    document = parse(text)
    return Settings("", document).items((key,), document.values.get(key))


def _entry(text: str, key: str) -> re.Match[str] | None:
    """The lines of one top-level key, less the comments that lead into the next."""
    filler, more = r"(?:[ \t]*(?:#.*)?\n)*", r"(?:[ \t]+[^#\s]|[-\]}]).*\n"
    return re.search(rf"^{re.escape(key)}[ \t]*:.*\n(?:{filler}{more})*", text, re.MULTILINE)


def _set(text: str, key: str, value: Any) -> str:
    def assign(tree: CommentedMap) -> None:
        if value is None:
            tree.pop(key, None)
        else:
            tree[key] = _inline(value)

    old = parse(text).values
    if old.get(key) == value:
        return text
    # Only this key's lines go through the YAML writer, unless it shares them or an anchor.
    entry = _entry(text, key)
    start, end = entry.span() if entry else (len(text), len(text))
    with suppress(FileError):
        result = text[:start] + ("" if value is None else edited(text[start:end], assign))
        result += text[end:]
        if parse(result).values | {key: parse(result).values.get(key)} == old | {key: value}:
            return result
    return edited(text, assign)


def _inline(value: Any) -> Any:
    if not isinstance(value, list | tuple):
        return value
    sequence = CommentedSeq(value)
    sequence.fa.set_flow_style()
    return sequence


def _scalar(name: str) -> str:
    """Quoted if YAML would read it as something else, as it would `null` or `true`."""
    return name if parse(f"name: {name}").values["name"] == name else f'"{name}"'

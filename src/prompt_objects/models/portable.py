"""Names, arguments and images in a form that every provider accepts, whoever made them."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import from_json

from prompt_objects.core.conversation import IMAGE_TYPES, Call, Image, Part, Text
from prompt_objects.core.model import Tool
from prompt_objects.core.text import clip, digest, one_line, storable
from prompt_objects.models.schemas import portable_schema, renamed_properties

_TOOL_NAME = re.compile("[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_CALL_ID = re.compile("[a-zA-Z0-9_-]{1,40}")
_SURROGATE_ESCAPE = re.compile(r"\\ud[89a-f]", re.I)
_RENAMED: WeakKeyDictionary[Tool, dict[str, str]] = WeakKeyDictionary()

# Providers refuse an empty turn, and a thread may hold one.
NOTHING = "(empty)"


def tool_name(name: str) -> str:
    if _TOOL_NAME.fullmatch(name):
        return name
    return f"_{re.sub('[^a-zA-Z0-9_-]', '_', name)[:54]}_{digest(name)[:8]}"


def call_id(id: str) -> str:
    return id if _CALL_ID.fullmatch(id) else f"call_{digest(id)[:24]}"


def arguments(call: Call) -> dict[str, Any]:
    """An object even if the model wrote something else, so that it can still see its mistake."""
    with suppress(ValueError):
        if isinstance(value := from_json(call.arguments or "{}", allow_inf_nan=False), dict):
            json.dumps(value, allow_nan=False)  # 1e999 is read as infinity
            return value
    return {"invalid_json": clip(call.arguments, 2000)}


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def content(text: str, images: Sequence[Image], vision: bool) -> tuple[str, list[Image]]:
    """A turn's text, never blank, and the images to send. The others are named in the text."""
    shown = [image for image in images if vision and image.media_type in IMAGE_TYPES]
    text += "".join(unseen(image) for image in images if image not in shown)
    return text if text.strip() else NOTHING, shown


def unseen(image: Image) -> str:
    return f"\n[This model cannot see the attached {image.name or image.media_type}.]"


def listed(tools: Sequence[Tool]) -> str:
    """One line for each, for a prompt."""
    return "\n".join(
        f"- {tool_name(tool.name)}: {one_line(tool.description, 1000)} Arguments: "
        + json.dumps(portable_schema(tool.parameters), ensure_ascii=False, separators=(",", ":"))
        for tool in tools
    )


def reply_parts(parts: Sequence[Part], tools: Sequence[Tool]) -> tuple[Part, ...]:
    """Each call once, with its tool's own names. Reasoning or white space alone is no reply."""
    if not any(isinstance(p, Call) or (isinstance(p, Text) and p.text.strip()) for p in parts):
        return ()
    mended = list(map(_mended, parts))
    if not (calls := sum(isinstance(part, Call) for part in mended)):
        return tuple(mended)
    by_name = {tool_name(tool.name): tool for tool in tools}
    return tuple(
        _with_own_names(part, tool)
        if isinstance(part, Call) and (tool := by_name.get(part.name))
        else part
        for part in (_once_each(mended) if calls > 1 else mended)
    )


def _mended(part: Part) -> Part:
    """A character may be split between two chunks. Half a character is replaced."""
    with suppress(ValueError):  # Only text with half a character cannot be written as JSON.
        if not _SURROGATE_ESCAPE.search(part.model_dump_json()):
            return part
    changes: dict[str, Any] = {}
    if isinstance(part, Call):
        text = part.arguments
        if _SURROGATE_ESCAPE.search(text) and is_json(text):
            text = json.dumps(json.loads(text), ensure_ascii=False)
        changes["arguments"] = _whole_characters(text)
    else:
        changes["text"] = _whole_characters(part.text)
    if part.echo:
        changes["echo"] = json.loads(storable(json.dumps(part.echo, ensure_ascii=False)))
    return part.model_copy(update=changes)


def _whole_characters(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _once_each(parts: Sequence[Part]) -> Iterator[Part]:
    """Some servers send a call twice under its id. Others give different calls the same id."""
    calls = [part for part in parts if isinstance(part, Call)]
    with_arguments = {(call.id, call.name) for call in calls if arguments(call)}
    seen: set[tuple[str, str, str]] = set()
    for part in parts:
        if isinstance(part, Call) and part.id:
            given = arguments(part)
            key = (part.id, part.name, json.dumps(given, sort_keys=True))
            if key in seen or (not given and (part.id, part.name) in with_arguments):
                continue
            seen.add(key)
        yield part


def _with_own_names(call: Call, tool: Tool) -> Call:
    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return {names.get(key, key): restored(each) for key, each in value.items()}
        return list(map(restored, value)) if isinstance(value, list) else value

    text = call.arguments
    if tool not in _RENAMED:
        _RENAMED[tool] = renamed_properties(tool.parameters)
    names = _RENAMED[tool]
    if not names and call.name == tool.name:
        return call
    if names:
        with suppress(ValueError):
            text = json.dumps(restored(from_json(text)), ensure_ascii=False)
    return call.model_copy(update={"name": tool.name, "arguments": text})

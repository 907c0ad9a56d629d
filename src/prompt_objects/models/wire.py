"""The JSON that providers send and take."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, TypeVar
from weakref import WeakKeyDictionary

from pydantic_core import from_json, to_json

from prompt_objects.core.conversation import Turn
from prompt_objects.core.model import Tool
from prompt_objects.core.text import storable
from prompt_objects.models import portable

Json = dict[str, Any]
Ending = Literal["stop", "length", "filtered", "error"]
T = TypeVar("T")


class EncodedItems(Generic[T]):
    """The wire form of turns and tools, for as long as the runtime holds them."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[Turn | Tool, T] = WeakKeyDictionary()

    def of(self, items: Sequence[Turn | Tool], encode: Callable[[Turn | Tool], T]) -> list[T]:
        found = []
        for item in items:
            if (encoded := self._known.get(item)) is None:
                encoded = self._known[item] = encode(item)
            found.append(encoded)
        return found


def json_items(values: list[Json]) -> bytes:
    """An array without its brackets, so that cached stretches can be joined."""
    try:
        return to_json(values)[1:-1]
    except ValueError:  # Half a character, or very deep nesting.
        return storable(json.dumps(values, ensure_ascii=False))[1:-1].encode()


def parsed(data: bytes) -> Any:
    try:
        return from_json(data)
    except ValueError:  # The slower parser takes half a character, which a chunk may end in.
        return json.loads(data.decode(errors="replace"))


def request_body(options: Json, tools: list[bytes], field: str, history: list[bytes]) -> bytes:
    """The history comes last, so that each request begins with the bytes of the one before."""
    return b'%b%b,"%b":[%b]}' % (
        json_items([options])[:-1],
        b',"tools":[%b]' % b",".join(tools) if tools else b"",
        field.encode(),
        b",".join(filter(None, history)),
    )


def count(usage: Any, *names: str) -> int:
    """The first of these that is there, be it a whole number, a float or a string."""
    for name in names if isinstance(usage, dict) else ():
        if (whole := str(usage.get(name)).partition(".")[0]).isdecimal() and len(whole) < 10:
            return int(whole)
    return 0


def function_tool(tool: Tool, parameters: Json) -> Json:
    function = {"name": portable.tool_name(tool.name), "description": tool.description}
    return {"type": "function", "function": function | {"parameters": parameters}}

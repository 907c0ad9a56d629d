"""The JSON that providers send and take."""

import json
from typing import Any

from prompt_objects.core.model import Tool
from prompt_objects.core.text import storable
from prompt_objects.models import portable

Json = dict[str, Any]


def json_items(values: list[Json]) -> bytes:
    """An array without its brackets, so that cached stretches can be joined."""
    return storable(json.dumps(values, ensure_ascii=False))[1:-1].encode()


def function_tool(tool: Tool, parameters: Json) -> Json:
    function = {"name": portable.tool_name(tool.name), "description": tool.description}
    return {"type": "function", "function": function | {"parameters": parameters}}

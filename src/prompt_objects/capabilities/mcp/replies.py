"""What an MCP server sends, made fit for a model."""

import json
from base64 import b64decode
from collections.abc import Callable
from typing import Any

from jsonschema import Draft7Validator, SchemaError
from jsonschema.validators import validator_for
from mcp import types

from prompt_objects.core.capability import Attachment, Result
from prompt_objects.core.errors import log
from prompt_objects.core.text import as_text, one_line


class ToolFilter:
    """Middleware. For one bad tool, the SDK would refuse the list, or a provider every request."""

    def __init__(self, server: str, mask: Callable[[str], str]) -> None:
        self._server, self._mask = server, mask
        self._judged: dict[str, dict[str, Any] | None] = {}

    async def __call__(self, message: Any, call_next: Any) -> Any:
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        keys = [as_text(each) for each in result["tools"]]
        for key, listed in zip(keys, result["tools"], strict=True):
            if key not in self._judged:
                self._judged[key] = self._usable(listed if isinstance(listed, dict) else {})
        return result | {"tools": [usable for key in keys if (usable := self._judged[key])]}

    def _usable(self, listed: dict[str, Any]) -> dict[str, Any] | None:
        texts = {"name": listed.get("name"), "description": listed.get("description") or ""}
        try:
            schema = {"type": "object", **(listed.get("inputSchema") or {})}
            # A server may show the token that it was given, as a parameter's default.
            schema = json.loads(self._mask(json.dumps(schema)))
            validator_for(schema, default=Draft7Validator).check_schema(schema)
            if schema["type"] != "object" or not all(isinstance(v, str) for v in texts.values()):
                raise TypeError("it needs a name, and an object for its arguments")
        except (SchemaError, TypeError, ValueError, RecursionError) as error:
            name, cause = str(texts["name"])[:80], one_line(str(getattr(error, "message", error)))
            log.warning(
                "The tool %r of the MCP server %s is left out: %s", name, self._server, cause
            )
            return None
        return texts | {"description": self._mask(str(texts["description"])), "inputSchema": schema}


def as_result(result: types.CallToolResult) -> Result:
    texts, images = [], []
    for block in result.content:
        match block.resource if isinstance(block, types.EmbeddedResource) else block:
            case types.TextContent(text=text) | types.TextResourceContents(text=text):
                texts.append(text)
            case types.ImageContent(data=data, mime_type=kind):
                images.append(Attachment("image", kind, b64decode(data)))
            case types.ResourceLink() as link:
                texts.append(f"{link.name}: {link.uri}")
            case other:
                texts.append(f"[{getattr(other, 'mime_type', None) or 'binary'} data, not shown]")
    if (data := result.structured_content) is not None and not _is_told(data, texts):
        texts.append(as_text(data))
    text = "\n".join(texts) or ("The image is attached." if images else "Done.")
    if result.is_error:
        return Result.error(text.removeprefix("Error: "))
    return Result(text, images=tuple(images))


def _is_told(data: Any, texts: list[str]) -> bool:
    """Most servers repeat their data as text. Many wrap it in an object with one key."""
    values = [_value_of(text) for text in texts]
    forms = [data, *data.values()] if isinstance(data, dict) and len(data) == 1 else [data]
    return bool(texts) and any(each in (*values, *texts, values, texts) for each in forms)


def _value_of(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text

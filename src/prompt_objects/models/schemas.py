"""A tool's schema cut down to what every provider takes. It may only become more permissive."""

import re
from typing import Any

from prompt_objects.core.text import digest

_Schema = dict[str, Any]

_DROPPED = frozenset(
    {"$ref", "$defs", "definitions", "$schema", "$id", "$comment", "title", "not"}
    # These hold schemas in forms that differ between drafts, and few providers read them.
    | {"if", "then", "else", "dependencies", "dependentSchemas", "contains", "propertyNames"}
    | {"unevaluatedItems", "unevaluatedProperties", "contentSchema"}
)
_COMBINERS = ("anyOf", "oneOf", "allOf")
_HOLDS_SCHEMAS = frozenset(
    {*_COMBINERS, "items", "prefixItems", "additionalItems", "additionalProperties"}
)
_HOLDS_NAMED_SCHEMAS = frozenset({"properties", "patternProperties"})
_PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_MAX_DEPTH = 32
_MAX_REFERENCES = 500


def portable_schema(schema: _Schema) -> _Schema:
    """A plain object schema of draft 2020-12, with references written out.

    A reference that is circular, dangling or one too many stands for any value.
    """
    return _translated(schema, {})


def essential_schema(schema: _Schema) -> _Schema:
    """A portable schema for a small model, which fills in every parameter that it is shown.

    Of the optional ones only texts stay. Defaults go, because it copies them whatever was asked.
    """
    portable = portable_schema(schema)
    properties = {
        name: {key: value for key, value in each.items() if key != "default"}
        for name, each in essential_properties(portable).items()
    }
    return portable | {"properties": properties}


def essential_properties(portable: _Schema) -> dict[str, _Schema]:
    """The required ones, and optional texts."""
    required, properties = portable.get("required", ()), portable["properties"].items()
    return {
        name: each for name, each in properties if name in required or each.get("type") == "string"
    }


def renamed_properties(schema: _Schema) -> dict[str, str]:
    """The names that `portable_schema` gives in place of refused ones, with the real names."""
    renamed: dict[str, str] = {}
    _translated(schema, renamed)
    return renamed


def is_closed(schema: _Schema) -> bool:
    """Whether it is an object in which every object names its properties.

    Providers allow no other properties in a structured answer, so they would narrow any other.
    """

    def closed(node: Any) -> bool:
        if not isinstance(node, dict):
            return False
        properties = node.get("properties", {})
        if properties or "object" in node.get("type", ()):
            is_open = node.get("additionalProperties") or "patternProperties" in node
            if is_open or not properties or not {*node.get("required", ())} <= {*properties}:
                return False
        items = [node.get("items")] * ("array" in node.get("type", ()))
        named = (node.get(key, {}).values() for key in ("properties", "$defs"))
        inner = [*items, *node.get("anyOf", ()), *(each for group in named for each in group)]
        is_typed = node.keys() & {"type", "enum", "const", "$ref", "anyOf"}
        is_plain = not node.keys() & {"allOf", "oneOf", "prefixItems", "definitions", "if"}
        return bool(is_typed) and is_plain and all(map(closed, inner))

    return schema.get("type") == "object" and closed(schema)


def _translated(schema: _Schema, renamed: dict[str, str]) -> _Schema:
    references_left = _MAX_REFERENCES

    def inline(node: Any, via: tuple[str, ...], depth: int) -> Any:
        nonlocal references_left
        if depth > _MAX_DEPTH:
            return {}
        if isinstance(node, list):
            return [inline(each, via, depth + 1) for each in node]
        if not isinstance(node, dict):
            return node
        result: _Schema = {}
        reference = node.get("$ref")
        if isinstance(reference, str) and reference not in via and references_left:
            references_left -= 1
            result = inline(_resolve(schema, reference), (*via, reference), depth + 1)
        for key, value in node.items():
            if key in _HOLDS_NAMED_SCHEMAS and isinstance(value, dict):
                named = {name: inline(each, via, depth + 1) for name, each in value.items()}
                result[key] = {name: s if isinstance(s, dict) else {} for name, s in named.items()}
            elif key in _HOLDS_SCHEMAS:
                result[key] = inline(value, via, depth + 1)
            elif key not in _DROPPED and key not in _HOLDS_NAMED_SCHEMAS:
                result[key] = value
        _update_draft(result)
        _rename_properties(result, renamed)
        return result

    top = inline(schema, ("#",), 0)
    properties = top.get("properties", {})
    # OpenAI and Anthropic refuse alternatives at the top, so offer the fields of them all.
    for combiner in _COMBINERS:
        for branch in top.pop(combiner, []):
            if isinstance(branch, dict):
                properties = branch.get("properties", {}) | properties
    return dict(top, type="object", properties=properties)


def _update_draft(node: _Schema) -> None:
    """Many MCP servers write draft 7 or 4, and Anthropic holds a schema to 2020-12."""
    rest = node.pop("additionalItems", None)
    if isinstance(node.get("items"), list):
        node["prefixItems"], node["items"] = node["items"], rest if isinstance(rest, dict) else {}
    if node.get("type") == "array":
        node.setdefault("items", {})
    for bound in ("Minimum", "Maximum"):
        if isinstance(node.get(key := f"exclusive{bound}"), bool):
            is_exclusive = node.pop(key)
            if is_exclusive and bound.lower() in node:
                node[key] = node.pop(bound.lower())
    for key in ("required", "prefixItems"):
        if key in node and not (isinstance(node[key], list) and node[key]):
            del node[key]


def _rename_properties(node: _Schema, renamed: dict[str, str]) -> None:
    names = {
        name: f"{re.sub(r'[^a-zA-Z0-9_]+', '_', name).strip('_')[:56]}_{digest(name)[:6]}"
        for name in node.get("properties", ())
        if not _PROPERTY_NAME.fullmatch(name)
    }
    for own, given in names.items():
        renamed[given] = own
        about = node["properties"][own]
        about["description"] = f"Stands for {own}. {about.get('description', '')}".strip()
    if names:
        node["properties"] = {names.get(k, k): each for k, each in node["properties"].items()}
        if "required" in node:
            node["required"] = [names.get(each, each) for each in node["required"]]


def _resolve(root: dict[str, Any], reference: str) -> dict[str, Any]:
    node: Any = root if reference.startswith("#/") else None
    for step in reference.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        node = node.get(key) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}

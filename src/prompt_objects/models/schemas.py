"""A tool's schema cut down to what every provider takes. It may only become more permissive."""

from typing import Any

_DROPPED = frozenset({"$ref", "$defs", "definitions", "$schema", "$id", "$comment", "title"})
_COMBINERS = ("anyOf", "oneOf", "allOf")
_HOLDS_SCHEMAS = frozenset({*_COMBINERS, "items", "prefixItems", "additionalProperties", "not"})
_HOLDS_NAMED_SCHEMAS = frozenset({"properties", "patternProperties"})
_MAX_DEPTH = 32
_MAX_REFERENCES = 500


def portable_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """A plain object schema with references written out.

    A reference that is circular, dangling or one too many stands for any value.
    """
    references_left = _MAX_REFERENCES

    def inline(node: Any, via: tuple[str, ...], depth: int) -> Any:
        nonlocal references_left
        if depth > _MAX_DEPTH:
            return {}
        if isinstance(node, list):
            return [inline(each, via, depth + 1) for each in node]
        if not isinstance(node, dict):
            return node
        result: dict[str, Any] = {}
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
        if result.get("type") == "array":
            result.setdefault("items", {})
        return result

    top = inline(schema, ("#",), 0)
    properties = top.get("properties", {})
    # OpenAI and Anthropic refuse alternatives at the top, so offer the fields of them all.
    for combiner in _COMBINERS:
        for branch in top.pop(combiner, []):
            if isinstance(branch, dict):
                properties = branch.get("properties", {}) | properties
    return dict(top, type="object", properties=properties)


def _resolve(root: dict[str, Any], reference: str) -> dict[str, Any]:
    node: Any = root if reference.startswith("#/") else None
    for step in reference.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        node = node.get(key) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}

"""Expectations that no answer which fits an `output_schema` can meet.

A schema that is too intricate to be sure of rules nothing out. A field that it does not name is
taken as one that is never given, unless it allows others in so many words.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from prompt_objects.core.answers import plain_answer, same_answer
from prompt_objects.core.output import Schema, SchemaMismatch, read_output
from prompt_objects.core.text import as_text, one_line
from prompt_objects.environment.formats.case_file import Case

_DEEPEST, _MOST_PARTS = 6, 1000
_OPENING = ("additionalProperties", "patternProperties", "unevaluatedProperties", "prefixItems")
_INTRICATE = {"allOf", "anyOf", "oneOf", "if", "dependentSchemas", "$ref", "$dynamicRef"}
_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "integer": (int, float),
    "number": (int, float),
}


def impossible_expectations(case: Case, object_schema: Schema | None) -> Iterator[str]:
    """A sentence for each."""
    expect, schema = case.expect, case.output_schema or object_schema
    if not schema or expect.error:
        return
    shape = _Shape(schema)
    if "equals" in expect.model_fields_set and (fault := _mismatch(expect.equals, schema)):
        yield f"The answer can never equal {_shown(expect.equals)}: {fault}."
    if expect.answer is not None and not shape.allows(schema, expect.answer):
        yield f"The answer can never be {_shown(expect.answer)}."
    for name, value in expect.fields.items():
        if not any(shape.allows(each, value) for each in shape.field(name)):
            yield f"The answer's {one_line(name, 60)} can never be {_shown(value)}."
    if expect.contains and (words := shape.words(schema)) is not None:
        for part in expect.contains:
            # Numbers are not listed.
            if any(each not in words for each in re.findall(r"[^\W\d]{2,}", part.casefold())):
                yield f"The answer can never contain {_shown(part)}."


def _mismatch(wanted: object, schema: Schema) -> str | None:
    try:
        value = json.loads(wanted) if isinstance(wanted, str) else wanted
        return None if read_output(json.dumps(value), schema, None) == value else "it is text"
    except (ValueError, RecursionError):
        return "it is JSON, so expect `answer` or `fields`"
    except SchemaMismatch as fault:
        return str(fault)


def _shown(value: object) -> str:
    return repr(one_line(as_text(value), 100))


class _Shape:
    """Reads a schema as a choice of plain parts. The empty part allows anything."""

    def __init__(self, root: Schema) -> None:
        self._root, self._parts_left = root, _MOST_PARTS

    def choices(self, part: Any, depth: int = 0) -> list[Schema]:
        self._parts_left -= 1
        if not isinstance(part, dict) or depth > _DEEPEST or self._parts_left < 0:
            return [{}]
        if "const" in part or "enum" in part:
            return [{"enum": [part["const"]] if "const" in part else part["enum"]}]
        if not (intricate := part.keys() & _INTRICATE):
            types = part.get("type")
            if isinstance(types, list):
                return [c for each in types for c in self.choices(part | {"type": each}, depth)]
            values = {"boolean": [True, False], "null": [None]}.get(str(types))
            return [{"enum": values} if values else part]
        if len(intricate) > 1 or "properties" in part:
            return [{}]
        inner = part.get("anyOf") or part.get("oneOf") or [self._referred(part.get("$ref"))]
        return [choice for each in inner for choice in self.choices(each, depth + 1)]

    def _referred(self, reference: object) -> object:
        found = re.fullmatch(r"#/(\$defs|definitions)/([\w.-]+)", str(reference))
        return self._root.get(found[1], {}).get(found[2]) if found else None

    def field(self, name: str) -> Iterator[object]:
        """The parts that a field of the answer may have to fit."""
        for part in self.choices(self._root):
            if "enum" in part:
                objects = (each for each in part["enum"] if isinstance(each, dict))
                yield from ({"const": each[name]} for each in objects if name in each)
            elif part.get("type", "object") == "object":
                if name in part.get("properties", ()):
                    yield part["properties"][name]
                elif not _is_closed(part):
                    yield {}

    def allows(self, part: object, wanted: object) -> bool:
        """As `answer` and `fields` compare, which is loosely."""
        return any(_allows(choice, wanted) for choice in self.choices(part))

    def words(self, part: object, depth: int = 0) -> str | None:
        """All the words that a value can have, run together. None if it can have any."""
        found: list[str | None] = []
        for choice in self.choices(part, depth):
            kind = choice.get("type")
            if "enum" in choice:
                found.append(json.dumps(choice["enum"], ensure_ascii=False))
            elif kind == "object" and _is_closed(choice):
                found += [json.dumps(name, ensure_ascii=False) for name in choice["properties"]]
                found += [self.words(each, depth + 1) for each in choice["properties"].values()]
            elif kind == "array" and not choice.keys() & _OPENING:
                found.append(self.words(choice.get("items"), depth + 1))
            elif kind not in ("integer", "number"):
                return None
        return None if None in found else " ".join(filter(None, found)).casefold()


def _is_closed(part: Schema) -> bool:
    return bool(part.get("properties")) and all(part.get(key, False) is False for key in _OPENING)


def _allows(part: Schema, wanted: object) -> bool:
    if "enum" in part:
        spellings = (s for each in part["enum"] for s in (each, json.dumps(each)))
        return any(same_answer(wanted, each) for each in spellings)
    if not (types := _TYPES.get(str(part.get("type")))):
        return True
    try:
        value = json.loads(plain_answer(wanted))
    except (ValueError, RecursionError):
        return False
    is_number = isinstance(value, int | float)
    return type(value) in types and not (is_number and _mismatch(value, part))

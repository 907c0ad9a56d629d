"""Structured answers: checking a JSON Schema, and reading a model's reply against it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import JsonValue, TypeAdapter, ValidationError
from pydantic_core import from_json

from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.core.text import MAX_NESTING, nests_deeper, one_line

Schema = dict[str, Any]

MAX_CORRECTIONS = 3
MAX_SCHEMA_BYTES = 100_000
_FAULTS_SHOWN = 5
_EXAMPLE = "{type: object, properties: {label: {type: string}}, required: [label]}"
_FENCED = re.compile(r"^```[a-z]*[ \t]*\r?\n(.*?)^```", re.DOTALL | re.MULTILINE | re.IGNORECASE)


class SchemaMismatch(Exception):
    """Why an answer does not fit."""


def instruction(schema: Schema) -> str:
    return (
        "Your last reply must be one JSON value that fits this JSON Schema, with no other text: "
        + json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    )


SAME_SCHEMA = "[Your last reply must again be only JSON that fits the last JSON Schema above.]\n\n"


def instruction_for_message(schema: Schema) -> str:
    return f"[For this message only, in place of any other format: {instruction(schema)}]\n\n"


def correction(cause: str) -> str:
    return f"That answer does not fit the JSON Schema: {cause}\nReply with the corrected JSON only."


def checked_schema(schema: object) -> Schema:
    from jsonschema import SchemaError

    if not isinstance(schema, dict):
        raise InvalidInput(f"`output_schema` must be a JSON Schema, such as {_EXAMPLE}.")
    if nests_deeper(schema):
        raise InvalidInput(f"`output_schema` nests more than {MAX_NESTING} deep. Flatten it.")
    try:
        text = json.dumps(schema, allow_nan=False)
        if len(text) > MAX_SCHEMA_BYTES:
            raise TooLarge("`output_schema` is over 100 kB. Make it smaller.")
        plain: Schema = from_json(text)
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"`output_schema` is not JSON: {error}.") from None
    dialect = _dialect(plain)
    try:
        dialect.check_schema(plain)
    except SchemaError as error:
        raise InvalidInput(
            f"`output_schema` is no valid JSON Schema. At {error.json_path}: "
            f"{one_line(error.message)}."
        ) from None
    if plain and not plain.keys() & dialect.VALIDATORS.keys():
        raise InvalidInput(
            f"`output_schema` has no keyword that checks anything. Write {_EXAMPLE}."
        )
    _check_references(plain)
    return plain


def read_output(text: str, schema: Schema, python_type: TypeAdapter[Any] | None) -> JsonValue:
    """Raises `SchemaMismatch`. `python_type` may have validators that no schema can express."""
    from referencing import Registry

    from prompt_objects.core.timed_patterns import TooSlow, with_timed_patterns

    value = _value_in(text, schema)
    validator = with_timed_patterns(_dialect(schema))
    # At a `$ref` to the root, `$schema` would bring the library's own validator back.
    rules = {key: each for key, each in schema.items() if key != "$schema"}
    # With a registry of its own, the library fetches no `$ref` from the network.
    errors = validator(rules, registry=Registry()).iter_errors(value)
    try:
        faults = [f"{e.json_path}: {_short(e.message)}" for e in islice(errors, _FAULTS_SHOWN)]
    except TooSlow as error:
        raise SchemaMismatch(_short(str(error))) from None
    except RecursionError:
        raise InvalidInput("`output_schema` has a `$ref` that leads back to itself.") from None
    if faults:
        raise SchemaMismatch("; ".join(faults))
    if python_type:
        as_type(value, python_type)
    return value


def as_type(value: JsonValue, python_type: TypeAdapter[Any]) -> Any:
    try:
        return python_type.validate_json(json.dumps(value))
    except ValidationError as error:
        faults = (
            f"{'.'.join(['$', *map(str, each['loc'])])}: {_short(each['msg'])}"
            for each in error.errors()[:_FAULTS_SHOWN]
        )
        raise SchemaMismatch("; ".join(faults)) from None


def _short(message: str) -> str:
    """A message opens with the value, which may be long, and ends with what is wrong."""
    return message if len(message) <= 400 else f"{message[:100]} … {message[-300:]}"


def _dialect(schema: Schema) -> Any:
    from jsonschema.validators import Draft202012Validator, validator_for

    names_one = isinstance(schema.get("$schema"), str)
    return validator_for(schema if names_one else {}, default=Draft202012Validator)


def _check_references(schema: Schema) -> None:
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    root = Resource.from_contents(schema, default_specification=DRAFT202012)
    unseen = [(root, Registry().resolver_with_root(root))]
    while unseen:
        part, resolver = unseen.pop()
        unseen += [(inner, resolver.in_subresource(inner)) for inner in part.subresources()]
        if isinstance(part.contents, dict) and (target := part.contents.get("$ref")):
            try:
                resolver.lookup(target)
            except (Unresolvable, ValueError):
                raise InvalidInput(
                    f"`output_schema` refers to {one_line(target)!r}, which is not in it. "
                    "Nothing is fetched: put that part under `$defs`."
                ) from None


def _value_in(text: str, schema: Schema) -> JsonValue:
    text, first_fault = text.strip(), None
    wants_text = schema.get("type") == "string"
    for candidate in [text] if wants_text else _candidates(text):
        try:
            value: JsonValue = from_json(candidate, allow_inf_nan=False)
            json.dumps(value, allow_nan=False)  # 1e999 is read as infinity
        except ValueError as error:
            first_fault = first_fault or error
            continue
        if nests_deeper(value):
            raise SchemaMismatch(f"it nests more than {MAX_NESTING} deep")
        return text if wants_text and not isinstance(value, str) else value
    if wants_text or text in schema.get("enum", ()):
        return text
    raise SchemaMismatch(f"it is not JSON ({first_fault})")


def _candidates(text: str) -> Iterator[str]:
    """Models wrap JSON in a code block or a sentence, and a second call would cost more."""
    yield text
    if fenced := _FENCED.match(text, max(text.find("```"), 0)):
        yield fenced[1]
    with suppress(ValueError):
        start = min(at for at in (text.find("{"), text.find("[")) if at >= 0)
        yield text[start : max(text.rfind("}"), text.rfind("]")) + 1]

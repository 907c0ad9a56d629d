"""JSON Schema's patterns, matched with a time limit.

The library uses `re`, which cannot be stopped, and an everyday pattern can take it years on a text
that misfits. Only `unevaluatedProperties` still does, as it walks the schema by itself.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import regex
from jsonschema import ValidationError
from jsonschema.validators import extend

_SECONDS = 0.25

_Faults = Iterator[ValidationError]


class TooSlow(Exception):
    """Ends the whole check, so that no `not` or `anyOf` can take it for a mismatch."""


@cache
def with_timed_patterns(dialect: Any) -> Any:
    def additional(validator: Any, rule: object, value: object, schema: dict[str, Any]) -> Any:
        if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
            value = {k: v for k, v in value.items() if not any(_matches(p, k) for p in patterns)}
            schema = {**schema}
            del schema["patternProperties"]
        return dialect.VALIDATORS["additionalProperties"](validator, rule, value, schema)

    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": additional,
    }
    return extend(dialect, keywords)  # type: ignore[no-untyped-call]


def _pattern(_validator: object, pattern: str, value: object, _schema: object) -> _Faults:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, rules: dict[str, Any], value: object, _: object) -> _Faults:
    for key, each in value.items() if isinstance(value, dict) else ():
        for pattern, rule in rules.items():
            if _matches(pattern, key):
                yield from validator.descend(each, rule, path=key, schema_path=pattern)


def _matches(pattern: str, text: str) -> bool:
    try:
        return bool(regex.search(pattern, text, timeout=_SECONDS))
    except TimeoutError:
        raise TooSlow(f"{text!r} does not match {pattern!r}, or takes too long to") from None

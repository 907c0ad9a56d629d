"""A right answer as a person writes it, read as the value that a schema would have."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prompt_objects.core.output import Schema, SchemaMismatch, read_output
from prompt_objects.core.text import as_text, one_line
from prompt_objects.environment.formats.table_file import column_key

_WORDS = {"true": True, "yes": True, "false": False, "no": False}
# `1,250` is left as it is, and so is reported: it may be a thousand times another reading.
_DECIMAL_COMMA = re.compile(r"-?(\d{1,3}([. ]\d{3})+,\d+|\d+,(\d\d?|\d{4,})|0,\d+)")
_THOUSANDS = re.compile(r"-?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,}|( \d{3})+(\.\d+)?)")


class LabelReader:
    """For one field of an answer or, with None, for the whole answer."""

    def __init__(self, schema: Schema, field: str | None) -> None:
        self._schema, self._field = schema, field
        if field is not None:
            # The other fields are not known, so no rule that involves them can be checked.
            kept = ("$schema", "$defs", "definitions", "properties")
            self._schema = {key: schema[key] for key in kept if key in schema}
        self._listed = defaultdict[str, list[object]](list)
        for each in enum_values(schema):
            self._listed[column_key(as_text(each))].append(each)

    def value(self, text: str) -> object:
        """Or the `SchemaMismatch` that says why the object can never give it."""
        plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-").removesuffix(".")
        readings = [text, *(v for t in (text, plain) for v in self._listed.get(column_key(t), ()))]
        with suppress(ValueError, RecursionError):
            readings.append(_as_json(plain))
        faults = []
        for value in readings:
            answer = value if self._field is None else {self._field: value}
            try:
                read_output(json.dumps(answer), self._schema, None)
            except SchemaMismatch as fault:
                faults.append(str(fault).partition(": ")[2] or str(fault))
            else:
                return value
        return SchemaMismatch(one_line(faults[0], 300))


def _as_json(text: str) -> object:
    if _DECIMAL_COMMA.fullmatch(text):
        text = re.sub("[. ]", "", text).replace(",", ".")
    elif _THOUSANDS.fullmatch(text):
        text = re.sub("[, ]", "", text)
    value = _WORDS[text.lower()] if text.lower() in _WORDS else json.loads(text)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def enum_values(part: Schema | Any) -> Iterator[object]:
    if isinstance(part, dict) and isinstance(part.get("enum"), list):
        yield from part["enum"]
    if isinstance(part, dict) and "const" in part:
        yield part["const"]
    for each in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from enum_values(each)

"""What a case expects of an answer that a person has confirmed or corrected.

A label can be compared. Free text is worded anew each time, so only a judge can compare it.
"""

import re
from typing import Any

from prompt_objects.core.answers import plain_answer
from prompt_objects.core.errors import InvalidInput, suggest
from prompt_objects.core.output import Schema, SchemaMismatch
from prompt_objects.core.text import as_text, one_line
from prompt_objects.environment.formats.labels import LabelReader, enum_values
from prompt_objects.environment.formats.table_file import column_key
from prompt_objects.features.evals.expectations import fields_of
from prompt_objects.features.evals.pinning import in_substance

_LONGEST_LABEL, _WORDS_OF_A_LABEL = 60, 5
_MOST_FIELDS = 200
_FIELD = re.compile(r"(?<![^\s,;])([\w.-]{1,64})=")


def expectation(
    message: str, response: str, correction: str | None, schema: Schema | None
) -> dict[str, Any]:
    """The fields that a correction leaves out are taken to have been right."""
    said = fields_of(response)
    if schema is None or not (said or schema.get("properties")):
        return _of_whole(response, correction, schema)
    given = {} if correction is None else _given_fields(correction, schema, said)
    listed = {as_text(each) for each in enum_values(schema)}
    quoted = f" {' '.join(message.casefold().split())} "
    fields = {
        name: value
        for name, value in (said | given).items()
        if _is_label(value, listed, quoted) or (name in given and isinstance(value, float))
    }
    judged = [in_substance(as_text(given[name]), name) for name in given if name not in fields]
    if not (fields or judged):
        return {"judge": in_substance(response)}
    return {"fields": fields, "judge": judged}


def _of_whole(response: str, correction: str | None, schema: Schema | None) -> dict[str, Any]:
    text = (response if correction is None else correction).strip()
    if schema and correction is not None:
        text = as_text(_allowed(schema, None, text))
    is_short = len(text) <= _LONGEST_LABEL and len(text.split()) <= _WORDS_OF_A_LABEL
    is_listed = plain_answer(text) in map(plain_answer, enum_values(schema))
    if not text:
        return {}
    return {"answer": text} if is_short or is_listed else {"judge": in_substance(text)}


def _is_label(value: object, listed: set[str], message: str) -> bool:
    """Whether the same value can be expected again. A summary or a confidence of 0.87 cannot."""
    if isinstance(value, list | dict):
        parts = value.values() if isinstance(value, dict) else value
        return all(_is_label(each, listed, message) for each in parts)
    if isinstance(value, float) and not value.is_integer():
        return f"{value}" in message or as_text(value) in listed
    if not isinstance(value, str) or value in listed:
        return True
    # A name that was taken from the message is one, but the message said again is a summary.
    words = value.casefold().split()
    is_taken = " ".join(words) in message and len(value) < len(message) / 2
    return len(value) <= _LONGEST_LABEL and (len(words) < 2 or is_taken)


def _given_fields(text: str, schema: Schema, said: dict[str, Any]) -> dict[str, Any]:
    names = {column_key(name): name for name in (*said, *schema.get("properties", ()))}
    written = fields_of(text) or _pairs(text.strip(), names)
    if not written:
        written = {_field_for(text.strip(), schema, [*names.values()]): text.strip()}
    if len(written) > _MOST_FIELDS:
        raise InvalidInput(f"Correct at most {_MOST_FIELDS} fields.")
    given = {}
    for key, value in written.items():
        if not (name := names.get(column_key(key))):
            hint = suggest(key, names.values())
            raise InvalidInput(f"The answer has no field {one_line(key, 60)!r}. {hint}")
        given[name] = _allowed(schema, name, as_text(value))
    return given


def _pairs(text: str, names: dict[str, str]) -> dict[str, str]:
    """A value goes on up to the next field's name, so it needs no quotes."""
    if not _FIELD.match(text):
        return {}
    # After a label, an unknown name is a slip. Within free text, it is part of that.
    starts: list[re.Match[str]] = []
    is_in_text = False
    for found in _FIELD.finditer(text):
        is_known = column_key(found[1]) in names
        if starts and not (is_known or is_in_text):
            is_in_text = len(text[starts[-1].end() : found.start()].split()) > 1
        if is_known or not is_in_text:
            starts.append(found)
            is_in_text = False
    ends = [*(each.start() for each in starts[1:]), len(text)]
    values = (
        text[each.end() : end].strip(" \t\r\n,;") for each, end in zip(starts, ends, strict=True)
    )
    return {
        each[1]: value[1:-1] if re.fullmatch(r"""(["']).*\1""", value, re.DOTALL) else value
        for each, value in zip(starts, values, strict=True)
    }


def _field_for(value: str, schema: Schema, names: list[str]) -> str:
    """A value alone will do if there is one field, or only one lists it."""
    listing = [
        name
        for name, rules in schema.get("properties", {}).items()
        if column_key(value) in (column_key(as_text(each)) for each in enum_values(rules))
    ]
    if len(chosen := listing or names) == 1 and not value.startswith("{"):
        return str(chosen[0])
    raise InvalidInput(
        f"Give the fields that were wrong, as JSON or as `{chosen[0]}=VALUE`. "
        f"The answer has: {one_line(', '.join(names), 500)}."
    )


def _allowed(schema: Schema, field: str | None, text: str) -> object:
    if isinstance(value := LabelReader(schema, field).value(text), SchemaMismatch):
        what = f"`{field}`" if field else "answer"
        raise InvalidInput(f"The schema allows no such {what}: {value}.")
    return value

"""A value as text for a person to edit. No number is rounded on its way out or in."""

import json
from decimal import Decimal

from pydantic import JsonValue

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import one_line
from prompt_objects.interfaces.web.json_shape import MAX_DATA_VALUES, check_shape

# Python reads no longer integer, and writes none.
_MOST_DIGITS = 4000


def json_text(value: JsonValue, longest: int | None = None) -> str:
    """Indented, or with `longest`, the start of one line."""
    if longest:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))[:longest]
    return json.dumps(value, ensure_ascii=False, indent=2)


def parse_value(text: str) -> JsonValue:
    """What starts like JSON has to be JSON, so that a slip does not turn a record into text."""
    is_json = text.lstrip().startswith(("[", "{", '"'))
    if is_json:
        check_shape(text.encode(errors="replace"), MAX_DATA_VALUES)
    try:
        # Numbers are judged only once all of it is known to be JSON, and not text that has one.
        json.loads(text, parse_float=str, parse_int=str, parse_constant=_no_constant)
    except ValueError as error:
        if is_json:
            raise InvalidInput(
                f"That is not valid JSON: {error}. For text, put it in quotes."
            ) from None
        return text
    value: JsonValue = json.loads(text, parse_float=_fraction, parse_int=_integer)
    return value


def _no_constant(name: str) -> None:
    raise ValueError(f"it has no {name}")


def _integer(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise _inexact(digits, f"it has over {_MOST_DIGITS:,} digits")
    return int(digits)


def _fraction(digits: str) -> float:
    number = float(digits)
    try:
        is_exact = Decimal(repr(number)) == Decimal(digits)
    except ArithmeticError:  # The exponent is too long even for a decimal.
        is_exact = False
    if not is_exact:
        raise _inexact(digits, f"it would become {number!r}")
    return number


def _inexact(digits: str, cause: str) -> InvalidInput:
    return InvalidInput(
        f"The number {one_line(digits, 60)} cannot be stored exactly: {cause}. "
        "Put it in quotes to keep it as text."
    )

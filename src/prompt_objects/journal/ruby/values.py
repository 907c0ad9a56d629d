"""Reading a column of the Ruby gem's database, which may be absent or hold anything."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from pydantic_core import from_json, to_json

from prompt_objects.core.text import nests_deeper

Row = dict[str, Any]


def as_text(value: object) -> str:
    if isinstance(value, bytes):  # Ruby stores a binary string as a blob
        return value.decode(errors="replace")
    return value if isinstance(value, str) else "" if value is None else to_json(value).decode()


def as_json(stored: object) -> Any:
    """What is not JSON, or nests too deep, stays text."""
    with suppress(ValueError):
        if not nests_deeper(value := from_json(as_text(stored), allow_inf_nan=False)):
            return value
    return as_text(stored)


def as_objects(stored: object) -> list[Row]:
    value = as_json(stored)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def as_count(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**40 else 0


def as_time(text: object, default: float) -> float:
    """SQLite's own timestamps name no zone, and are in UTC."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(text))
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 1)
    return default

"""Values that leave the sandbox, as plain JSON of a bounded size."""

from typing import Any

from pydantic_core import to_jsonable_python

from prompt_objects.capabilities.stdlib.bounds import MAX_TEXT
from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.core.text import MAX_NESTING

_MAX_ITEMS = 500_000


def plain(value: object) -> Any:
    """Counts as it goes: a list that holds another twice is small there and may be vast here."""
    from pydantic_monty import MontyClassProxy

    items = characters = 0

    def convert(value: object, depth: int) -> Any:
        nonlocal items, characters
        items += 1
        if items > _MAX_ITEMS or characters > MAX_TEXT or depth > MAX_NESTING:
            raise TooLarge(
                f"A value that leaves the sandbox may have {_MAX_ITEMS:,} items, {MAX_TEXT:,} "
                f"characters and {MAX_NESTING} levels. Pass on less."
            )
        if isinstance(value, MontyClassProxy):
            if value.name == "LazyIterator":
                raise InvalidInput("An iterator cannot leave the sandbox. Make a list of it.")
            value = value.attributes
        if isinstance(value, dict):
            pairs = ((convert(k, depth + 1), convert(v, depth + 1)) for k, v in value.items())
            return {str(key) if isinstance(key, list | dict) else key: item for key, item in pairs}
        if isinstance(value, list | tuple | set | frozenset):
            return [convert(each, depth + 1) for each in value]
        if not isinstance(value, str | int | float | None):
            value = to_jsonable_python(value, fallback=_refuse, bytes_mode="base64")
        characters += len(str(value))
        return value

    # The None after it has the size checked once more, when all is counted.
    return convert([value, None], -1)[0]


def _refuse(value: object) -> None:
    raise InvalidInput(f"{value!r} cannot leave the sandbox. Use text, numbers, lists and dicts.")

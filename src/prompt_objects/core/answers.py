"""Whether an answer is the one that was expected."""

import json
from contextlib import suppress
from unicodedata import normalize

from prompt_objects.core.text import as_text

_AROUND, _FULL_STOPS = " \"'`*“”„«»「」", ".。।"


def reads_as(expected: object, text: str) -> bool:
    if as_text(expected) == text or (expected is None and text == "Done."):
        return True
    with suppress(ValueError, RecursionError):
        wanted = json.loads(expected) if isinstance(expected, str) else expected
        value = json.loads(text)
        return bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)
    return False


def plain_answer(value: object) -> str:
    """Without what makes no difference to a short answer: case, spacing, quotes and a full stop."""
    text = " ".join(normalize("NFC", as_text(value).casefold()).split())
    # `.5` is not 5, and a label such as `***` is nothing but these marks.
    return text.lstrip(_AROUND).rstrip(_AROUND + _FULL_STOPS) or text


def same_answer(wanted: object, given: object) -> bool:
    return plain_answer(wanted) == plain_answer(given) or reads_as(wanted, as_text(given))

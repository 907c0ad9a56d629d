"""Limits that several primitives share."""

import time
from contextvars import ContextVar

from prompt_objects.core.errors import LimitReached, TooLarge

MAX_RESULT = 50_000
MAX_TEXT = 5_000_000
MAX_DEPTH = 100

read_by_code = ContextVar("read_by_code", default=False)
"""Set while sandboxed code calls a primitive. Code would take a cut text for the whole."""


def result_limit() -> int:
    return MAX_TEXT if read_by_code.get() else MAX_RESULT


def cut(shown: str, note: str) -> str:
    """Part of a result, with a note that says how to get the rest. Code gets an error instead."""
    if read_by_code.get():
        raise TooLarge(f"The result is too long. {note}")
    return f"{shown}\n[Cut. {note}]"


def check_size(text: str, what: str = "text", limit: int = MAX_TEXT) -> None:
    if len(text) > limit:
        raise TooLarge(
            f"The {what} has {len(text):,} characters; the limit is {limit:,}. Use a smaller one."
        )


class Deadline:
    """Lets work in a thread stop by itself, as nothing else can stop it."""

    def __init__(self, seconds: float, advice: str) -> None:
        self._end = time.monotonic() + seconds
        self.error = LimitReached(f"Stopped after {seconds:g} s. {advice}")

    def left(self) -> float:
        """The seconds that remain. Raises once there are none."""
        if (seconds := self._end - time.monotonic()) <= 0:
            raise self.error
        return seconds

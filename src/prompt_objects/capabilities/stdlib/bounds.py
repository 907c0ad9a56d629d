"""Limits that several primitives share."""

import re
import time

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.core.errors import LimitReached, TooLarge

MAX_RESULT = 50_000
MAX_TEXT = 5_000_000
_LINE_SHOWN = 300


def result_limit(ctx: CallContext) -> int:
    return MAX_TEXT if ctx.called_by_code else MAX_RESULT


def cut(ctx: CallContext, shown: str, note: str) -> str:
    """Part of a result, with a note that says how to get the rest.

    Code would take the part for the whole, so it gets an error instead.
    """
    if ctx.called_by_code:
        raise TooLarge(f"The result is too long. {note}")
    return f"{shown}\n[Cut. {note}]"


def advice(ctx: CallContext, *choices: str) -> str:
    """The first of these sentences that names no tool which the caller lacks. Empty if none.

    Tools are known by the `_` in their names, so keep paths and other input out of the sentences.
    """
    held = ctx.registry.held(ctx.caller)
    for choice in choices:
        tools = filter(ctx.registry.find, re.findall(r"[a-z]+(?:_[a-z]+)+", choice))
        if all(each in held for each in tools):
            return choice
    return ""


def excerpt(line: str, position: int) -> str:
    """Of a long line, the part round a position."""
    if len(line) <= _LINE_SHOWN:
        return line
    start = max(position - _LINE_SHOWN // 3, 0)
    end = start + _LINE_SHOWN
    return f"{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"


def numbered(text: str, first: int) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    shown = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, first))
    return shown + "\n" * text.endswith("\n")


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

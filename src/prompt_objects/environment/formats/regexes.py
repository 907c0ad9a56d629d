"""Regular expressions from a model or a case, compiled with limits on time and memory."""

import re
from typing import TYPE_CHECKING

from prompt_objects.core.errors import InvalidInput, TooLarge

if TYPE_CHECKING:
    from regex import Pattern

MAX_PATTERN = 5000
_MAX_UNROLLED = 50_000
_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]])*+\]|\{(\d+),?\d*\}|\(\?#[^)]*\)|.", re.S)
# Recursion can fill the memory, and the other two change how the pattern is to be read.
_UNBOUNDED = re.compile(r"(?<!\\)(?:\\\\)*\(\?(?:R|[+-]?\d|&|P[>&]|[a-zA-Z\d]*(?:x|V1))")


def compile_regex(pattern: str, ignore_case: bool = False) -> "Pattern[str]":
    """Unlike `re`, the result takes a timeout and lets other threads run."""
    import regex

    if len(pattern) > MAX_PATTERN:
        raise TooLarge(f"The pattern has over {MAX_PATTERN:,} characters. Use a shorter one.")
    if _UNBOUNDED.search(pattern):
        raise InvalidInput("Recursion, (?x) and (?V1) are not supported. Use a plain pattern.")
    if _unrolled_length(pattern) > _MAX_UNROLLED:
        raise TooLarge("The pattern repeats too much. Use smaller counts or fewer nested groups.")
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0, cache_pattern=False)
    except (regex.error, RecursionError) as error:
        raise InvalidInput(
            f"The pattern is not a valid regular expression: {error}. Escape ( [ . * with \\."
        ) from None


def _unrolled_length(pattern: str) -> int:
    """The compiler writes out each required repeat, so `(a{999}){999}` takes 250 MB."""
    open_groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token[0] == "(":
            open_groups.append(0)
        elif token[0] == ")" and len(open_groups) > 1:
            last = open_groups.pop()
            open_groups[-1] += last
        elif token[0] == "+" or token[1]:
            open_groups[-1] += last * int((token[1] or "1")[:9])
        elif not token[0].startswith("(?#"):
            last = 1
            open_groups[-1] += 1
    return sum(open_groups)

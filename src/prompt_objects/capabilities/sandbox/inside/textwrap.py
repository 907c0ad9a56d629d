"""Wrapping and indenting."""

from collections.abc import Callable
from typing import Any

from prompt_objects.capabilities.sandbox.hosted import call


def wrap(text: str, width: int = 70, **options: Any) -> Any:
    return call("wrap", text, width, options)


def fill(text: str, width: int = 70, **options: Any) -> str:
    return "\n".join(wrap(text, width, **options))


def shorten(text: str, width: int, **options: Any) -> str:
    return fill(" ".join(text.split()), width, max_lines=1, **options)


def dedent(text: str) -> Any:
    return call("dedent", text)


def indent(text: str, prefix: str, predicate: Callable[[str], object] = lambda s: s.strip()) -> str:
    return "".join([prefix + line if predicate(line) else line for line in text.splitlines(True)])

"""`functools`, with `wraps`. Functions have no names here, so it has nothing to copy."""

from collections.abc import Callable
from typing import Any


def wraps(wrapped: object) -> Callable[[Any], Any]:
    return lambda wrapper: wrapper

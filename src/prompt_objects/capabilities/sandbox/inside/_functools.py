"""`functools`, with `wraps`. Functions have no names here, so it has nothing to copy."""

from functools import *


def wraps(wrapped):
    return lambda wrapper: wrapper

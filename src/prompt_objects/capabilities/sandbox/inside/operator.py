"""Operators as functions."""

from collections.abc import Callable
from typing import Any

add, sub, mul = lambda a, b: a + b, lambda a, b: a - b, lambda a, b: a * b
truediv, floordiv, mod = lambda a, b: a / b, lambda a, b: a // b, lambda a, b: a % b
and_, or_, xor = lambda a, b: a & b, lambda a, b: a | b, lambda a, b: a ^ b
lt, le, eq = lambda a, b: a < b, lambda a, b: a <= b, lambda a, b: a == b
gt, ge, ne = lambda a, b: a > b, lambda a, b: a >= b, lambda a, b: a != b
pow, neg, not_ = lambda a, b: a**b, lambda a: -a, lambda a: not a


def itemgetter(key: Any, *others: Any) -> Callable[[Any], Any]:
    if others:
        return lambda owner: tuple([owner[each] for each in (key, *others)])
    return lambda owner: owner[key]


def attrgetter(path: str, *others: str) -> Callable[[Any], Any]:
    if others:
        return lambda owner: tuple([attrgetter(each)(owner) for each in (path, *others)])
    name, _, rest = path.partition(".")
    return lambda owner: attrgetter(rest)(getattr(owner, name)) if rest else getattr(owner, name)

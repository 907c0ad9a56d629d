"""A set of whole numbers, in the order in which CPython would iterate it.

The language promises no order, but code such as `max(set(xs), key=xs.count)` depends on it, and
the interpreter keeps the order of insertion.
"""

from typing import Any

SETS, is_a = (set, frozenset), isinstance
_LARGEST = 256


def ordered(items: Any) -> Any:
    if not isinstance(items, SETS) or not 1 < len(items) <= _LARGEST:
        return items
    for item in items:
        if type(item) is not int:
            return items
    if min(items) >= 0 and max(items) < (8 if len(items) < 5 else 32):
        return type(items)(sorted(items))
    slots: dict[int, int] = {}
    size = 8
    for item in items:
        _place(item, slots, size)
        if len(slots) * 5 >= (size - 1) * 3:
            placed, slots, size = sorted(slots.items()), {}, 1 << (len(slots) * 4).bit_length()
            for _, each in placed:
                _place(each, slots, size)
    return type(items)([slots[slot] for slot in sorted(slots)])


def _place(number: int, slots: dict[int, int], size: int) -> None:
    """Open addressing: the slot of the hash or one of the next nine, and then a jump."""
    slot = rest = hash(number) % 2**64
    while True:
        slot %= size
        for near in range(slot, slot + (10 if slot + 9 < size else 1)):
            if near not in slots:
                slots[near] = number
                return
        rest >>= 5
        slot = slot * 5 + 1 + rest


def pop(items: Any) -> Any:
    if type(items) is not set or len(items) < 2:
        return items.pop()
    item = next(iter(ordered(items)))
    items.remove(item)
    return item

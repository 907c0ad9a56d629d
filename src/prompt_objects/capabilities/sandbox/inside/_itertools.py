"""`itertools`, where the functions that stop early can read a generator that calls a capability."""

import itertools as native
from collections.abc import Callable, Iterable
from typing import Any

from prompt_objects.capabilities.sandbox.inside._lazy import generate, is_stepped, stepped


def islice(items: Iterable[Any], *bounds: int | None) -> Iterable[Any]:
    if not is_stepped(items):
        return native.islice(items, *bounds)
    places, source, read = native.islice(native.count(), *bounds), iter(items), 0

    def step() -> Any:
        nonlocal read
        for _ in range(next(places) + 1 - read):
            item = next(source)
            read += 1
        return item

    return stepped(step)


def takewhile(condition: Callable[[Any], object], items: Iterable[Any]) -> Iterable[Any]:
    source = iter(items)

    def step() -> Any:
        nonlocal source
        if condition(item := next(source)):
            return item
        source = iter(())
        raise StopIteration

    return stepped(step)


class _Chain:
    def __call__(self, *groups: Iterable[Any]) -> Iterable[Any]:
        return self.from_iterable(groups)

    def from_iterable(self, groups: Iterable[Any]) -> Iterable[Any]:
        if isinstance(groups, (list, tuple)) and not any(is_stepped(each) for each in groups):
            return native.chain.from_iterable(groups)
        return generate(groups, lambda group: [(group, lambda item: [item])], 2)


chain = _Chain()

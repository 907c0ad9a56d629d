"""Lazy iterators. The interpreter's own generator expressions, zip and the like are lists.

Its native functions cannot wait for a capability, and can call back into Python only about 16
deep. So whatever may run the author's code is stepped by a Python loop.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress, count, takewhile, zip_longest
from typing import Any, Self

from prompt_objects.capabilities.sandbox.inside._sets import ordered

native_enumerate, native_map, native_reversed = enumerate, map, reversed
native_slice, native_zip = slice, zip
_REPEATABLE = (list, tuple, str, range, set, dict)
_SEQUENCES = (list, tuple, str)
_SHORT = 256


class LazyIterator:
    """A native iterator. It can be indexed, as stored code may count on having a list."""

    def __init__(self, source: Iterator[Any]) -> None:
        self.source = source

    def __iter__(self) -> Iterator[Any]:
        return self.source

    def __next__(self) -> Any:
        return next(self.source)

    def __getitem__(self, index: int) -> Any:
        return self.remaining()[index]

    def remaining(self) -> list[Any]:
        items: list[Any] = drained(LazyIterator(self.source))
        self.source = iter(items)
        return items


class _Steps:
    def __init__(self, step: Callable[[], Any]) -> None:
        self.step = step

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self.step()


class _Clauses(_Steps):
    """A generator expression. For each item, a clause gives a list of one value or of none.

    The value of any clause but the last is the next clause, with its source.
    """

    def __init__(self, source: Iterable[Any], clause: Callable[[Any], Any], depth: int) -> None:
        self.open = [(iter(source), clause)]
        self.depth = depth

    def __next__(self) -> Any:
        while self.open:
            source, clause = self.open[-1]
            for item in source:
                # An error ends the generator. To catch and raise it again would lose its line.
                still_open, self.open = self.open, []
                values = clause(item)
                self.open = still_open
                if values:
                    if len(self.open) == self.depth:
                        return values[0]
                    self.open.append((iter(values[0][0]), values[0][1]))
                    break
            else:
                self.open.pop()
        raise StopIteration


_OURS = (LazyIterator, _Steps)


def generate(source: Iterable[Any], clause: Callable[[Any], Any], depth: int = 1) -> LazyIterator:
    return LazyIterator(_Clauses(source, clause, depth))


def guarded(clause: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """For a clause that calls `next`, whose end must not pass for the generator's."""

    def run(item: Any) -> Any:
        try:
            return clause(item)
        except StopIteration:
            raise RuntimeError("generator raised StopIteration") from None

    return run


def stepped(step: Callable[[], Any]) -> LazyIterator:
    return LazyIterator(_Steps(step))


def is_stepped(items: object) -> bool:
    return isinstance(items.source if type(items) is LazyIterator else items, _Steps)


def drained(items: Any) -> Any:
    """What to give to a native function that reads to the end."""
    return [item for item in items] if isinstance(items, _OURS) else items  # noqa: C416


def at_once(lazy: Callable[..., Any], native: Callable[..., Any], *arguments: object) -> Any:
    """The interpreter's own zip or the like, which is quicker, if nothing can tell them apart."""
    for each in arguments:
        if not isinstance(each, _SEQUENCES) and type(each) is not type:
            return lazy(*arguments)
    return native(*arguments)


def measured(items: Any) -> Any:
    return items.remaining() if type(items) is LazyIterator else items


def settled(value: Any, seen: dict[int, tuple[Any, Any]] | None = None) -> Any:
    """A value that is to leave the sandbox, with a list for each iterator in it."""
    value = drained(value)
    if not isinstance(value, (list, tuple, dict)):
        return value
    seen = {} if seen is None else seen
    if id(value) not in seen:
        # The value is kept, so that its id is not used again. A cycle gets the value itself.
        seen[id(value)] = (value, value)
        if isinstance(value, dict):
            copy: object = {key: settled(item, seen) for key, item in value.items()}
        else:
            copy = [item if type(item) in (int, str) else settled(item, seen) for item in value]
        seen[id(value)] = (value, copy)
    return seen[id(value)][1]


def until(source: Any, found: list[int]) -> Any:
    """The source of a search. A short one is skipped to its end, which is quicker than stopping."""
    if type(source) in _REPEATABLE and len(source) <= _SHORT:
        return source
    source = iter(source)

    def step() -> Any:
        if found:
            raise StopIteration
        return next(source)

    return _Steps(step)


def search(source: Iterable[Any]) -> list[tuple[Any, list[int]]]:
    found: list[int] = []
    return [(until(source, found), found)]


def first(values: list[Any], *default: Any) -> Any:
    return next(iter(values), *default)


def contains(wanted: object, items: Any) -> bool:
    return any_(map_(lambda item: item == wanted, items)) if is_stepped(items) else wanted in items


def any_(items: Iterable[Any]) -> bool:
    if not is_stepped(items):
        return any(items)
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def all_(items: Iterable[Any]) -> bool:
    return not any_(map_(lambda item: not item, items)) if is_stepped(items) else all(items)


def enumerate_(iterable: Iterable[Any], start: int = 0) -> LazyIterator:
    iterable = ordered(iterable)
    if type(iterable) in _REPEATABLE:
        # The numbers end with a second pass over the same items, also if these grow meanwhile.
        return LazyIterator(zip_longest(compress(count(start), zip_longest(iterable)), iterable))
    source, numbers = iter(iterable), count(start)

    def step() -> tuple[int, Any]:
        item = next(source)
        return next(numbers), item

    return stepped(step)


def zip_(*groups: Iterable[Any], strict: bool = False) -> LazyIterator:
    iterables = [ordered(each) for each in groups]
    if not strict and all(type(each) in _REPEATABLE for each in iterables):
        # Each `zip_longest` of one source gives true tuples, and so None marks the first end.
        going = takewhile(all, zip_longest(*[zip_longest(each) for each in iterables]))
        return LazyIterator(compress(zip_longest(*iterables), going))
    sources = [iter(each) for each in iterables]

    def step() -> tuple[Any, ...]:
        items = []
        for source in sources:
            for item in source:
                items.append(item)
                break
            else:
                if strict and (items or any(next(s, _Steps) is not _Steps for s in sources[1:])):
                    raise ValueError("zip() arguments have different lengths")
                raise StopIteration
        if not items:
            raise StopIteration
        return tuple(items)

    return stepped(step)


def reversed_(sequence: Any) -> LazyIterator:
    sequence = measured(sequence)
    if type(sequence) is list:
        places = iter(range(len(sequence) - 1, -1, -1))

        def step() -> Any:
            if (place := next(places)) >= len(sequence):
                raise StopIteration
            return sequence[place]

        return stepped(step)
    if type(sequence) is range:
        return LazyIterator(iter(sequence[::-1]))
    return LazyIterator(iter(reversed(sequence)))


def map_(function: Callable[..., Any], items: Any, *others: Any) -> LazyIterator:
    if others:
        return map_(lambda each: function(*each), zip_(items, *others))
    source = iter(ordered(items))
    if type(function).__name__ == "function" or is_stepped(source):
        return stepped(lambda: function(next(source)))
    return LazyIterator(map(function, source))


def filter_(function: Callable[[Any], object] | None, items: Iterable[Any]) -> LazyIterator:
    source = iter(ordered(items))

    def step() -> Any:
        for item in source:
            if item if function is None else function(item):
                return item
        raise StopIteration

    return stepped(step)

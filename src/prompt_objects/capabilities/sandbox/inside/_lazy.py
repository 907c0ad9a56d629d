"""Lazy iterators. The interpreter's own generator expressions, zip and the like are lists.

Its native functions cannot wait for a capability, and can call back into Python only about 16
deep. So whatever may run the author's code is stepped by a Python loop.
"""

from itertools import compress, count, zip_longest

from _sets import ordered

native_all, native_any, native_enumerate = all, any, enumerate
native_map, native_reversed, native_zip = map, reversed, zip
_REPEATABLE = (list, tuple, str, range, set, dict)
_SEQUENCES = (list, tuple, str)
_SHORT = 256


class LazyIterator:
    """A native iterator. It can be indexed, as stored code may count on having a list."""

    def __init__(self, source):
        self.source = source

    def __iter__(self):
        return self.source

    def __next__(self):
        return next(self.source)

    def __getitem__(self, index):
        return self.remaining()[index]

    def remaining(self):
        items = [item for item in self.source]
        self.source = iter(items)
        return items


class _Steps:
    def __init__(self, step):
        self.step = step

    def __iter__(self):
        return self

    def __next__(self):
        return self.step()


class _Clauses:
    """A generator expression. For each item, a clause gives a list of one value or of none.

    The value of any clause but the last is the next clause, with its source.
    """

    def __init__(self, source, clause, depth):
        self.open = [(iter(source), clause)]
        self.depth = depth

    def __iter__(self):
        return self

    def __next__(self):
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


_OURS = (LazyIterator, _Steps, _Clauses)


def generate(source, clause, depth=1):
    return LazyIterator(_Clauses(source, clause, depth))


def guarded(clause):
    """For a clause that calls `next`, whose end must not pass for the generator's."""

    def run(item):
        try:
            return clause(item)
        except StopIteration:
            raise RuntimeError("generator raised StopIteration") from None

    return run


def stepped(step):
    return LazyIterator(_Steps(step))


def is_stepped(items):
    return isinstance(items.source if type(items) is LazyIterator else items, (_Steps, _Clauses))


def drained(items):
    """What to give to a native function that reads to the end."""
    return [item for item in items] if isinstance(items, _OURS) else items


def at_once(lazy, native, *arguments):
    """The interpreter's own zip or the like, which is quicker, if nothing can tell them apart."""
    for each in arguments:
        if not isinstance(each, _SEQUENCES) and type(each) is not type:
            return lazy(*arguments)
    return native(*arguments)


def measured(items):
    return items.remaining() if type(items) is LazyIterator else items


def settled(value, seen=None):
    """A value that is to leave the sandbox, with a list for each iterator in it."""
    value = drained(value)
    if not isinstance(value, (list, tuple, dict)):
        return value
    seen = {} if seen is None else seen
    if id(value) not in seen:
        # The value is kept, so that its id is not used again. A cycle gets the value itself.
        seen[id(value)] = (value, value)
        if isinstance(value, dict):
            copy = {key: settled(item, seen) for key, item in value.items()}
        else:
            copy = [item if type(item) in (int, str) else settled(item, seen) for item in value]
        seen[id(value)] = (value, copy)
    return seen[id(value)][1]


def until(source, found):
    """The source of a search. A short one is skipped to its end, which is quicker than stopping."""
    if type(source) in _REPEATABLE and len(source) <= _SHORT:
        return source
    source = iter(source)

    def step():
        if found:
            raise StopIteration
        return next(source)

    return _Steps(step)


def search(source):
    found = []
    return [(until(source, found), found)]


def first(values, *default):
    return next(iter(values), *default)


def contains(wanted, items):
    return any(map(lambda item: item == wanted, items)) if is_stepped(items) else wanted in items


def any(items):
    if not is_stepped(items):
        return native_any(items)
    for item in items:
        if item:
            return True
    return False


def all(items):
    return not any(map(lambda item: not item, items)) if is_stepped(items) else native_all(items)


def enumerate(iterable, start=0):
    iterable = ordered(iterable)
    if type(iterable) in _REPEATABLE:
        # The numbers end with a second pass over the same items, also if these grow meanwhile.
        return LazyIterator(zip_longest(compress(count(start), zip_longest(iterable)), iterable))
    source, numbers = iter(iterable), count(start)

    def step():
        item = next(source)
        return next(numbers), item

    return stepped(step)


def zip(*iterables, strict=False):
    iterables = [ordered(each) for each in iterables]
    if not strict and native_all([type(each) in _REPEATABLE for each in iterables]):
        if len(iterables) != 2:
            return LazyIterator(iter(native_zip(*iterables)))
        a, b = iterables
        return LazyIterator(compress(zip_longest(a, b), compress(zip_longest(a), zip_longest(b))))
    sources = [iter(each) for each in iterables]

    def step():
        items = []
        for source in sources:
            for item in source:
                items.append(item)
                break
            else:
                if strict and (items or native_any([_has_more(each) for each in sources[1:]])):
                    raise ValueError("zip() arguments have different lengths")
                raise StopIteration
        if not items:
            raise StopIteration
        return tuple(items)

    return stepped(step)


def _has_more(source):
    return next(source, _Steps) is not _Steps


def reversed(sequence):
    sequence = measured(sequence)
    if type(sequence) is list:
        return LazyIterator(_Backwards(sequence))
    if type(sequence) is range:
        return LazyIterator(iter(sequence[::-1]))
    return LazyIterator(iter(native_reversed(sequence)))


class _Backwards:
    def __init__(self, items):
        self.items, self.index = items, len(items)

    def __iter__(self):
        return self

    def __next__(self):
        self.index -= 1
        if not 0 <= self.index < len(self.items):
            raise StopIteration
        return self.items[self.index]


def map(function, items, *others):
    if others:
        return map(lambda each: function(*each), zip(items, *others))
    source = iter(ordered(items))
    if type(function).__name__ == "function" or is_stepped(source):
        return stepped(lambda: function(next(source)))
    return LazyIterator(native_map(function, source))


def filter(function, items):
    source = iter(ordered(items))

    def step():
        for item in source:
            if item if function is None else function(item):
                return item
        raise StopIteration

    return stepped(step)

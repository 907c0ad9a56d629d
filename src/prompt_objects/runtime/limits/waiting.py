"""Waiting in line is not work: a step's clock stops while all that it does is wait for its turn."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

# Whoever holds a permit or a key is working, and so has a deadline. Only a primitive's thread can
# outlive that, and it keeps its key.
LONGEST_FREE_WAIT_FOR_KEY = 3600


class _Step:
    def __init__(self, count: Callable[[int], None]) -> None:
        self._count = count
        self._parts = self._waits = 0
        self._is_working = self._is_open = False

    def change(self, *, parts: int = 0, waits: int = 0, is_open: bool | None = None) -> None:
        self._parts += parts
        self._waits += waits
        self._is_open = self._is_open if is_open is None else is_open
        is_working = self._is_open and self._waits < max(self._parts, 1)
        if is_working != self._is_working:
            self._is_working = is_working
            self._count(1 if is_working else -1)


_step: ContextVar[_Step | None] = ContextVar("step", default=None)


@contextmanager
def timed_step(count: Callable[[int], None]) -> Iterator[None]:
    """Calls `count` with 1 whenever the step begins to work, and with -1 whenever it stops."""
    token = _step.set(step := _Step(count))
    step.change(is_open=True)
    try:
        yield
    finally:
        step.change(is_open=False)
        _step.reset(token)


@contextmanager
def side_by_side() -> Iterator[None]:
    """One of the parts of a step that go on at once. The step works while any of them does."""
    with _counted(parts=1):
        yield


@contextmanager
def in_line(at_most: float | None = None) -> Iterator[None]:
    """A wait for something that runs share. After `at_most` seconds, it counts as work."""
    with ExitStack() as wait:
        # Most turns come at once, and then the clock need not be stopped.
        loop = asyncio.get_running_loop()
        wait.callback(loop.call_soon(lambda: wait.enter_context(_counted(waits=1))).cancel)
        if at_most is not None:
            wait.callback(loop.call_later(at_most, wait.close).cancel)
        yield


@contextmanager
def _counted(parts: int = 0, waits: int = 0) -> Iterator[None]:
    if step := _step.get():
        step.change(parts=parts, waits=waits)
    try:
        yield
    finally:
        if step:
            step.change(parts=-parts, waits=-waits)

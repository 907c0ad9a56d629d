"""Signals as exceptions in the coroutine that cares about them."""

import asyncio
import signal
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class Interrupted(Exception):
    """Ctrl-C. `KeyboardInterrupt` would tear down the event loop."""


class Terminated(Exception):
    """The system asks us to stop."""


def interruptible() -> AbstractContextManager[None]:
    return _raising(Interrupted, signal.SIGINT)


def terminable() -> AbstractContextManager[None]:
    return _raising(Terminated, signal.SIGTERM)


@contextmanager
def _raising(error: type[Exception], number: signal.Signals) -> Iterator[None]:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    is_armed = True

    def cancel() -> None:
        nonlocal is_armed
        if is_armed:
            is_armed = False
            task.cancel()

    before = signal.signal(number, lambda *_: loop.call_soon_threadsafe(cancel))
    try:
        yield
    except asyncio.CancelledError:
        if is_armed:
            raise
        task.uncancel()
        raise error from None
    finally:
        is_armed = False
        signal.signal(number, before)

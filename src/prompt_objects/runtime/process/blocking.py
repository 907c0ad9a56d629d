"""The border between the event loop and a user's blocking code."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import copy_context
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from prompt_objects.core.errors import InvalidInput

P = ParamSpec("P")
T = TypeVar("T")


def in_own_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """Run in a new daemon thread, so code that hangs can neither fill a pool nor block exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except StopIteration as error:  # A future cannot hold this exception.
            outcome.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return asyncio.wrap_future(outcome)


def must_be_awaited(
    method: Callable[P, Coroutine[Any, Any, T]],
) -> Callable[P, Coroutine[Any, Any, T]]:
    """Raise a clear error if plain `def` code calls an async method, which would do nothing."""

    @wraps(method)
    def checked(*args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            raise InvalidInput(
                f"`{method.__name__}` has to be awaited. Make its caller `async def`."
            ) from None
        return method(*args, **kwargs)

    return checked

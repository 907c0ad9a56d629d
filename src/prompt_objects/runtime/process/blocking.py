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
    """Not a pool's thread: code that hangs must neither use up a pool nor keep us from exiting."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except StopIteration as error:  # a future cannot carry this one
            outcome.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    return asyncio.wrap_future(outcome)


def must_be_awaited(
    method: Callable[P, Coroutine[Any, Any, T]],
) -> Callable[P, Coroutine[Any, Any, T]]:
    """Called from a plain `def`, an async method would silently do nothing."""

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

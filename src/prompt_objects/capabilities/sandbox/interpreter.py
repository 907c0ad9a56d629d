"""A Monty interpreter with our limits, whose failures become our errors."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import one_line

if TYPE_CHECKING:
    from pydantic_monty import AsyncMontySession, CollectString, MontyError, ResourceLimits

MAX_SECONDS = 10
MAX_MEGABYTES = 128
MAX_HOST_CALLS = 1000
# The interpreter names each piece of code that it is fed. The primitive's source is the first.
_SOURCE = "<python-input-0>"
_LIMITS = {
    "TimeoutError": f"A primitive may compute for {MAX_SECONDS} s.",
    "MemoryError": f"A primitive may use {MAX_MEGABYTES} MB and print 1 MB.",
}


@asynccontextmanager
async def interpreter(name: str) -> AsyncIterator["AsyncMontySession"]:
    """Each use has a process of its own: it starts in milliseconds, and nobody waits for a pool."""
    from pydantic_monty import AsyncMonty, MontyError

    limits: ResourceLimits = {
        "max_feed_duration_secs": MAX_SECONDS,
        "max_memory": MAX_MEGABYTES * 1_000_000,
        "max_suspensions": 10 * MAX_HOST_CALLS,
    }
    try:
        async with (
            AsyncMonty(min_processes=0, max_processes=1) as pool,
            pool.checkout(limits=limits) as session,
        ):
            yield session
    except MontyError as error:
        raise InvalidInput(_describe(name, error)) from None


def printed() -> "CollectString":
    """Takes what the code prints, which would otherwise go to our own stdout."""
    from pydantic_monty import CollectString

    return CollectString(1_000_000)


def _describe(name: str, error: "MontyError") -> str:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return f"The sandbox stopped {name}: {error}. {' '.join(_LIMITS.values())}"
    cause = one_line(error.display("type-msg"), 2000)
    if limit := _LIMITS.get(cause.partition(":")[0]):
        cause = f"{cause}. {limit}"
    for frame in reversed(error.traceback()):
        if frame.filename == _SOURCE:
            return at_line(name, frame.line, frame.source_line or "", cause)
    return f"{name}: {cause}"


def at_line(name: str, number: int | None, line: str, cause: str) -> str:
    place = f", line {number} (`{one_line(line, 80)}`)" if number else ""
    return f"{name}{place}: {cause}"

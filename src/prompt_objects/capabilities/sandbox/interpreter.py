"""A Monty interpreter with our limits and our modules, whose failures become our errors."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from prompt_objects.capabilities.sandbox import hosted
from prompt_objects.capabilities.sandbox.advice import advice_on_error
from prompt_objects.capabilities.sandbox.library import read_module
from prompt_objects.capabilities.sandbox.program import Program
from prompt_objects.core.errors import InvalidInput, LimitReached
from prompt_objects.core.text import clip, one_line

if TYPE_CHECKING:
    from pydantic_monty import (
        AsyncFunctionSnapshot,
        AsyncMontySession,
        AsyncSnapshot,
        MontyError,
        ResourceLimits,
    )

MAX_SECONDS = 10
MAX_MEGABYTES = 128
MAX_HOST_CALLS = 1000
MAX_PAUSES = 50_000
# The interpreter names each piece of code that it is fed. The primitive's source is the first.
_SOURCE = "<python-input-0>"
_LIMITS = {
    "TimeoutError": f"A primitive may compute for {MAX_SECONDS} s.",
    "MemoryError": f"A primitive may use {MAX_MEGABYTES} MB and print 1 MB.",
}


class Interpreter:
    """Each method runs the code until it ends, or needs something that only the caller has."""

    def __init__(self, session: "AsyncMontySession") -> None:
        from pydantic_monty import CollectString

        self._session = session
        # Takes what the code prints, which would otherwise go to our own stdout.
        self._output = CollectString(1_000_000)
        self._printed_before = ""
        self._hosted_seconds = 0.0

    @property
    def printed(self) -> str:
        return self._printed_before + self._output.output

    async def start(self, code: str, inputs: dict[str, Any] | None = None) -> "AsyncSnapshot":
        return await self.serve(
            await self._session.feed_start(
                code, inputs=inputs, print_callback=self._output, os=read_module
            )
        )

    async def restore(self, snapshot: bytes, printed: str) -> "AsyncSnapshot":
        self._printed_before = printed
        return await self._session.load_snapshot(
            snapshot, print_callback=self._output, os=read_module
        )

    async def serve(self, state: "AsyncSnapshot") -> "AsyncSnapshot":
        """Answers imports and calls of hosted functions. The system is absent."""
        from pydantic_monty import AsyncFunctionSnapshot

        while isinstance(state, AsyncFunctionSnapshot):
            if state.is_os_function:
                state = await state.resume_auto()
            elif state.function_name == "_host.call":
                state = await self._call_hosted(state)
            else:
                break
        return state

    async def _call_hosted(self, call: "AsyncFunctionSnapshot") -> "AsyncSnapshot":
        if self._hosted_seconds > MAX_SECONDS:
            raise LimitReached(_LIMITS["TimeoutError"])
        started = time.monotonic()
        try:
            value = await asyncio.to_thread(hosted.call, *call.args)
        except Exception as error:
            return await call.resume({"exception": error})
        finally:
            self._hosted_seconds += time.monotonic() - started
        return await call.resume({"return_value": value})


@asynccontextmanager
async def interpreter(name: str, program: Program) -> AsyncIterator[Interpreter]:
    """Each use has a process of its own: it starts in milliseconds, and nobody waits for a pool."""
    from pydantic_monty import AsyncMonty, ExternalModule, MontyError

    limits: ResourceLimits = {
        "max_feed_duration_secs": MAX_SECONDS,
        "max_memory": MAX_MEGABYTES * 1_000_000,
        "max_suspensions": MAX_PAUSES,
    }
    modules = {"_host": ExternalModule({"call": hosted.call})}
    running = None
    try:
        async with (
            AsyncMonty(min_processes=0, max_processes=1) as pool,
            pool.checkout(
                limits=limits, external_modules=modules, assert_message_annotations=False
            ) as session,
        ):
            yield (running := Interpreter(session))
    except MontyError as error:
        printed = clip(running.printed, 2000).rstrip() if running else ""
        after = f"\nPrinted before that:\n{printed}" if printed else ""
        raise InvalidInput(_describe(name, program, error) + after) from None


def _describe(name: str, program: Program, error: "MontyError") -> str:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return f"The sandbox stopped {name}: {error}. {' '.join(_LIMITS.values())}"
    cause = one_line(error.display("type-msg"), 2000)
    if advice := _LIMITS.get(cause.partition(":")[0]) or advice_on_error(cause):
        cause = f"{cause}. {advice}"
    for frame in reversed(error.traceback()):
        if frame.filename == _SOURCE:
            number, line = program.origin(frame.line, frame.column, frame.source_line or "")
            return at_line(name, number, line, cause)
    return f"{name}: {cause}"


def at_line(name: str, number: int | None, line: str, cause: str) -> str:
    place = f", line {number} (`{one_line(line, 80)}`)" if number else ""
    return f"{name}{place}: {cause}"

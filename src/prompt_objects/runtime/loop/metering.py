"""Watching a model call that is in flight: for silence, and for usage that would go uncharged."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from prompt_objects.core import events as ev
from prompt_objects.core.errors import StorageError
from prompt_objects.core.model import Meter
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.runtime.loop.execution import Execution

SILENCE_SECONDS = 20


@contextmanager
def silence_reported(execution: Execution, model_id: str, meter: Meter) -> Iterator[None]:
    """Record a notice once for each long stretch in which the model sends nothing."""
    loop, reported = asyncio.get_running_loop(), None
    meter.heard_at = time.monotonic()  # The wait for a permit was not the model's silence.

    async def report() -> None:
        message = (
            f"{model_id} has been silent for {SILENCE_SECONDS:g} s. It may be reading or "
            "reasoning, or its server may be stuck. The run keeps waiting; you can stop it."
        )
        silent, call = ev.ModelSilent(model=model_id, message=message), execution.run.model_call

        def write(tx: Transaction) -> None:
            if call and execution.run.model_call is call:
                tx.append(execution.place, silent)

        await execution.write(write)

    timer: asyncio.TimerHandle

    def look() -> None:
        nonlocal timer, reported
        left = meter.heard_at + SILENCE_SECONDS - time.monotonic()
        if left <= 0 and reported != meter.heard_at:
            reported = meter.heard_at
            execution.host.tasks.start(report())
        timer = loop.call_later(left if left > 0 else SILENCE_SECONDS, look)

    timer = loop.call_later(SILENCE_SECONDS, look)
    try:
        yield
    finally:
        timer.cancel()


@asynccontextmanager
async def charged_if_interrupted(
    execution: Execution, model_id: str, meter: Meter
) -> AsyncIterator[None]:
    """A Stop, a limit or a shutdown may end the run first. What was used is still paid for."""

    async def charge() -> None:
        await execution.writes_landed()
        if execution.run.model_call and meter.tokens:  # Neither a reply nor a failure was stored.
            used = ev.ModelInterrupted(model=model_id, tokens=meter.tokens)
            with suppress(StaleWriter, StorageError):
                await execution.host.journal.write(lambda tx: tx.append(execution.place, used))

    try:
        yield
    except (asyncio.CancelledError, StaleWriter):
        await asyncio.shield(charge())
        raise

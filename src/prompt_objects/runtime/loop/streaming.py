"""Passing a reply's text to followers in every process while it streams."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from prompt_objects.core.errors import StorageError
from prompt_objects.core.text import storable
from prompt_objects.journal.transaction import StaleWriter
from prompt_objects.runtime.loop.execution import Execution

_BATCH_SECONDS = 0.05


@asynccontextmanager
async def streaming(execution: Execution, said: list[str]) -> AsyncIterator[Callable[[str], None]]:
    """`said` gets every piece. Any that is unsent at the end is left to the stored outcome."""
    unsent: list[str] = []
    # A timer until the next batch is due, then the task that writes it. A task costs more.
    pending: asyncio.TimerHandle | asyncio.Task[None] | None = None
    loop = asyncio.get_running_loop()

    async def send() -> None:
        nonlocal pending
        text = storable("".join(unsent))
        unsent.clear()
        with suppress(StaleWriter, StorageError):
            await execution.write(lambda tx: tx.add_delta(execution.place, text))
        pending = loop.call_later(_BATCH_SECONDS, start_sending) if unsent else None

    def start_sending() -> None:
        nonlocal pending
        pending = loop.create_task(send())

    def on_text(text: str) -> None:
        nonlocal pending
        said.append(text)
        unsent.append(text)
        pending = pending or loop.call_later(_BATCH_SECONDS, start_sending)

    try:
        yield on_text
    finally:
        if pending:
            pending.cancel()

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
    sender: asyncio.Task[None] | None = None

    async def send_batch() -> None:
        text = storable("".join(unsent))
        unsent.clear()
        await execution.write(lambda tx: tx.add_delta(execution.place, text))

    async def send() -> None:
        with suppress(StaleWriter, StorageError):
            while unsent:
                await asyncio.sleep(_BATCH_SECONDS)
                await send_batch()

    def on_text(text: str) -> None:
        nonlocal sender
        said.append(text)
        unsent.append(text)
        if not sender or sender.done():
            sender = asyncio.create_task(send())

    try:
        yield on_text
    finally:
        if sender:
            sender.cancel()

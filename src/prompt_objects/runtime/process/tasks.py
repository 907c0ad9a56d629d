"""Tasks that nobody waits for."""

import asyncio
from collections.abc import Awaitable

from prompt_objects.core.errors import PromptObjectsError, log
from prompt_objects.journal.transaction import StaleWriter


class BackgroundTasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Awaitable[object]) -> None:
        task = asyncio.create_task(_logged(work))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def cancel(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


async def _logged(work: Awaitable[object]) -> None:
    try:
        await work
    except StaleWriter:
        pass  # Another process owns the tree now.
    except PromptObjectsError as error:
        log.error("%s", error)

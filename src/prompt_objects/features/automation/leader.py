"""Timers, services, notices and retention. Of all the servers of an environment, one runs them."""

import asyncio
from contextlib import suppress
from functools import partial

from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.features.automation.notifications import Notifier
from prompt_objects.features.automation.services import Supervisor
from prompt_objects.features.automation.timers import Timers
from prompt_objects.journal.maintenance import prune
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host, log
from prompt_objects.runtime.process.presence import try_lock

_ROUND_SECONDS = 0.5
_RETRY_SECONDS = 5
_PRUNE_EVERY_SECONDS = 3600


class Background:
    def __init__(self, host: Host, timers: Timers) -> None:
        self._host, self._timers = host, timers
        self._pruned_at = -float("inf")
        self._task = asyncio.create_task(self._stand())

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _stand(self) -> None:
        """Lead as soon as no other process does."""
        while not (lock := try_lock(self._host.location.state / "background.lock")):
            await asyncio.sleep(1)
        try:
            await self._lead()
        finally:
            lock.release()

    async def _lead(self) -> None:
        host, supervisor = self._host, Supervisor(self._host)
        host.runs_background = True
        with suppress(OSError):  # at once: until then, our services are listed as stopped
            host.publish()
        telling = asyncio.create_task(Notifier(host, self._timers).keep_telling())
        try:
            while True:
                try:
                    await supervisor.attend()
                    await self._timers.attend()
                    if host.clock() - self._pruned_at > _PRUNE_EVERY_SECONDS:
                        self._pruned_at = host.clock()
                        host.do_chore(self._prune())
                except Exception as error:
                    is_expected = isinstance(error, PromptObjectsError)
                    log.error("Timers are held up: %s", error, exc_info=not is_expected)
                    await asyncio.sleep(_RETRY_SECONDS)
                await asyncio.sleep(_ROUND_SECONDS)
        finally:
            telling.cancel()
            await supervisor.stop()
            await asyncio.wait([telling])
            host.runs_background = False

    async def _prune(self) -> None:
        before = self._host.clock() - self._host.limits.event_days * 86400

        def batch(cursor: int, tx: Transaction) -> int | None:
            return prune(tx.connection, before, cursor)

        cursor: int | None = 0
        while cursor is not None:
            cursor = await self._host.journal.write(partial(batch, cursor))

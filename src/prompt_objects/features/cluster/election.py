"""Temporal picks the process that runs timers and services. The journal refuses any other."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from temporalio import activity

from prompt_objects.core.errors import Conflict, StorageError
from prompt_objects.features.cluster.temporal import Temporal, stopped, turn
from prompt_objects.features.cluster.workflows import LEAD, Leader
from prompt_objects.journal.claims import Claims
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host

_NAME = "background"
_LOOK_SECONDS = 0.25
_RETRY_SECONDS = 2
_REMIND_SECONDS = 30


class ClusterElection:
    def __init__(self, host: Host, temporal: Temporal, lead: Callable[[], Awaitable[None]]) -> None:
        self._host, self._temporal, self._lead = host, temporal, lead
        self._leading: asyncio.Task[None] | None = None

    async def run(self) -> None:
        """Offer to lead, until cancelled."""
        polling = asyncio.create_task(self._poll())
        restarting = asyncio.create_task(self._keep_workflow())
        try:
            await asyncio.wait([polling, restarting])
        finally:
            own = [each for each in (self._leading, restarting) if each]
            for task in (polling, *own):
                task.cancel()
            await asyncio.wait(own)
            await stopped([polling])

    async def _poll(self) -> None:
        while True:
            with suppress(StorageError):  # The engine reports it.
                await self._temporal.run_activity(_NAME, self._take, slots=1)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _keep_workflow(self) -> None:
        """Keep starting the leader's workflow, because Temporal may have lost its data."""
        while True:
            with suppress(StorageError):
                await self._temporal.start(Leader, _NAME, _NAME)
                await asyncio.sleep(_REMIND_SECONDS)
            await asyncio.sleep(_RETRY_SECONDS)

    @activity.defn(name=LEAD)
    async def _take(self) -> None:
        journal, process, ours = self._host.journal, self._host.presence.id, turn()
        earlier = await journal.write(lambda tx: Claims(tx.connection).lead(process, ours))
        self._leading = leading = asyncio.create_task(self._lead_after(earlier))
        try:
            confirmed = time.monotonic()
            while not leading.done():
                activity.heartbeat()
                try:
                    with journal.database.connect() as connection:
                        if Claims(connection).leader() != process:
                            return
                    confirmed = time.monotonic()
                except StorageError:
                    if time.monotonic() - confirmed > self._temporal.failover / 2:
                        return  # We may be cut off, and about to be replaced.
                await asyncio.wait([leading], timeout=_LOOK_SECONDS)
        finally:
            if not leading.cancelling():
                leading.cancel()
            await asyncio.wait([leading])

    async def _lead_after(self, earlier: str | None) -> None:
        self._host.journal.fence.set(self._check_leader)
        if earlier not in (None, self._host.presence.id):
            await asyncio.sleep(4 * _LOOK_SECONDS)  # The old leader, if alive, needs time to stop.
        await self._lead()

    def _check_leader(self, tx: Transaction) -> None:
        if Claims(tx.connection).leader() != self._host.presence.id:
            raise Conflict("Another process has taken over the timers and services.")

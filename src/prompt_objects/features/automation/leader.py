"""Of all the servers of an environment, one leads: it does all the background work."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from prompt_objects.core.errors import PromptObjectsError, log
from prompt_objects.features.automation.improvements import ImprovementTimers
from prompt_objects.features.automation.schedules import Schedules
from prompt_objects.features.automation.services import Supervisor, WaitForEnd
from prompt_objects.features.automation.timers import Timers
from prompt_objects.journal.db.open_files import Displaced
from prompt_objects.journal.maintenance import prune
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.process.presence import try_lock

_ROUND_SECONDS = 0.5
_RETRY_SECONDS = 5
_PRUNE_EVERY_SECONDS = 3600


async def elect_leader(state: Path, lead: Callable[[], Awaitable[None]]) -> None:
    """Lead as soon as no other process on this machine does, until cancelled."""
    # Taking the lock would make the folder again where it has been moved or stashed from.
    while not (state.is_dir() and (lock := try_lock(state / "background.lock"))):
        await asyncio.sleep(1)
    try:
        await lead()
    finally:
        lock.release()


async def run_automation(
    host: Host,
    timers: Timers,
    retain: Callable[[], Awaitable[None]],
    serve_channels: Callable[[], Awaitable[None]],
    wait_for_end: WaitForEnd,
) -> None:
    """The leader's work, until it is cancelled or the environment's files are taken away.

    It calls `retain` once an hour.
    """
    supervisor, pruned_at = Supervisor(host, wait_for_end), -float("inf")
    host.presence.publish(runs_background=True)
    serving = asyncio.ensure_future(serve_channels())
    try:
        while not host.presence.files.loss:
            try:
                await supervisor.reconcile()
                await timers.fire_due()
                await ImprovementTimers(host).fire_due()
                await Schedules(host).fire_due()
                if abs(host.clock() - pruned_at) > _PRUNE_EVERY_SECONDS:
                    pruned_at = host.clock()
                    host.tasks.start(_prune(host))
                    host.tasks.start(retain())
            except Displaced:
                return  # The engine reports it.
            except Exception as error:
                is_expected = isinstance(error, PromptObjectsError)
                log.error("Timers are held up: %s", error, exc_info=not is_expected)
                await asyncio.sleep(_RETRY_SECONDS)
            await asyncio.sleep(_ROUND_SECONDS)
    finally:
        serving.cancel()
        await supervisor.stop()
        await asyncio.wait([serving])
        host.presence.publish(runs_background=False)


async def _prune(host: Host) -> None:
    before = host.clock() - host.manifest.limits.event_days * 86400

    def batch(cursor: int, tx: Transaction) -> int | None:
        return prune(tx.connection, before, cursor)

    cursor: int | None = 0
    while cursor is not None:
        cursor = await host.journal.write(partial(batch, cursor))

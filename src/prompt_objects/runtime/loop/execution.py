"""One run while this process advances it. Its state changes only by what it writes."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import StorageError
from prompt_objects.core.events import Event, Place
from prompt_objects.core.fold import ThreadState
from prompt_objects.core.views import RunError
from prompt_objects.journal.ledger import Head
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import stop
from prompt_objects.runtime.limits.budget import Stopwatch
from prompt_objects.runtime.limits.locks import Locks
from prompt_objects.runtime.loop.hooks import Hooks

T = TypeVar("T")

_STORAGE_RETRY_SECONDS = 1
_UNSAVED_SECONDS = 1


@dataclass(frozen=True)
class Runtime:
    """What the executions of one engine share. It lasts from an `open` to its close."""

    host: Host
    hooks: Hooks
    locks: Locks
    on_storage_error: Callable[[StorageError], None]
    stored_blobs: set[str] = field(default_factory=set)


class Execution:
    """One run, from when this process picks it up until it ends or has to wait."""

    def __init__(
        self, runtime: Runtime, head: Head, thread: ThreadState, stopwatch: Stopwatch
    ) -> None:
        assert head.place.run_id
        assert head.place.tree_id
        self.runtime, self.host = runtime, runtime.host
        self.thread, self.stopwatch = thread, stopwatch
        self.place, self.workspace_id, self.settings = head.place, head.workspace_id, head.settings
        self.run_id, self.tree_id = head.place.run_id, head.place.tree_id
        self.run = thread.runs[self.run_id]
        # The tokens that a request may hold, once the run's model is known.
        self.context_budget: int | None = None
        self._writing = asyncio.Lock()
        self._pending_writes = 0

    @property
    def po(self) -> PromptObject:
        """The object, as its file defines it now."""
        return self.host.registry().object(self.place.po_name)

    @property
    def parent(self) -> Place | None:
        if not (callers := self.run.queued.callers):
            return None
        return Place(callers[-1].thread_id, callers[-1].po_name, callers[-1].run_id, self.tree_id)

    @property
    def in_flight(self) -> bool:
        return bool(self._pending_writes or self.run.model_call or self.run.running_calls)

    async def record(self, *events: Event, sync: bool = False) -> None:
        await self.write(lambda tx: tx.append(self.place, *events), sync=sync)

    async def write(self, work: Callable[[Transaction], T], *, sync: bool = False) -> T:
        """Raises `StaleWriter`, and writes nothing, if the run was ended or taken over."""
        # A write is committed even if its caller is cancelled, so the state must still follow it.
        self._pending_writes += 1
        task = asyncio.create_task(self._write(work, sync))
        task.add_done_callback(self._write_done)
        return await asyncio.shield(task)

    async def writes_landed(self) -> None:
        async with self._writing:
            pass

    async def stop_tree(self, error: RunError) -> None:
        await stop(self.host, self.tree_id, "failed", error)
        self.thread.apply(self.host.journal.log.thread(self.place.thread_id, self.thread.seq))

    def save_stopwatch(self, tx: Transaction) -> None:
        self.stopwatch.saved = self.stopwatch.used
        tx.ledger.set_active_seconds(self.tree_id, self.stopwatch.saved)

    def _write_done(self, task: "asyncio.Task[T]") -> None:
        self._pending_writes -= 1
        if not task.cancelled():
            task.exception()  # Marks it as retrieved, as the caller may have been cancelled.

    async def _write(self, work: Callable[[Transaction], T], sync: bool) -> T:
        def guarded(tx: Transaction) -> tuple[T, Transaction]:
            self.host.check_owner(tx, self.tree_id)
            tx.expect(self.place, self.thread.seq)
            if self.stopwatch.used - self.stopwatch.saved > _UNSAVED_SECONDS:
                self.save_stopwatch(tx)
            return work(tx), tx

        async with self._writing:
            while True:
                try:
                    result, tx = await self.host.journal.write(guarded, sync=sync, brief=True)
                except StorageError as error:
                    # Keep trying, so that a finished call is not repeated once there is space.
                    self.runtime.on_storage_error(error)
                    if self.host.presence.draining:
                        raise
                    await asyncio.sleep(_STORAGE_RETRY_SECONDS)
                else:
                    thread_id = self.place.thread_id
                    self.thread.apply(e for e in tx.entries if e.place.thread_id == thread_id)
                    return result

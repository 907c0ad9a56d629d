"""One run while this process advances it. Its state changes only by what it writes."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import LimitReached, StorageError
from prompt_objects.core.events import CallFinished, CallStarted, Event, Place
from prompt_objects.core.fold import ThreadState
from prompt_objects.core.notes_shown import Notebook
from prompt_objects.core.views import RunError
from prompt_objects.journal.db.database import WouldWait
from prompt_objects.journal.ledger import Head
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import stop
from prompt_objects.runtime.limits.budget import Stopwatch, growth_overrun
from prompt_objects.runtime.limits.locks import Locks
from prompt_objects.runtime.loop.hooks import Hooks

T = TypeVar("T")

_STORAGE_RETRY_SECONDS = 1
_UNSAVED_SECONDS = 1


class _Outgrown(StaleWriter, LimitReached):
    """A write would pass a limit. It ends the tree, so nothing may take it for a failed call."""


@dataclass(frozen=True)
class Runtime:
    """What the executions of one engine share. It lasts from an `open` to its close."""

    host: Host
    hooks: Hooks
    locks: Locks
    on_storage_error: Callable[[StorageError], None]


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
        # The workspace's notes as they were last read, with the stamp that they had then.
        self.notes: tuple[object, Notebook] | None = None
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
        """Raises `StaleWriter`, and writes nothing, if the run was ended or taken over.

        A write that would pass `tool_calls` or `stored_mb` ends the tree, and so raises it too.
        """
        guarded = partial(self._guarded, work)
        if not (sync or self._pending_writes):
            try:
                result = self._follow(*self.host.journal.write_at_once(guarded))
            except (WouldWait, StorageError, _Outgrown):
                pass  # Nothing was written. The task below waits, tries again or ends the tree.
            except Exception:
                await asyncio.sleep(0)
                raise
            else:
                await asyncio.sleep(0)  # Even a run that only writes lets others work, and stop it.
                return result
        # A write is committed even if its caller is cancelled, so the state must still follow it.
        self._pending_writes += 1
        task = asyncio.create_task(self._write(guarded, sync))
        task.add_done_callback(self._write_done)
        return await asyncio.shield(task)

    async def writes_landed(self) -> None:
        async with self._writing:
            pass

    async def fail(self, run_id: str, limit: LimitReached) -> None:
        """End this run, or one that it descends from, with all below that."""
        await stop(self.host, run_id, "failed", RunError(code=limit.code, message=str(limit)))
        self.thread.apply(self.host.journal.log.thread(self.place.thread_id, self.thread.seq))

    def save_stopwatch(self, tx: Transaction) -> None:
        self.stopwatch.saved = self.stopwatch.used
        tx.ledger.set_active_seconds(self.tree_id, self.stopwatch.saved)

    def _write_done(self, task: "asyncio.Task[T]") -> None:
        self._pending_writes -= 1
        if not task.cancelled():
            task.exception()  # Marks it as retrieved, as the caller may have been cancelled.

    def _guarded(self, work: Callable[[Transaction], T], tx: Transaction) -> tuple[T, Transaction]:
        self.host.check_owner(tx, self.tree_id)
        tx.expect(self.place, self.thread.seq)
        if self.stopwatch.used - self.stopwatch.saved > _UNSAVED_SECONDS:
            self.save_stopwatch(tx)
        result = work(tx)
        calls = sum(self._begins_call(entry.event) for entry in tx.entries)
        if limit := growth_overrun(tx, self.tree_id, self.settings, calls):
            raise _Outgrown(str(limit))
        return result, tx

    def _follow(self, result: T, tx: Transaction) -> T:
        """Bring the thread's state up to a write that has been committed."""
        self.thread.apply(e for e in tx.entries if e.place.thread_id == self.place.thread_id)
        return result

    async def _write(
        self, guarded: Callable[[Transaction], tuple[T, Transaction]], sync: bool
    ) -> T:
        async with self._writing:
            while True:
                try:
                    result, tx = await self._commit(guarded, sync)
                except StorageError as error:
                    # Keep trying, so that a finished call is not repeated once there is space.
                    self.runtime.on_storage_error(error)
                    if self.host.presence.draining:
                        raise
                    await asyncio.sleep(_STORAGE_RETRY_SECONDS)
                else:
                    return self._follow(result, tx)

    async def _commit(self, work: Callable[[Transaction], T], sync: bool) -> T:
        try:
            return await self.host.journal.write(work, sync=sync)
        except _Outgrown as limit:
            # Our state does not follow, so that, as after a cancel, every later write is stale.
            error = RunError(code=limit.code, message=str(limit))
            await stop(self.host, self.tree_id, "failed", error)
            raise

    def _begins_call(self, event: Event) -> bool:
        """A call that is refused has only a result, and one that waits has several starts."""
        if not isinstance(event, CallStarted | CallFinished):
            return False
        call = self.run.calls.get(event.call_id)
        return not (call and call.started)

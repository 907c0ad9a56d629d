"""The local engine: advances the trees that this process owns, as the journal says they can go on.

A run that waits has no task here, and at most an entry in the list of alarms.
"""

import asyncio
import gc
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from prompt_objects.core.decide import End, was_set_back
from prompt_objects.core.errors import PromptObjectsError, StorageError, Unreachable, log
from prompt_objects.core.events import ERASURES, Place
from prompt_objects.core.fold import ThreadState
from prompt_objects.core.retries import LONGEST_WAIT
from prompt_objects.core.text import one_line
from prompt_objects.core.views import RunError
from prompt_objects.journal.db.open_files import Displaced
from prompt_objects.journal.ledger import Head
from prompt_objects.journal.log import UnreadableEvent
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import stop
from prompt_objects.runtime.limits.budget import Stopwatch, deadline_passed
from prompt_objects.runtime.limits.locks import Locks
from prompt_objects.runtime.loop.advance import advance, cut_off, end
from prompt_objects.runtime.loop.alarms import Alarms
from prompt_objects.runtime.loop.execution import Execution, Runtime
from prompt_objects.runtime.loop.hooks import Hooks
from prompt_objects.runtime.loop.waiters import Waiters

_WAKING = ("run_queued", "run_ended", "answered", "child_ended")
_RELEVANT = frozenset({*_WAKING, "asked", "call_paused", "erased"})
_SWEEP_SECONDS = 0.5
_RETRY_SECONDS = 2
_HOT_THREADS = 256
_COLLECT_AFTER_SECONDS = (0.3, 3, 30)
_STAND_DOWN_SECONDS = 10


class Engine:
    """Starts a task for each run that can advance. With `adopts_all`, it resumes orphans too."""

    def __init__(
        self, host: Host, hooks: Hooks, *, adopts_all: bool, locks: Locks | None = None
    ) -> None:
        locks = locks or Locks(host.location.state)
        self.runtime = Runtime(host, hooks, locks, self._on_storage_error)
        self._host, self._journal, self._adopts_all = host, host.journal, adopts_all
        self.waiters = Waiters(host.journal)
        self._alarms = Alarms(host.clock)
        self._advancing: dict[str, tuple[Execution, asyncio.Task[None]]] = {}
        self._hot: OrderedDict[str, ThreadState] = OrderedDict()
        self._stopwatches: WeakValueDictionary[str, Stopwatch] = WeakValueDictionary()
        # A process that is no server takes over orphaned trees only in these threads.
        self._wanted: set[str] = set()
        # Keeps `settle` from returning between taking a tree over and waking it.
        self._adopting = asyncio.Lock()
        self._cursor = host.journal.log.cursor()
        self._last_error = ""
        self._collecting: list[asyncio.TimerHandle] = []
        self._loops = [
            asyncio.create_task(self._forever(loop))
            for loop in (self._listen, self._wake_due, self._sweep)
        ]

    def watch_thread(self, thread_id: str) -> None:
        self._wanted.add(thread_id)

    async def watch_message(self, place: Place) -> None:
        """Called for a message that this process has just stored."""
        self.watch_thread(place.thread_id)

    async def settle(self) -> None:
        """Wait until each of our runs has ended, or waits for a person or a distant time."""
        async with self._adopting:
            await self._adopt()
        while True:
            self._catch_up()
            if tasks := [task for _, task in self._advancing.values()]:
                await self.waiters.unless_failed(asyncio.wait(tasks))
            elif self._expects_work():
                await self.waiters.unless_failed(asyncio.sleep(0.05))
            else:
                return

    async def check(self) -> None:
        """Raises if this process cannot do its work now."""
        await self._journal.check()

    async def drain(self, grace: float) -> None:
        """Start nothing more, and give what is in flight some seconds to finish."""
        self._host.presence.drain()
        for execution, task in self._advancing.values():
            if not execution.in_flight:
                task.cancel()
        try:
            if tasks := [task for _, task in self._advancing.values()]:
                await asyncio.wait(tasks, timeout=grace)
        finally:
            self.waiters.fail(PromptObjectsError("The environment was closed; the run is stored."))
            remaining = [*self._loops, *(task for _, task in self._advancing.values())]
            for task in remaining:
                task.cancel()
            await asyncio.wait(remaining)

    def _expects_work(self) -> bool:
        return self._alarms.is_due_within(LONGEST_WAIT)

    async def _forever(self, step: Callable[[], Coroutine[Any, Any, None]]) -> None:
        while True:
            try:
                await step()
            except StorageError as error:
                self._on_storage_error(error)
                await asyncio.sleep(_RETRY_SECONDS)
            except Exception:
                log.exception("The engine met an unexpected error, and goes on.")
                await asyncio.sleep(_RETRY_SECONDS)

    async def _listen(self) -> None:
        change = self._journal.next_change(_RELEVANT)
        self._catch_up()
        await change.wait()

    async def _wake_due(self) -> None:
        for thread_id in await self._alarms.due():
            self._wake(thread_id)

    async def _sweep(self) -> None:
        self._journal.database.files.check()
        async with self._adopting:
            await self._adopt()
        self._host.presence.publish(permits=self._host.permits.use())
        await asyncio.sleep(_SWEEP_SECONDS)

    def _catch_up(self) -> None:
        to_wake = {}
        for event in self._journal.log.headlines(self._cursor):
            self._cursor = event.id
            self.waiters.notice(event.kind, event.thread_id, event.run_id, event.tree_id)
            if event.kind in _WAKING:
                to_wake[event.thread_id] = True
            if event.kind == "run_ended":
                self._host.output_types.pop(event.run_id, None)
            if event.kind == "run_ended" and event.thread_id in self._advancing:
                execution, task = self._advancing[event.thread_id]
                if execution.run_id == event.run_id and not execution.run.ended:
                    task.cancel()
            if event.kind == "erased":
                self._forget(event.thread_id, event.id)
        for thread_id in to_wake:
            self._wake(thread_id)

    def _forget(self, thread_id: str, cursor: int) -> None:
        """Drop what was read before an erasure. A run that is at work starts again from there."""
        self._hot.clear()
        self._journal.database.forget()
        # A fold is in a cycle of references, and an idle server would never collect it. A run that
        # is being cancelled may still hold its fold at the first try.
        for timer in self._collecting:
            timer.cancel()
        later = asyncio.get_running_loop().call_later
        self._collecting = [later(seconds, gc.collect) for seconds in _COLLECT_AFTER_SECONDS]
        if thread_id in self._advancing:
            execution, task = self._advancing[thread_id]
            if execution.thread.erased_at < cursor:
                task.cancel()
        if thread_id == ERASURES:  # A run's end may be erased before this process has read it.
            with suppress(StorageError), self._journal.ledger() as ledger:
                for each, (_, task) in self._advancing.items():
                    if not (task.cancelling() or ledger.last_event_at(each)):
                        task.cancel()

    async def _adopt(self) -> None:
        presence = self._host.presence
        if self._host.presence.draining or not (self._adopts_all or self._wanted):
            return
        with self._journal.ledger() as ledger:
            dead = [o for o in ledger.owners() if o != presence.id and not presence.is_alive(o)]
            wanted = None if self._adopts_all else list(self._wanted)
            if not dead or not ledger.trees_of(dead, wanted):
                return

        def take_over(tx: Transaction) -> list[str]:
            threads = []
            for tree_id in tx.ledger.trees_of(dead, wanted):
                tx.ledger.set_owner(tree_id, presence.id)
                threads += tx.ledger.live_threads(tree_id)
            return threads

        for thread_id in await self._journal.write(take_over):
            self._wake(thread_id)
            await asyncio.sleep(0)

    def _wake(self, thread_id: str) -> None:
        if thread_id in self._advancing or self._host.presence.draining:
            return  # The running task checks its thread again when it ends.
        try:
            with self._journal.ledger() as ledger:
                head = ledger.head(thread_id)
            self._alarms.clear(thread_id)
            if not head:
                self._wanted.discard(thread_id)
            elif head.owner != self._host.presence.id:
                pass
            elif not head.parked or self._is_due(head):
                self._start(head)
            elif head.wake_at is not None:
                self._alarms.set(thread_id, head.wake_at)
        except StorageError as error:
            self._on_storage_error(error)
            self._alarms.set(thread_id, self._host.clock() + _RETRY_SECONDS)

    def _is_due(self, head: Head) -> bool:
        if head.wake_at is None or head.wake_at <= (now := self._host.clock()):
            return head.wake_at is not None
        with self._journal.ledger() as ledger:
            return was_set_back(ledger.last_event_at(head.place.thread_id), now)

    def _start(self, head: Head) -> None:
        thread_id = head.place.thread_id
        try:
            thread = self._fold(thread_id)
        except UnreadableEvent as error:
            self._fail(head.place.run_id or "", error)
            return
        if head.place.run_id not in thread.runs:
            return  # The run has just ended, and that event will wake the thread.
        execution = Execution(self.runtime, head, thread, self._stopwatch(head))
        task = asyncio.create_task(self._advance(execution))
        self._advancing[thread_id] = (execution, task)
        task.add_done_callback(partial(self._after_advance, execution))

    def _fold(self, thread_id: str) -> ThreadState:
        thread = self._hot.pop(thread_id, None) or ThreadState()
        newer = self._journal.log.thread(thread_id, thread.seq)
        if thread.seq and any(each.event.kind == "erased" for each in newer):
            thread, newer = ThreadState(), self._journal.log.thread(thread_id)
        thread.apply(newer)
        return thread

    def _stopwatch(self, head: Head) -> Stopwatch:
        tree_id = head.place.tree_id or ""
        on_deadline = partial(self._fail, tree_id, deadline_passed(head.settings))
        fresh = Stopwatch(head.active_seconds, head.settings.deadline, on_deadline)
        return self._stopwatches.setdefault(tree_id, fresh)

    def _fail(self, run_id: str, error: Exception) -> None:
        self._host.tasks.start(stop(self._host, run_id, "failed", self._explain(error)))

    async def _advance(self, execution: Execution) -> None:
        try:
            try:
                await advance(execution)
            except* (StaleWriter, StorageError):
                raise
            except* Exception as group:
                await end(execution, End(error=self._explain(group.exceptions[0])))
        except* asyncio.CancelledError:
            await _record_interruption(execution)
        except* StaleWriter:
            pass
        except* StorageError as group:
            self._on_storage_error(group.exceptions[0])
            if group.subgroup(Unreachable):
                await _record_interruption(execution)
            await asyncio.sleep(0 if self._host.presence.draining else _RETRY_SECONDS)

    def _after_advance(self, execution: Execution, task: "asyncio.Task[None]") -> None:
        thread_id = execution.place.thread_id
        del self._advancing[thread_id]
        if not task.cancelling():  # Or its thread may have been erased.
            self._hot[thread_id] = execution.thread
        if len(self._hot) > _HOT_THREADS:
            self._hot.popitem(last=False)
        self._wake(thread_id)

    def _explain(self, error: Exception) -> RunError:
        if isinstance(error, PromptObjectsError):
            return RunError(code=error.code, message=self._host.scrub(str(error)))
        log.debug("A run failed on an unexpected error.", exc_info=error)
        what = one_line(self._host.scrub(repr(error)), 500)
        message = f"Unexpected {what}. If it happens again, report it."
        return RunError(code="internal", message=message)

    def _on_storage_error(self, error: Exception) -> None:
        is_final = isinstance(error, Displaced)
        is_told = self.waiters.fail(error) and not (is_final and self._adopts_all)
        if not is_told and str(error) != self._last_error:
            log.error("%s", error)
        self._last_error = str(error)
        if is_final and not self._host.presence.draining:
            self._host.presence.drain()
            self._host.tasks.start(self._stand_down())

    async def _stand_down(self) -> None:
        """Our lock has moved with the folder, and would keep a process there from our trees."""
        await self.drain(_STAND_DOWN_SECONDS)
        self._host.presence.unregister()


async def _record_interruption(execution: Execution) -> None:
    """Record an orderly stop, which the next process would otherwise count as a crash."""
    with suppress(StaleWriter, StorageError):
        await execution.writes_landed()
        if execution.in_flight:
            await cut_off(execution, crashed=False)

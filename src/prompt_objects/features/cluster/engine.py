"""The engine of a cluster: it advances a tree only while Temporal has given it that tree.

The journal says what can go on, and this engine offers it to Temporal. Offers are repeated until
the tree moves, so a crash between the two loses nothing. Only a tree's owner can write to it.
"""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from weakref import WeakValueDictionary

from temporalio import activity
from temporalio.common import Priority

from prompt_objects.core.errors import PromptObjectsError, StorageError
from prompt_objects.core.events import Place, TreeSettings
from prompt_objects.core.text import digest
from prompt_objects.features.cluster.locks import ClusterLocks
from prompt_objects.features.cluster.temporal import Temporal, stopped, turn
from prompt_objects.features.cluster.workflows import ADVANCE, WAKE, Tree
from prompt_objects.journal.claims import Claims, Ready
from prompt_objects.journal.ledger import Head
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.loop.engine import Engine
from prompt_objects.runtime.loop.execution import Execution
from prompt_objects.runtime.loop.hooks import Hooks
from prompt_objects.runtime.process.children import end_children_of_runs

_SHARED = "trees"
_OFFERS_AT_ONCE = 16
# A command takes every tree that it asked for. Its own permits limit how many advance.
_VOLUNTEER_SLOTS = 10_000
_FIRST_REMINDER, _LONGEST_REMINDER = 2, 60
_RETRY_SECONDS = 0.5


class ClusterEngine(Engine):
    """A server or a worker takes any tree. Another process takes only its own."""

    def __init__(self, host: Host, hooks: Hooks, *, adopts_all: bool) -> None:
        self._locks = ClusterLocks(host)
        super().__init__(host, hooks, adopts_all=adopts_all, locks=self._locks)
        self.temporal = temporal = Temporal(host)
        self._process = host.presence.id
        self._claimed: Counter[str] = Counter()
        # Each tree's settings, and whether a workflow that is just ending has to look again.
        self._offers: dict[str, tuple[TreeSettings, bool]] = {}
        self._awaited: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._changed_threads: set[str] = set()
        self._has_news = asyncio.Event()
        # For each tree that is ready: when it was first seen ready, and when to offer it again.
        self._reminders: dict[str, tuple[float, float]] = {}
        self._loops.append(asyncio.create_task(self._forever(self._relay)))
        queue = _SHARED if adopts_all else self._process
        # Twice its permits, so that none idles while a tree is being handed over.
        slots = 2 * host.manifest.limits.workers if adopts_all else _VOLUNTEER_SLOTS
        take_trees = partial(temporal.run_activity, queue, self._take, slots)
        self._pollers = [
            asyncio.create_task(self._forever(each))
            for each in (temporal.run_workflows, take_trees)
        ]

    def watch_thread(self, thread_id: str) -> None:
        if not self._adopts_all:
            self._wanted.add(thread_id)
        self._changed_threads.add(thread_id)
        self._has_news.set()

    async def watch_message(self, place: Place) -> None:
        """Wait until Temporal gives us the tree, so that a program cannot submit faster."""
        self.watch_thread(place.thread_id)
        with suppress(PromptObjectsError, TimeoutError):  # The message is stored in any case.
            self._catch_up()
            if place.tree_id in self._offers and not self._adopts_all:
                given = self._awaited.setdefault(place.tree_id, asyncio.Event())
                async with asyncio.timeout(self.temporal.failover):
                    await self.waiters.unless_failed(given.wait())

    async def check(self) -> None:
        await super().check()
        await self.temporal.check()

    async def drain(self, grace: float) -> None:
        for poller in self._pollers:
            poller.cancel()
        try:
            await super().drain(grace)
        finally:
            await stopped(self._pollers)

    @activity.defn(name=ADVANCE)
    async def _take(self, tree_id: str) -> bool:
        holding = asyncio.create_task(self._hold(tree_id, turn()))
        while True:
            with suppress(asyncio.CancelledError):
                await asyncio.wait([holding], timeout=self.temporal.beat)
            if holding.done():
                return holding.result()
            # If Temporal times us out, the tree stays ours until another process claims it.
            # But we free the slot, or repeated attempts at the same trees would fill them all.
            if (why := activity.cancellation_details()) and (why.not_found or why.timed_out):
                return False
            activity.heartbeat()

    async def _hold(self, tree_id: str, turn: float) -> bool:
        """Own a tree until it has nothing to do. Returns False if we had to stop before that."""
        if (threads := await self._claim(tree_id, turn)) is None:
            return False
        self._claimed[tree_id] += 1
        if given := self._awaited.get(tree_id):
            given.set()
        try:
            for thread_id in threads:
                self._wake(thread_id)
            while True:
                with suppress(StorageError):
                    self._catch_up()
                if tasks := [t for e, t in self._advancing.values() if e.tree_id == tree_id]:
                    await asyncio.wait(tasks)
                elif self._locks.held[tree_id] and not self._host.presence.draining:
                    await asyncio.sleep(_RETRY_SECONDS)  # Stay the owner of its keys.
                else:
                    return not self._host.presence.draining or self._is_at_rest(tree_id)
        finally:
            self._claimed -= Counter([tree_id])

    async def _claim(self, tree_id: str, turn: float) -> list[str] | None:
        while not self._host.presence.draining:
            with suppress(StorageError):
                return await self._journal.write(
                    lambda tx: Claims(tx.connection).claim(tree_id, self._process, turn)
                )
            await asyncio.sleep(_RETRY_SECONDS)
        return None

    def _is_at_rest(self, tree_id: str) -> bool:
        with suppress(StorageError):
            return not self._locks.held[tree_id] and all(
                each.tree_id != tree_id for each in self._ready(owner=self._process)
            )
        return False

    def _start(self, head: Head) -> None:
        if (tree_id := head.place.tree_id or "") in self._claimed:
            super()._start(head)
        else:
            self._offer(tree_id, head.settings, wakes=True)

    def _after_advance(self, execution: Execution, task: "asyncio.Task[None]") -> None:
        super()._after_advance(execution, task)
        if task.cancelling() and not self._host.presence.draining:
            # Whoever cancelled the run could end only the processes on its own machine.
            self._host.tasks.start(asyncio.to_thread(end_children_of_runs, {execution.run_id}))

    def _expects_work(self) -> bool:
        return super()._expects_work() or bool(self._ready(owner=self._process))

    def _ready(self, owner: str | None = None, threads: set[str] | None = None) -> list[Ready]:
        with self._journal.database.connect() as connection:
            return Claims(connection).ready(self._host.clock(), owner, threads)

    def _offer(self, tree_id: str, settings: TreeSettings, *, wakes: bool) -> None:
        if wakes or tree_id not in self._offers:
            self._offers[tree_id] = (settings, wakes)
            self._has_news.set()

    async def _relay(self) -> None:
        if not (self._offers or self._changed_threads):
            self._has_news.clear()
            await self._has_news.wait()
        for each in self._ready(threads=self._changed_threads) if self._changed_threads else ():
            if each.owner != self._process:  # Our own trees are offered when their events arrive.
                self._offer(each.tree_id, each.settings, wakes=True)
        self._changed_threads.clear()
        first = sorted(self._offers, key=lambda id: not self._offers[id][0].attended)
        sending = [self._send(id, *self._offers.pop(id)) for id in first[:_OFFERS_AT_ONCE]]
        for error in filter(None, await asyncio.gather(*sending, return_exceptions=True)):
            raise error

    async def _send(self, tree_id: str, settings: TreeSettings, wakes: bool) -> None:
        volunteer = None if self._adopts_all else self.temporal.queue(self._process)
        signal = {"start_signal": WAKE, "start_signal_args": [volunteer]}
        priority = Priority(
            priority_key=2 if settings.attended else 4, fairness_key=digest(settings.source)[:16]
        )
        try:
            await self.temporal.start(
                Tree, tree_id, _SHARED, priority=priority, **(signal if wakes else {})
            )
        except StorageError:
            self._offer(tree_id, settings, wakes=wakes)
            raise

    async def _adopt(self) -> None:
        """Offer again each tree that has been ready for a while, as its offer may be lost."""
        now, earlier = time.monotonic(), self._reminders
        watched = {each.tree_id: each for each in self._watched()}
        self._reminders = {id: earlier.get(id, (now, now + _FIRST_REMINDER)) for id in watched}
        for id, (since, due) in self._reminders.items():
            if now >= due and id not in self._claimed:
                self._reminders[id] = (since, now + min(3 * (now - since), _LONGEST_REMINDER))
                self._offer(id, watched[id].settings, wakes=not self._adopts_all)

    def _watched(self) -> list[Ready]:
        """The leader watches all trees. A command watches those that it or its runs wait for."""
        if self._host.presence.draining or (
            self._adopts_all and not self._host.presence.info.runs_background
        ):
            return []
        with self._journal.database.connect() as connection:
            holders = Claims(connection).holders()
        if self._adopts_all:
            return [*self._ready(), *holders]
        blockers = holders if self._locks.held else []
        return [*self._ready(owner=self._process), *self._ready(threads=self._wanted), *blockers]

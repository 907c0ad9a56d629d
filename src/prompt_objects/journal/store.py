"""The journal of one environment: immediate reads, ordered writes, and change notifications."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from secrets import token_hex
from typing import Protocol, TypeVar

from prompt_objects.core.errors import StorageError
from prompt_objects.core.events import Delta, Entry
from prompt_objects.journal.db.database import Database
from prompt_objects.journal.ledger import Ledger
from prompt_objects.journal.log import Log
from prompt_objects.journal.reader import Reader
from prompt_objects.journal.search.backlog import catch_up, events_behind
from prompt_objects.journal.transaction import Transaction
from prompt_objects.journal.writer import Write, Writer

T = TypeVar("T")
_Fence = Callable[[Transaction], None]
# A small write may still fit on a disk that refuses most messages.
_PROBE_BYTES = 256 * 1024


class Observer(Protocol):
    """Told of each run that this process ends, once that is stored."""

    def run_ended(self, run_id: str) -> None: ...

    def close(self) -> None: ...


class Journal:
    """Joins a database with its reader, its event log and its one writer."""

    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self.database = database
        self.read = Reader(self.database)
        self.log = Log(self.database)
        self.clock = clock
        self.observer: Observer | None = None
        # A check that may refuse each write of the task that sets it, and of tasks that it starts.
        self.fence: ContextVar[_Fence | None] = ContextVar("fence", default=None)
        self._writer: Writer | None = None
        self._unindexed = 0.0
        self._poller: asyncio.Task[None] | None = None
        self._changes: dict[frozenset[str] | None, asyncio.Event] = {}

    @contextmanager
    def ledger(self) -> Iterator[Ledger]:
        """For reading only; a write has its own."""
        with self.database.connect() as connection:
            yield Ledger(connection)

    async def write(self, work: Callable[[Transaction], T], *, sync: bool = False) -> T:
        """Run `work` atomically. It goes ahead even if the caller is cancelled meanwhile."""
        return await self._submit(self._fenced(work), sync)

    def write_at_once(self, work: Callable[[Transaction], T]) -> T:
        """For work that is quick enough for the event loop. May raise `WouldWait`."""
        return self._started_writer().commit_at_once(self._fenced(work))

    def _fenced(self, work: Callable[[Transaction], T]) -> Callable[[Transaction], T]:
        if not (fence := self.fence.get()):
            return work

        def fenced(tx: Transaction) -> T:
            fence(tx)
            return work(tx)

        return fenced

    def _started_writer(self) -> Writer:
        self._writer = self._writer or Writer(self.database, self.clock, self._committed)
        return self._writer

    def _submit(self, work: Callable[[Transaction], T], sync: bool = False) -> "asyncio.Future[T]":
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._started_writer().add(Write(work, sync, done))
        return done

    async def update_index(self) -> None:
        """Before a search. If the database takes no write, what is indexed can still be found."""
        with self.database.connect() as connection:
            is_behind = events_behind(connection) > 0
        if is_behind:
            with suppress(StorageError):
                await self._index()

    def _index(self) -> "asyncio.Future[None]":
        self._unindexed = 0
        return self._submit(lambda tx: catch_up(tx.connection))

    async def check(self) -> None:
        """Raises if a message could not be stored now. After a failed write, it tries one."""
        self.database.files.check()
        await asyncio.to_thread(self.log.cursor)
        if damage := self.database.damage:
            raise damage
        self.database.check_room()
        if (writer := self._writer) and writer.has_failed:
            await self._write_probe(token_hex(_PROBE_BYTES // 2))
            await self._write_probe("")
            writer.has_failed = False

    async def _write_probe(self, text: str) -> None:
        await self.write(lambda tx: tx.ledger.set_background_state("probe", "", text))

    def next_change(self, kinds: frozenset[str] | None = None) -> asyncio.Event:
        """An event that is set at any process's next commit. Get it before reading, to miss none.

        With `kinds`, this process's commits of other kinds of event may set it a little later.
        """
        if not self._poller:
            self._poller = asyncio.create_task(self.database.watch(self._announce))
        return self._changes.setdefault(kinds, asyncio.Event())

    async def follow(self, cursor: int) -> AsyncIterator[Entry | Delta]:
        """Every event after `cursor`, once and in order, with streaming text in between."""
        delta_cursor = 0
        while True:
            change = self.next_change()
            page = await asyncio.to_thread(self.log.page, cursor, delta_cursor, None, None)
            cursor, delta_cursor = page.cursor, page.delta_cursor
            for item in page.items:
                yield item
            await (asyncio.sleep(0) if page.more else change.wait())

    async def aclose(self) -> None:
        if self._poller:
            self._poller.cancel()
            await asyncio.wait([self._poller])
        if self._writer:
            await self._writer.aclose()
        if self.observer:
            await asyncio.to_thread(self.observer.close)
        self._writer = self._poller = self.observer = None
        self._changes.clear()
        self.database.close()

    def _committed(self, transactions: Sequence[Transaction]) -> None:
        if self.observer:
            for run_id in (run_id for tx in transactions for run_id in tx.ended):
                self.observer.run_ended(run_id)
        self._unindexed += sum(tx.unindexed for tx in transactions)
        if self._unindexed >= self.database.index_at and self._writer:
            # Nobody waits for it. If it fails, the next batch or search does its work too.
            self._index().cancel()
        self._announce({entry.event.kind for tx in transactions for entry in tx.entries})

    def _announce(self, written: Collection[str] | None = None) -> None:
        for kinds in list(self._changes):
            if kinds is None or written is None or not kinds.isdisjoint(written):
                self._changes.pop(kinds).set()

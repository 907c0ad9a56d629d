"""The journal of one environment: reads at once, writes in order, and word of changes.

One thread does all of a process's writing. It commits whatever has queued up as one transaction,
so the event loop never waits for the disk and many runs share one sync.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

from sqlalchemy.exc import DBAPIError

from prompt_objects.core.events import Delta, Entry
from prompt_objects.journal.database import Database
from prompt_objects.journal.ledger import Ledger
from prompt_objects.journal.log import Log
from prompt_objects.journal.reader import Reader
from prompt_objects.journal.transaction import Transaction

T = TypeVar("T")
_Fence = Callable[[Transaction], None]

_LARGEST_BATCH = 64


class Observer(Protocol):
    """Told of each run that this process ends, once that is stored."""

    def run_ended(self, run_id: str) -> None: ...

    def close(self) -> None: ...


@dataclass
class _Write:
    work: Callable[[Transaction], Any]
    sync: bool
    fence: _Fence | None
    done: "asyncio.Future[Any]"
    result: Any = None
    error: Exception | None = None
    ended: list[str] = field(default_factory=list)


class Journal:
    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self.database = database
        self.read = Reader(self.database)
        self.log = Log(self.database)
        self.clock = clock
        self.observer: Observer | None = None
        # Set in a task, it may refuse each write of that task and of those that it starts.
        self.fence: ContextVar[_Fence | None] = ContextVar("fence", default=None)
        self._queue: SimpleQueue[_Write | None] = SimpleQueue()
        self._writer: threading.Thread | None = None
        self._poller: asyncio.Task[None] | None = None
        self._change: asyncio.Event | None = None

    @contextmanager
    def ledger(self) -> Iterator[Ledger]:
        """For reading only; a write has its own."""
        with self.database.connect() as connection:
            yield Ledger(connection)

    async def write(self, work: Callable[[Transaction], T], *, sync: bool = False) -> T:
        """Run `work` atomically. It goes ahead even if the caller is cancelled meanwhile."""
        if not self._writer:
            self._writer = threading.Thread(target=self._write_on, daemon=True)
            self._writer.start()
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._queue.put(_Write(work, sync, self.fence.get(), done))
        return await done

    def next_change(self) -> asyncio.Event:
        """Set at the next commit of any process. Take it before reading, so as to miss none."""
        if not self._poller:
            self._poller = asyncio.create_task(self.database.watch(self._announce))
        if not self._change:
            self._change = asyncio.Event()
        return self._change

    async def follow(
        self,
        cursor: int,
        *,
        tree_id: str | None = None,
        thread_ids: Collection[str] | None = None,
    ) -> AsyncIterator[Entry | Delta]:
        """Every event after `cursor`, once and in order, with streaming text in between."""
        delta_cursor = 0
        while True:
            change = self.next_change()
            page = self.log.page(cursor, delta_cursor, tree_id, thread_ids)
            cursor, delta_cursor = page.cursor, page.delta_cursor
            for item in page.items:
                yield item
            await (asyncio.sleep(0) if page.more else change.wait())

    async def aclose(self) -> None:
        if self._poller:
            self._poller.cancel()
            await asyncio.wait([self._poller])
        if self._writer:
            self._queue.put(None)
            await asyncio.to_thread(self._writer.join)
        if self.observer:
            await asyncio.to_thread(self.observer.close)
        self._writer = self._poller = self._change = self.observer = None
        self.database.close()

    def _announce(self) -> None:
        if self._change:
            self._change.set()
            self._change = None

    def _write_on(self) -> None:
        closing_down = False
        while not closing_down:
            taken = [self._queue.get()]
            while len(taken) < _LARGEST_BATCH and not self._queue.empty():
                taken.append(self._queue.get())
            batch = [write for write in taken if write]
            closing_down = len(batch) < len(taken)
            if batch:
                self._commit(batch)
                with suppress(RuntimeError):  # the loop has closed; nobody waits any more
                    batch[-1].done.get_loop().call_soon_threadsafe(self._settle, batch)

    def _commit(self, batch: list[_Write]) -> None:
        try:
            with self.database.writing(any(write.sync for write in batch)) as connection:
                for write in batch:
                    try:
                        with self.database.savepoint(connection):
                            tx = Transaction(connection, self.clock())
                            if write.fence:
                                write.fence(tx)
                            write.result, write.ended = write.work(tx), tx.ended
                    except DBAPIError:
                        raise  # the whole transaction may have been rolled back
                    except Exception as error:
                        write.error = error
        except Exception as error:
            for write in batch:
                write.error = error

    def _settle(self, batch: list[_Write]) -> None:
        for write in batch:
            if self.observer and not write.error:
                for run_id in write.ended:
                    self.observer.run_ended(run_id)
            if write.done.cancelled():
                continue
            if write.error:
                write.done.set_exception(write.error)
            else:
                write.done.set_result(write.result)
        self._announce()

"""Commits a process's writes, and never lets the event loop wait.

A write that must reach the disk, may take long or finds the database taken goes to a thread, which
commits many in one transaction. The brief ones of each step are committed on the loop: handing one
over costs more than committing it.
"""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeVar

from sqlalchemy.exc import DBAPIError

from prompt_objects.core.errors import StorageError
from prompt_objects.journal.db.database import Database, WouldWait
from prompt_objects.journal.transaction import Transaction

T = TypeVar("T")

_LARGEST_BATCH = 64


@dataclass
class Write:
    work: Callable[[Transaction], Any]
    sync: bool
    done: "asyncio.Future[Any]"
    tx: Transaction | None = None
    result: Any = None
    error: Exception | None = None


class Writer:
    def __init__(
        self,
        database: Database,
        clock: Callable[[], float],
        on_commit: Callable[[Sequence[Transaction]], None],
    ) -> None:
        self._database, self._clock, self._on_commit = database, clock, on_commit
        self._queue: SimpleQueue[Write | None] = SimpleQueue()
        self._handed_over = 0
        # Whether the database has refused a commit, since someone last reset this.
        self.has_failed = False
        self._thread = threading.Thread(target=self._write_on, daemon=True)
        self._thread.start()

    def add(self, write: Write) -> None:
        self._handed_over += 1
        self._queue.put(write)

    def commit_at_once(self, work: Callable[[Transaction], T]) -> T:
        # While the thread has work, all writes go to it, or it might never get the lock.
        if self._handed_over:
            raise WouldWait
        # This commit waits for nothing, so a second look at the files would tell no more.
        self._database.files.check()
        with self._database.writing_at_once() as connection:
            result = work(tx := Transaction(connection, self._clock()))
        self._on_commit([tx])
        return result

    async def aclose(self) -> None:
        self._queue.put(None)
        await asyncio.to_thread(self._thread.join)

    def _write_on(self) -> None:
        while self._write_next():
            pass

    def _write_next(self) -> bool:
        """False if it is time to close. Nothing of a batch stays in memory while it waits."""
        taken = [self._queue.get()]
        while len(taken) < _LARGEST_BATCH and not self._queue.empty():
            taken.append(self._queue.get())
        if batch := [write for write in taken if write]:
            self._commit(batch)
            with suppress(RuntimeError):  # the loop has closed; nobody waits any more
                batch[-1].done.get_loop().call_soon_threadsafe(self._settle, batch)
        return len(batch) == len(taken)

    def _commit(self, batch: list[Write]) -> None:
        try:
            self._database.files.check()
            with self._database.writing(any(write.sync for write in batch)) as connection:
                for write in batch:
                    try:
                        with self._database.savepoint(connection):
                            write.tx = Transaction(connection, self._clock())
                            write.result = write.work(write.tx)
                    except DBAPIError:
                        raise  # the whole transaction is rolled back, or may have been
                    except Exception as error:
                        write.error = error
            # A commit to a deleted file succeeds, and must not be acknowledged.
            self._database.files.check()
        except Exception as error:
            self.has_failed |= isinstance(error, StorageError)
            for write in batch:
                write.error = error

    def _settle(self, batch: list[Write]) -> None:
        self._handed_over -= len(batch)
        for write in batch:
            if write.done.cancelled():
                continue
            if write.error:
                write.done.set_exception(write.error)
            else:
                write.done.set_result(write.result)
        self._on_commit([write.tx for write in batch if write.tx and not write.error])

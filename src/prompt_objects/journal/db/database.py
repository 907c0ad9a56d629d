"""What the journal needs of a database. `sqlite.py` and `postgres.py` supply it.

Writes take turns, across all processes. So a write may check and then act, and events become
visible in the order of their ids, which lets a follower's cursor be one number.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, NoReturn

from sqlalchemy import ColumnElement, Connection, Engine

from prompt_objects.core.errors import StorageError
from prompt_objects.journal.db.open_files import OpenFiles


class Damaged(StorageError):
    """Trying again will not help."""


class WouldWait(Exception):
    """Nothing was written, as that could not be done at once."""


class Room(NamedTuple):
    """In bytes. `free` holds nothing, and `by_table` is empty if the database cannot tell."""

    total: int
    free: int
    by_table: dict[str, int]


class Database(ABC):
    # Once damage has been found, nothing more is written.
    damage: Damaged | None = None

    # The share of a batch at which waiting events are indexed.
    index_at: float = 1

    files: OpenFiles
    _engine: Engine

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        self.files.raise_if_lost()
        with self.explained(), self._engine.connect() as connection:
            yield connection

    def close(self) -> None:
        self._engine.dispose()
        self.files.clear()

    def check_room(self) -> None:
        """Raises if the disk is seen to be full. A server's disk shows only in a failed write."""
        return

    def forget(self) -> None:
        """Drop the compiled statements, each of which keeps the values of its first use."""
        self._engine.clear_compiled_cache()

    def free_share(self) -> float:
        """How much of its room holds nothing, as far as that is known."""
        return 0

    @abstractmethod
    def compact(self) -> None:
        """Write it all anew, so that what was deleted is in none of its files. Writes wait."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Connection]:
        """Several reads that see one moment."""

    @abstractmethod
    def writing(self, sync: bool) -> AbstractContextManager[Connection]:
        """Any commit survives a killed process; one with `sync` survives a power cut too."""

    def writing_at_once(self) -> AbstractContextManager[Connection]:
        """As `writing` with no sync, if that waits for no lock, disk or network."""
        raise WouldWait

    @abstractmethod
    def savepoint(self, connection: Connection) -> AbstractContextManager[None]:
        """Undo only the enclosed writes if they raise. After a `DBAPIError`, all may be undone."""

    @abstractmethod
    def explained(self) -> AbstractContextManager[None]:
        """Turn the driver's failures into plain words."""

    @abstractmethod
    async def watch(self, on_change: Callable[[], None]) -> NoReturn:
        """Call back at the start, after the commits of any process, and whenever in doubt."""

    @abstractmethod
    def room(self, connection: Connection) -> Room:
        """It may read the whole database."""

    @abstractmethod
    def stored_size(self, column: ColumnElement[Any]) -> ColumnElement[int]:
        """The bytes that a value takes."""

    @abstractmethod
    def health(self, connection: Connection) -> dict[str, Any]:
        """Facts for diagnostics. It may read the whole database, and may raise `Damaged`."""

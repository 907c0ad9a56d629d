"""The SQLite file: connections, transactions, and its failures in plain words."""

import asyncio
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock
from sqlalchemy import URL, ColumnElement, Connection, LargeBinary, cast, create_engine, event, func
from sqlalchemy.exc import DBAPIError

from prompt_objects.core.errors import StorageError
from prompt_objects.journal.db.database import Damaged, Database, Room, WouldWait
from prompt_objects.journal.db.open_files import OpenFiles
from prompt_objects.journal.db.prepared import sqlite_driver
from prompt_objects.journal.db.schema import REVISION

_BUSY_SECONDS = 60
_POLL_SECONDS = 0.05
# Polling is most of what an idle server does, so after five quiet seconds it polls less often.
_QUIET_POLLS, _QUIET_POLL_SECONDS = 100, 0.25
_COMMITS_A_CHECKPOINT = 200
_LEAST_FREE_BYTES = 1024 * 1024
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_ADVICE = {
    sqlite3.SQLITE_FULL: "The disk is full. Free some space; what was stored is safe.",
    sqlite3.SQLITE_IOERR: "The disk may be full or failing. Free some space, then try again.",
    sqlite3.SQLITE_READONLY: "Make the file and its folder writable.",
    sqlite3.SQLITE_CANTOPEN: "Check that its folder exists and is writable.",
    sqlite3.SQLITE_BUSY: "Another program has held it for a minute. Close that program.",
}


class Sqlite(Database):
    def __init__(self, path: Path, migration_lock: Path, files: OpenFiles | None = None) -> None:
        self.path, self.files, self._migration_lock = path, files or OpenFiles(), migration_lock
        # It never writes. It sees the others' commits, and keeps the three files open.
        self._watcher: sqlite3.Connection | None = None
        self._opening = threading.RLock()
        self._impatient: Connection | None = None
        self._commits = 0
        # We write BEGIN ourselves: the driver's own would defer the lock, and fail to upgrade it.
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            isolation_level="AUTOCOMMIT",
            max_overflow=-1,
            connect_args={"timeout": _BUSY_SECONDS},
        )
        event.listen(self._engine, "connect", _configure)
        # A new connection would create an empty journal, or open the one that took our place.
        event.listen(self._engine, "do_connect", lambda *_: self.files.check())
        self._opened()

    def connect(self) -> AbstractContextManager[Connection]:  # type: ignore[override]
        self._opened()
        return super().connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.connect() as connection, _begun(connection, "BEGIN"):
            yield connection

    @contextmanager
    def writing(self, sync: bool) -> Iterator[Connection]:
        if self.damage:
            raise self.damage
        with self.connect() as connection:
            _driver(connection).execute(f"PRAGMA synchronous={'FULL' if sync else 'NORMAL'}")
            with _begun(connection, "BEGIN IMMEDIATE"):
                yield connection

    @contextmanager
    def writing_at_once(self) -> Iterator[Connection]:
        # A checkpoint waits for the disk, so now and then a commit goes to the writer's thread.
        self._commits += 1
        if self.damage or self._commits % _COMMITS_A_CHECKPOINT == 0:
            raise WouldWait
        try:
            connection = self._impatient = self._impatient or self._connect_impatiently()
            transaction = _begun(connection, "BEGIN IMMEDIATE")
        except (sqlite3.Error, DBAPIError):
            raise WouldWait from None
        with self.explained(), transaction:
            yield connection

    def close(self) -> None:
        if self._impatient:
            self._impatient.invalidate()
            self._impatient = None
        if self._watcher:
            self._watcher.close()
            self._watcher = None
        super().close()

    def check_room(self) -> None:
        with suppress(OSError):
            disk = shutil.disk_usage(self.path)
            if disk.total and disk.free < _LEAST_FREE_BYTES:  # Some file systems give no sizes.
                raise StorageError(f"Cannot use {self.path}. {_ADVICE[sqlite3.SQLITE_FULL]}")

    def free_share(self) -> float:
        with self.connect() as connection:
            free, pages = (
                connection.exec_driver_sql(f"PRAGMA {name}").scalar_one()
                for name in ("freelist_count", "page_count")
            )
        return float(free / pages)

    def compact(self) -> None:
        if self.damage:
            raise self.damage
        with self.connect() as connection:
            _driver(connection).execute("PRAGMA synchronous=FULL")
            _driver(connection).execute("VACUUM")
            # The old pages are in the file until the log is copied over them, and then in the log.
            deadline = time.monotonic() + _BUSY_SECONDS
            while _driver(connection).execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise StorageError(f"Cannot use {self.path}. {_ADVICE[sqlite3.SQLITE_BUSY]}")
                time.sleep(_POLL_SECONDS)  # It does not wait for another checkpoint by itself.

    @contextmanager
    def savepoint(self, connection: Connection) -> Iterator[None]:
        driver = _driver(connection)
        driver.execute("SAVEPOINT work")
        try:
            yield
        except Exception:
            if driver.in_transaction:
                driver.execute("ROLLBACK TO work")
            raise
        finally:
            if driver.in_transaction:
                driver.execute("RELEASE work")

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
            if code in _DAMAGED:
                self._give_up(str(cause))
            if code in _ADVICE:
                raise StorageError(f"Cannot use {self.path} ({cause}). {_ADVICE[code]}") from None
            raise

    async def watch(self, on_change: Callable[[], None]) -> NoReturn:
        """A connection's `data_version` changes whenever another one commits."""
        seen, unchanged = None, 0
        while True:
            version = None
            with suppress(StorageError), self.explained():
                self.files.raise_if_lost()
                version = self._opened().execute("PRAGMA data_version").fetchone()
            # If that failed, followers read and meet the error themselves.
            if version is None or version != seen:
                seen, unchanged = version, 0
                on_change()
            unchanged += 1
            is_quiet = unchanged > _QUIET_POLLS
            await asyncio.sleep(_QUIET_POLL_SECONDS if is_quiet else _POLL_SECONDS)

    def room(self, connection: Connection) -> Room:
        query = connection.exec_driver_sql
        size, pages, free = (
            query(f"PRAGMA {name}").scalar_one()
            for name in ("page_size", "page_count", "freelist_count")
        )
        by_table: dict[str, int] = {}
        if query("SELECT sqlite_compileoption_used('ENABLE_DBSTAT_VTAB')").scalar():
            by_table = dict(query("SELECT name, pgsize FROM dbstat WHERE aggregate = TRUE").all())
        return Room(size * pages, size * free, by_table)

    def stored_size(self, column: ColumnElement[Any]) -> ColumnElement[int]:
        return func.length(
            column if isinstance(column.type, LargeBinary) else cast(column, LargeBinary)
        )

    def health(self, connection: Connection) -> dict[str, Any]:
        # The messages of a failed check can quote rows, so none is given.
        if connection.exec_driver_sql("PRAGMA quick_check").scalars().all() != ["ok"]:
            self._give_up("it fails SQLite's quick_check")
        return {
            "healthy": True,
            "integrity": "ok",
            "journal_mode": connection.exec_driver_sql("PRAGMA journal_mode").scalar(),
            "size_bytes": _size(self.path),
            "wal_bytes": _size(self.path.with_name(f"{self.path.name}-wal")),
        }

    def _opened(self) -> sqlite3.Connection:
        """The watcher. On first use, also after `close`, the file is created or migrated."""
        with self._opening:
            if self._watcher:
                return self._watcher
            try:
                with self.explained():
                    return self._open()
            except BaseException:
                self.close()
                raise

    def _open(self) -> sqlite3.Connection:
        # SQLite gives the other two files the mode of the first.
        real = os.path.realpath(self.path)
        paths = [self.path, Path(f"{real}-wal"), Path(f"{real}-shm")]
        with suppress(OSError):  # Only a new file: closing one that is in use would drop its locks.
            os.close(os.open(real, os.O_CREAT | os.O_EXCL, 0o600))
        for path in paths:
            with suppress(OSError):
                if (mode := path.stat().st_mode) & 0o077:
                    path.chmod(mode & 0o700)
        self._watcher = watcher = sqlite3.connect(
            self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        if self._revision() != REVISION:
            self._migrate(self._migration_lock)
        watcher.execute("PRAGMA data_version").fetchone()
        for path in paths:
            self.files.add(path)
        return watcher

    def _give_up(self, cause: str) -> NoReturn:
        self.damage = Damaged(
            f"The journal {self.path} is damaged ({cause}), and nothing more is written to it. "
            "Restore a backup, or move it aside to start an empty one; your objects are not in it."
        )
        raise self.damage from None

    def _connect_impatiently(self) -> Connection:
        connection = self._engine.connect()
        for setting in ("busy_timeout=0", "wal_autocheckpoint=0", "synchronous=NORMAL"):
            connection.exec_driver_sql(f"PRAGMA {setting}")
        return connection

    def _revision(self) -> str | None:
        with self.connect() as connection:
            query = connection.exec_driver_sql
            if not query("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").first():
                return None
            return query("SELECT version_num FROM alembic_version").scalar()

    def _migrate(self, lock: Path) -> None:
        from prompt_objects.journal.db.migrations import upgrade

        with FileLock(lock):
            revision = self._revision()
            with self.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.writing(sync=True) as connection:
                upgrade(connection, revision)


def peek(path: Path, query: str) -> object:
    """One value from another environment's journal, which is not changed. None if it has none."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            return next((row[0] for row in connection.execute(query)), None)
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_ERROR, *_DAMAGED):
            return None  # It has no tables or is damaged, so nothing goes on in it.
        raise StorageError(f"Cannot read {path} ({error}).") from None


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    # Keys are told apart by case, and LIKE can then use an index for a prefix.
    connection.execute("PRAGMA case_sensitive_like=ON")


def _driver(connection: Connection) -> sqlite3.Connection:
    driver = sqlite_driver(connection)
    assert driver
    return driver


def _begun(connection: Connection, begin: str) -> sqlite3.Connection:
    """Use it in `with`. The driver then commits, or rolls back if the block or the commit fails."""
    driver = _driver(connection)
    driver.execute(begin)
    return driver

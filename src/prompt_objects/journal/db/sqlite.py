"""The SQLite file: connections, transactions, and its failures in plain words."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from prompt_objects.core.errors import StorageError
from prompt_objects.journal.db.database import Damaged, Database, WouldWait
from prompt_objects.journal.db.prepared import sqlite_driver
from prompt_objects.journal.db.schema import REVISION

_BUSY_SECONDS = 60
_POLL_SECONDS = 0.05
# Polling is most of what an idle server does, so after five quiet seconds it polls less often.
_QUIET_POLLS, _QUIET_POLL_SECONDS = 100, 0.25
_COMMITS_A_CHECKPOINT = 200
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_ADVICE = {
    sqlite3.SQLITE_FULL: "The disk is full. Free some space; what was stored is safe.",
    sqlite3.SQLITE_IOERR: "The disk may be full or failing. Free some space, then try again.",
    sqlite3.SQLITE_READONLY: "Make the file and its folder writable.",
    sqlite3.SQLITE_CANTOPEN: "Check that its folder exists and is writable.",
    sqlite3.SQLITE_BUSY: "Another program has held it for a minute. Close that program.",
}


class Sqlite(Database):
    def __init__(self, path: Path, migration_lock: Path) -> None:
        self.path = path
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
        if self._revision() != REVISION:
            self._migrate(migration_lock)

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.connect() as connection, _transaction(connection, "BEGIN"):
            yield connection

    @contextmanager
    def writing(self, sync: bool) -> Iterator[Connection]:
        if self.damage:
            raise self.damage
        with self.connect() as connection:
            _driver(connection).execute(f"PRAGMA synchronous={'FULL' if sync else 'NORMAL'}")
            with _transaction(connection, "BEGIN IMMEDIATE"):
                yield connection

    @contextmanager
    def writing_at_once(self) -> Iterator[Connection]:
        # A checkpoint waits for the disk, so now and then a commit goes to the writer's thread.
        self._commits += 1
        if self.damage or self._commits % _COMMITS_A_CHECKPOINT == 0:
            raise WouldWait
        with self.explained(), ExitStack() as stack:
            try:
                connection = self._impatient = self._impatient or self._connect_impatiently()
                stack.enter_context(_transaction(connection, "BEGIN IMMEDIATE"))
            except (sqlite3.Error, DBAPIError):
                raise WouldWait from None
            yield connection

    def close(self) -> None:
        if self._impatient:
            self._impatient.invalidate()
            self._impatient = None
        super().close()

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
        watcher = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
        with closing(watcher):
            seen, unchanged = None, 0
            while True:
                version = None
                with suppress(StorageError), self.explained():
                    version = watcher.execute("PRAGMA data_version").fetchone()
                # If that failed, followers read and meet the error themselves.
                if version is None or version != seen:
                    seen, unchanged = version, 0
                    on_change()
                unchanged += 1
                is_quiet = unchanged > _QUIET_POLLS
                await asyncio.sleep(_QUIET_POLL_SECONDS if is_quiet else _POLL_SECONDS)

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


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _configure(connection: sqlite3.Connection, _record: Any) -> None:
    # Keys are told apart by case, and LIKE can then use an index for a prefix.
    connection.execute("PRAGMA case_sensitive_like=ON")


def _driver(connection: Connection) -> sqlite3.Connection:
    driver = sqlite_driver(connection)
    assert driver
    return driver


@contextmanager
def _transaction(connection: Connection, begin: str) -> Iterator[None]:
    driver = _driver(connection)
    driver.execute(begin)
    try:
        yield
        driver.commit()
    except BaseException:
        driver.rollback()
        raise

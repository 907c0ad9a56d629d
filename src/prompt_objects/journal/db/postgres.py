"""The journal in a schema of a PostgreSQL database, which many machines can share."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NoReturn
from zlib import crc32

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.pq import TransactionStatus
from sqlalchemy import ColumnElement, Connection, create_engine, func, text
from sqlalchemy.exc import DBAPIError

from prompt_objects.core.errors import InvalidInput, StorageError, TooLarge, Unreachable
from prompt_objects.core.text import one_line
from prompt_objects.journal.db.database import Database, Room
from prompt_objects.journal.db.dialect import DIALECT
from prompt_objects.journal.db.open_files import OpenFiles
from prompt_objects.journal.db.schema import REVISION

_RECONNECT_SECONDS = 0.5
# Reads block the event loop, so a server that does not answer has to be given up on soon.
_DEFAULTS: dict[str, str | int | None] = {
    "connect_timeout": 3,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
    "application_name": "prompt_objects",
}
_SIZES = text(
    "SELECT relname, pg_total_relation_size(relid) AS size, n_live_tup AS live, n_dead_tup AS dead"
    " FROM pg_stat_user_tables WHERE schemaname = current_schema()"
)
_TABLES = text(
    "SELECT oid::regclass::text FROM pg_class"
    " WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace"
)
_BUSY_SECONDS = 60
_OLDER_READERS = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    " AND pid != pg_backend_pid() AND backend_type IS DISTINCT FROM 'autovacuum worker'"
    " AND greatest(age(backend_xmin), age(backend_xid)) > age((:now % 4294967296)::text::xid)"
)
_SCHEMAS = text("SELECT nspname FROM pg_namespace WHERE starts_with(nspname, :prefix)")


class Postgres(Database):
    index_at = 0.1  # A search would wait too long for a whole batch.

    def __init__(
        self, url: str, schema: str, patience: float, files: OpenFiles | None = None
    ) -> None:
        """`schema` must be a plain identifier. A writer that stalls for `patience` is cut off."""
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # The error's text could quote the password.
            raise InvalidInput(
                "PROMPT_OBJECTS_DATABASE_URL cannot be read. Write it as "
                "postgresql://USER:PASSWORD@HOST:5432/DATABASE, with special characters %-encoded."
            ) from None
        self.schema, self.files = schema, files or OpenFiles()
        self._address = make_conninfo("", **(_DEFAULTS | given))
        self._begin_write = (
            # A frozen process would otherwise hold the write lock for ever.
            f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = {round(patience * 1000)}; "
            f"SET LOCAL tcp_user_timeout = {round(patience * 1000)}; "
            f"SELECT pg_advisory_xact_lock({crc32(schema.encode())}); NOTIFY {schema}"
        )
        self._engine = create_engine(
            f"{DIALECT}://", creator=self._connect, isolation_level="AUTOCOMMIT", max_overflow=-1
        )
        with self.connect() as connection:
            is_current = _revision(connection) == REVISION
        if not is_current:
            self._migrate()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        with self.connect() as connection, _transaction(connection, begin):
            yield connection

    @contextmanager
    def writing(self, sync: bool) -> Iterator[Connection]:
        """Always synced, because our processes outlive a database crash and rely on each commit."""
        with self.connect() as connection, _transaction(connection, self._begin_write):
            yield connection

    def compact(self) -> None:
        """Readers of a table wait too. The server's own log and backups are beyond us."""
        with self.connect() as connection:
            # A row that an older transaction could still see would be copied to the new file.
            now = connection.exec_driver_sql("SELECT pg_current_xact_id()::text::bigint").scalar()
            _keep_trying(lambda: not connection.scalar(_OLDER_READERS, {"now": now}))
            for table in connection.scalars(_TABLES).all():
                _keep_trying(partial(_rewrite, _driver(connection), table))

    @contextmanager
    def savepoint(self, connection: Connection) -> Iterator[None]:
        driver = _driver(connection)
        driver.execute("SAVEPOINT work")
        try:
            yield
        except Exception as error:
            if not driver.closed:
                driver.execute("ROLLBACK TO work; RELEASE work")
            if isinstance(getattr(error, "orig", None), errors.ProgramLimitExceeded):
                raise TooLarge(
                    "PostgreSQL cannot index a name or key of over 2,700 bytes. Use a shorter one."
                ) from None
            raise
        driver.execute("RELEASE work")

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
            said = one_line(str(cause).partition("\n")[0])
            if isinstance(cause, psycopg.OperationalError | errors.IdleInTransactionSessionTimeout):
                raise Unreachable(
                    f"PostgreSQL is not available ({said}). Check that it is running, and "
                    "PROMPT_OBJECTS_DATABASE_URL; then try again."
                ) from None
            if isinstance(cause, errors.InsufficientPrivilege | errors.ReadOnlySqlTransaction):
                raise StorageError(
                    f"PostgreSQL refuses ({said}). PROMPT_OBJECTS_DATABASE_URL must name the "
                    "primary server, and a user who may create schemas in the database."
                ) from None
            raise

    async def watch(self, on_change: Callable[[], None]) -> NoReturn:
        while True:
            with suppress(psycopg.Error):
                connecting = psycopg.AsyncConnection.connect(self._address, autocommit=True)
                async with await connecting as listener:
                    await listener.execute(f"LISTEN {self.schema}")
                    on_change()
                    async for _ in listener.notifies():
                        on_change()
            self._engine.dispose()  # the pool's connections have been lost too
            on_change()
            await asyncio.sleep(_RECONNECT_SECONDS)

    def room(self, connection: Connection) -> Room:
        """What is free is an estimate, from the share of rows that await a vacuum."""
        tables = connection.execute(_SIZES).all()
        free = {t.relname: t.size * t.dead // max(t.live + t.dead, 1) for t in tables}
        used = {t.relname: t.size - free[t.relname] for t in tables}
        return Room(sum(t.size for t in tables), sum(free.values()), used)

    def stored_size(self, column: ColumnElement[Any]) -> ColumnElement[int]:
        return func.pg_column_size(column)

    def health(self, connection: Connection) -> dict[str, Any]:
        return {
            "healthy": True,
            "postgresql": connection.exec_driver_sql("SHOW server_version").scalar(),
            "schema": self.schema,
            "size_bytes": self.room(connection).total,
        }

    def schemas(self, prefix: str) -> list[str]:
        with self.connect() as connection:
            return list(connection.scalars(_SCHEMAS, {"prefix": prefix}))

    def drop(self) -> None:
        with self.writing(sync=True) as connection:
            connection.exec_driver_sql(f"DROP SCHEMA {self.schema} CASCADE")

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self._address, autocommit=True)
        connection.execute(f"SET search_path = {self.schema}")
        return connection

    def _migrate(self) -> None:
        from prompt_objects.journal.db.migrations import upgrade

        with self.writing(sync=True) as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {self.schema}")
            upgrade(connection, _revision(connection))


def _keep_trying(attempt: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while not attempt():
        if time.monotonic() > deadline:
            raise StorageError(
                "Another program has had a transaction open in PostgreSQL for a minute, which "
                "keeps deleted rows there. Close that program."
            )
        time.sleep(0.05)


def _rewrite(driver: psycopg.Connection[Any], table: str) -> bool:
    """It does not wait long for its lock, because every reader would have to wait behind it."""
    driver.execute("SET lock_timeout = 500")
    try:
        driver.execute(f"VACUUM (FULL, ANALYZE) {table}")
    except errors.LockNotAvailable:
        return False
    finally:
        driver.execute("RESET lock_timeout")
    return True


def _revision(connection: Connection) -> str | None:
    query = connection.exec_driver_sql
    if not query("SELECT to_regclass('alembic_version')").scalar():
        return None
    return query("SELECT version_num FROM alembic_version").scalar()


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    driver = connection.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver


@contextmanager
def _transaction(connection: Connection, begin: str) -> Iterator[None]:
    driver = _driver(connection)
    try:
        driver.execute(begin, prepare=False)
        yield
        # PostgreSQL would answer the commit of a failed transaction with a silent rollback.
        if driver.info.transaction_status != TransactionStatus.INTRANS:
            raise psycopg.OperationalError("the transaction was cut off")
        driver.commit()
    except BaseException:
        with suppress(psycopg.Error):
            driver.rollback()
        if driver.closed:
            connection.invalidate()
        raise

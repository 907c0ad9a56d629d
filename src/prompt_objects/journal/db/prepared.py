"""The statements that every step runs. Going through SQLAlchemy costs more than SQLite's work."""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, ColumnDefault, Connection, Executable
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler

_DIALECT = sqlite.dialect(paramstyle="named")


def sqlite_driver(connection: Connection) -> sqlite3.Connection | None:
    driver = connection.connection.dbapi_connection
    return driver if isinstance(driver, sqlite3.Connection) else None


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    make_row: Callable[[Any], Any]


class Prepared:
    """A statement compiled once for each set of parameters, which must be plain values."""

    def __init__(self, statement: Executable | Callable[[Connection], Executable]) -> None:
        """An upsert is given as a function, because it depends on the connection's dialect."""
        self._build = statement if callable(statement) else lambda _: statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def __call__(self, connection: Connection, /, **values: Any) -> list[Any]:
        if not (driver := sqlite_driver(connection)):
            result = connection.execute(self._build(connection), values)
            return list(result) if result.returns_rows else []
        names = tuple(values)
        sql, constants, make_row = self._compiled.get(names) or self._compile(connection, names)
        try:
            return list(map(make_row, driver.execute(sql, constants | values).fetchall()))
        except sqlite3.Error as error:
            raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error

    def many(self, connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
        """Once for each row. There must be one at least, and all must have the same keys."""
        if not (driver := sqlite_driver(connection)):
            connection.execute(self._build(connection), rows)
            return
        names = tuple(rows[0])
        sql, constants, _ = self._compiled.get(names) or self._compile(connection, names)
        try:
            driver.executemany(sql, (constants | row for row in rows))
        except sqlite3.Error as error:
            raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error

    def _compile(self, connection: Connection, names: tuple[str, ...]) -> _Compiled:
        statement = self._build(connection)
        assert isinstance(statement, ClauseElement)
        compiled = statement.compile(dialect=_DIALECT, column_keys=list(names))
        assert isinstance(compiled, SQLCompiler)
        constants = {name: bind.value for bind, name in compiled.bind_names.items()}
        for column in compiled.insert_prefetch:
            assert isinstance(column.default, ColumnDefault)
            constants[column.key] = column.default.arg
        columns = [each.key for each in getattr(statement, "exported_columns", ())]
        row = namedtuple("Row", columns, rename=True)  # type: ignore[misc]
        return self._compiled.setdefault(names, _Compiled(compiled.string, constants, row._make))

"""The statements that every step runs. Going through SQLAlchemy costs more than SQLite's work."""

import sqlite3
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, ColumnDefault, Connection, Executable
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.sql.compiler import SQLCompiler

_DIALECT = sqlite.dialect(paramstyle="named")


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]


class Prepared:
    """Compiled once for each set of parameters, which must be plain values. Rows are tuples."""

    def __init__(self, statement: Executable) -> None:
        self._statement = statement
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def __call__(self, connection: Connection, /, **values: Any) -> list[Any]:
        driver = connection.connection.driver_connection
        if not isinstance(driver, sqlite3.Connection):
            result = connection.execute(self._statement, values)
            return list(result) if result.returns_rows else []
        names = tuple(values)
        sql, constants = self._compiled.get(names) or self._compile(names)
        try:
            return driver.execute(sql, constants | values).fetchall()
        except sqlite3.Error as error:
            raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error

    def _compile(self, names: tuple[str, ...]) -> _Compiled:
        assert isinstance(self._statement, ClauseElement)
        compiled = self._statement.compile(dialect=_DIALECT, column_keys=list(names))
        assert isinstance(compiled, SQLCompiler)
        constants = {name: bind.value for bind, name in compiled.bind_names.items()}
        for column in compiled.insert_prefetch:
            assert isinstance(column.default, ColumnDefault)
            constants[column.key] = column.default.arg
        return self._compiled.setdefault(names, _Compiled(compiled.string, constants))

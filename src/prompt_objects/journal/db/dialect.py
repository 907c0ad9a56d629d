"""Makes PostgreSQL store and sort text as SQLite does, so that each query is written once."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import String, Text
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.postgresql.base import PGTypeCompiler
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg

DIALECT = "postgresql+prompt_objects"


class _Types(PGTypeCompiler):
    def visit_TEXT(self, type_: Text, **_: Any) -> str:
        """Keys and ids sort by their bytes, whatever the database's locale."""
        return 'TEXT COLLATE "C"'


class _Text(String):
    render_bind_cast = True

    def bind_processor(self, dialect: Any) -> Callable[[str | None], str | None]:
        """PostgreSQL refuses NUL. No stored text has one, but a search might."""
        return lambda value: value and value.replace("\0", "\ufffd")


class Dialect(PGDialect_psycopg):
    supports_statement_cache = True
    type_compiler_cls = _Types
    colspecs = {**PGDialect_psycopg.colspecs, String: _Text}  # noqa: RUF012


registry.register(DIALECT.replace("+", "."), __name__, "Dialect")

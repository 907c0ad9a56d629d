"""Work that each test would repeat, and that no test can observe. Real processes still do it."""

import os
import sqlite3
from functools import cache

import pytest
from sqlalchemy import create_engine, event
from sqlalchemy.util import LRUCache

from prompt_objects.journal.db import sqlite
from prompt_objects.journal.db.schema import metadata

_connect, _create_all = sqlite3.connect, metadata.create_all


class _Unsynced(sqlite3.Connection):
    """Only a power cut would show whether a commit waited for the disk."""

    def execute(self, statement, *parameters):
        if statement.startswith("PRAGMA synchronous="):
            statement = "PRAGMA synchronous=OFF"
        return super().execute(statement, *parameters)


def _connect_unsynced(*arguments, **options):
    connection = _connect(*arguments, **{"factory": _Unsynced, **options})
    try:
        connection.execute("PRAGMA synchronous=OFF")
    except sqlite3.Error:  # The code under test meets the same fault, in its own place.
        connection.close()
        return _connect(*arguments, **options)
    return connection


@cache
def _sqlite_schema():
    statements, engine = [], create_engine("sqlite://")
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2:4]))
    _create_all(engine, checkfirst=False)
    engine.dispose()
    return statements


def _create_compiled(connection, **options):
    if connection.dialect.name != "sqlite" or options != {"checkfirst": False}:
        return _create_all(connection, **options)
    for statement in _sqlite_schema():
        connection.connection.driver_connection.execute(*statement)
    return None


class _SharedStatements(LRUCache):
    """SQLAlchemy keys a compiled statement by its engine's own dialect, and ours are all alike."""

    def get(self, key, default=None):
        return super().get(key[1:], default)

    def __setitem__(self, key, compiled):
        super().__setitem__(key[1:], compiled)


_statements = _SharedStatements(2000)


def _engine_with_shared_statements(*arguments, **options):
    engine = create_engine(*arguments, **options)
    # As the engine's own cache, so that an erasure clears it.
    engine._compiled_cache = _statements
    return engine


@pytest.fixture(autouse=True, scope="session")
def shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        for module in (sqlite3, sqlite3.dbapi2):
            patch.setattr(module, "connect", _connect_unsynced)
        patch.setattr(metadata, "create_all", _create_compiled)
        patch.setattr(sqlite, "create_engine", _engine_with_shared_statements)
        yield

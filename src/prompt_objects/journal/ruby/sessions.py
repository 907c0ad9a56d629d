"""Importing the Ruby gem's sessions.db, once. Only a copy of it is ever opened."""

import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from sqlalchemy import Connection

from prompt_objects.core.errors import log
from prompt_objects.core.text import storable
from prompt_objects.journal.db.database import Database
from prompt_objects.journal.ledger import Ledger
from prompt_objects.journal.ruby.threads import GemThreads
from prompt_objects.journal.transaction import Transaction

_KIND = "brought_in"
_KNOWN_VERSION = 7


class Report(BaseModel, frozen=True):
    threads: int
    messages: int
    values: int
    left: list[str]

    def __str__(self) -> str:
        left = f" Left there: {'; '.join(self.left)}." if self.left else ""
        return (
            f"Brought in {self.threads} thread(s), {self.messages} message(s) and {self.values} "
            f"value(s) from the Ruby gem's sessions.db, which stays as it is.{left}"
        )


class _Changed(Exception):
    pass


def report(connection: Connection) -> Report | None:
    stored = Ledger(connection).background_states(_KIND).get("sessions.db")
    return Report.model_validate_json(stored) if stored else None


def import_sessions(database: Database, sessions: Path, mask: Callable[[str], str]) -> None:
    """Import it in one transaction. If it cannot be read, the journal opens without it."""
    with database.connect() as connection:
        if report(connection):
            return
    with TemporaryDirectory(prefix="prompt-objects-") as scratch:
        try:
            source = _open_copy(sessions, Path(scratch))
        except (OSError, sqlite3.Error, _Changed) as error:
            log.warning("%s was not brought in: %s. It is tried again next time.", sessions, error)
            return
        source.text_factory = lambda data: mask(storable(data.decode(errors="replace")))
        with closing(source), database.writing(sync=True) as connection:
            if report(connection):  # another process was quicker
                return
            done = _copy(source, Transaction(connection, time.time()))
            Ledger(connection).set_background_state(_KIND, "sessions.db", done.model_dump_json())
    log.warning("%s", done)


def _open_copy(sessions: Path, scratch: Path) -> sqlite3.Connection:
    """Open a copy, because even a reader would write beside the original and checkpoint it."""

    def stamps() -> dict[Path, tuple[int, int]]:
        files = (sessions.with_name(sessions.name + end) for end in ("", "-wal", "-journal"))
        return {f: (f.stat().st_mtime_ns, f.stat().st_size) for f in files if f.exists()}

    for file in (before := stamps()):
        shutil.copyfile(file, scratch / file.name)
    if stamps() != before:
        raise _Changed("the gem is writing to it")
    source = sqlite3.connect(scratch / sessions.name)
    try:
        if source.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("it is damaged")
    except sqlite3.Error:
        source.close()
        raise
    return source


def _copy(source: sqlite3.Connection, tx: Transaction) -> Report:
    [version] = source.execute("PRAGMA user_version").fetchone()
    listed = source.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE 'CREATE VIRTUAL%'"
        " AND name NOT LIKE 'sqlite_%' AND name NOT LIKE 'messages_fts%' ORDER BY name"
    )
    rows = {
        table: source.execute(f"SELECT count(*) FROM {_quoted(table)}").fetchone()[0]
        for [table] in listed.fetchall()
    }
    threads = GemThreads(source, tx)
    threads.copy()
    taken = threads.taken
    # Its `events` only repeat the messages, from which our bus is drawn.
    left = [
        f"{count - taken[table]} row(s) of {table}"
        for table, count in rows.items()
        if count > taken[table] and table != "events"
    ]
    if version > _KNOWN_VERSION:
        left.append(f"what schema version {version} adds to version {_KNOWN_VERSION}")
    return Report(
        threads=taken["sessions"], messages=taken["messages"], values=taken["env_data"], left=left
    )


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))

"""When events are indexed: in batches, which cost far less than one saying at a time.

The index follows the events by a cursor, so any process can go on where another has stopped. A
search first has it catch up. A journal that is far behind, as one from before the index is, catches
up when it is opened.
"""

import time

from sqlalchemy import Connection, delete, func, insert, select

from prompt_objects.core import events as ev
from prompt_objects.core.errors import log
from prompt_objects.journal.db.database import Database
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import events, search_cursor
from prompt_objects.journal.sayings import SAYING_EVENTS
from prompt_objects.journal.search.index import INDEXED_THROUGH, index_between

# A search may have to wait for a whole batch.
_EVENTS_A_BATCH, _CHARACTERS_A_BATCH = 512, 100_000
_FAR_BEHIND = 5000
_SECONDS_A_COMMIT = 2
# Another process that waits for SQLite's lock tries it every tenth of a second.
_PAUSE_SECONDS = 0.11

_cursors = Prepared(select(INDEXED_THROUGH, select(func.max(events.c.id)).scalar_subquery()))
_drop_cursor, _add_cursor = Prepared(delete(search_cursor)), Prepared(insert(search_cursor))


def share_of_batch(entry: ev.Entry, length: int) -> float:
    """Events are counted by their cursors, so that many short-lived processes fill a batch too."""
    if entry.cursor % _EVENTS_A_BATCH == 0:
        return 1
    return length / _CHARACTERS_A_BATCH if entry.event.kind in SAYING_EVENTS else 0


def events_behind(connection: Connection) -> int:
    done, last = _progress(connection)
    return last - done


def catch_up(connection: Connection) -> None:
    while _index_batch(connection):
        pass


def index_backlog(database: Database) -> None:
    """With a commit every few seconds, so that little is lost if it is interrupted."""
    with database.connect() as connection:
        if events_behind(connection) < _FAR_BEHIND:
            return
        log.warning("Indexing the journal for search, once: %s.", _in_words(connection))
    while True:
        with database.writing(sync=False) as connection:
            until = time.monotonic() + _SECONDS_A_COMMIT
            while (has_more := _index_batch(connection)) and time.monotonic() < until:
                pass
            progress = _in_words(connection) if has_more else "done"
        log.warning("Indexing the journal for search: %s.", progress)
        if not has_more:
            return
        time.sleep(_PAUSE_SECONDS)


def _progress(connection: Connection) -> tuple[int, int]:
    """The cursors of the last event that is indexed, and of the last that there is."""
    [[done, last]] = _cursors(connection)
    return done, last or 0


def _index_batch(connection: Connection) -> bool:
    """Whether more is left."""
    done, last = _progress(connection)
    # A batch is due just as it is full, and the few events since then belong in it too.
    if (through := min(done + 2 * _EVENTS_A_BATCH, last)) > done:
        index_between(connection, done, through)
        _drop_cursor(connection)
        _add_cursor(connection, event_id=through)
    return through < last


def _in_words(connection: Connection) -> str:
    done, last = _progress(connection)
    return f"{100 * done // last}% of {last:,} events"

"""Reading the passages of one workspace, and their texts. No other workspace's are ever given."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, func, select, tuple_

from prompt_objects.core import events as ev
from prompt_objects.core.marks import Mark, joined
from prompt_objects.journal.bodies import STORED
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import events, outside_threads, passages, threads
from prompt_objects.journal.log import UnreadableEvent, entry_of
from prompt_objects.journal.sayings import Saying, said
from prompt_objects.journal.search.index import first_id_at

_event = Prepared(
    STORED.where(events.c.thread_id == bindparam("thread"), events.c.seq == bindparam("number"))
)


class Passage(NamedTuple):
    """A row of `passages`."""

    id: int
    thread_id: str
    seq: int
    start: int
    stop: int
    place: int
    terms: Any


class Source(NamedTuple):
    """What a passage is a part of."""

    entry: ev.Entry
    saying: Saying


def _is_ours(thread_id: Any) -> Any:
    """Terms are hashed with their workspace, but two hashes can be the same."""
    workspace = select(threads.c.workspace_id).where(threads.c.id == thread_id)
    return workspace.scalar_subquery() == bindparam("workspace")


_COLUMNS = [passages.c[name] for name in Passage._fields]
_middle = passages.alias()
_AROUND = select(*_COLUMNS).where(
    passages.c.thread_id == _middle.c.thread_id,
    passages.c.place.between(
        _middle.c.place - bindparam("reach"), _middle.c.place + bindparam("reach")
    ),
    _middle.c.id.in_(bindparam("ids")),
    _is_ours(_middle.c.thread_id),
)
_SOURCES = STORED.where(
    events.c.thread_id == passages.c.thread_id,
    events.c.seq == passages.c.seq,
    passages.c.id.in_(bindparam("ids")),
)


class Passages:
    """Give it a snapshot, so that the index and the events agree."""

    def __init__(self, connection: Connection, workspace_id: str) -> None:
        self.connection, self.workspace_id = connection, workspace_id
        self._sources: dict[tuple[str, int], Source | None] = {}

    def around(self, ids: Collection[int], reach: int) -> list[Passage]:
        """These, and those that are at most `reach` places from one of them in its thread."""
        return self._read(_AROUND, ids=list(ids), reach=reach)

    def at(self, cursor: int, offset: int) -> Passage | None:
        """The one that has the character at this offset of an event's saying."""
        found = select(events.c.thread_id, events.c.seq, events.c.at).filter_by(id=cursor)
        if not (event := self.connection.execute(found).first()):
            return None
        query = select(*_COLUMNS).where(
            passages.c.id.between(first_id_at(event.at), first_id_at(event.at + 1)),
            # As a pair, so that the range of ids is used, and a long thread is not read.
            tuple_(passages.c.thread_id + "", passages.c.seq) == (event.thread_id, event.seq),
            passages.c.stop > offset,
            _is_ours(passages.c.thread_id),
        )
        return next(iter(self._read(query.order_by(passages.c.id).limit(1))), None)

    def ids_after(self, thread_id: str, seq: int) -> set[int]:
        """Of all that was said in a thread after this event."""
        its = passages.c.thread_id == thread_id
        earlier = select(passages.c.place).where(its, passages.c.seq <= seq)
        last = earlier.order_by(passages.c.place.desc()).limit(1).scalar_subquery()
        later = select(passages.c.id).where(its, passages.c.place > func.coalesce(last, 0))
        return set(self.connection.scalars(later))

    def source(self, passage: Passage) -> Source | None:
        """None if its event is damaged."""
        self.load([passage])
        return self._sources[passage.thread_id, passage.seq]

    def load(self, wanted: Iterable[Passage]) -> None:
        """Read their sources in one query, where `source` would make one for each."""
        ids = {
            k: each.id for each in wanted if (k := (each.thread_id, each.seq)) not in self._sources
        }
        self._sources |= dict.fromkeys(ids)
        for row in self.connection.execute(_SOURCES, {"ids": list(ids.values())}) if ids else ():
            with suppress(UnreadableEvent):
                if saying := said(entry := entry_of(row)):
                    self._sources[row.thread_id, row.seq] = Source(entry, saying)

    def outside_mark(self, thread_ids: Collection[str]) -> Mark:
        """Says where these threads first read outside text, if any has."""
        firsts = select(outside_threads).where(outside_threads.c.thread_id.in_(thread_ids))
        return joined(
            entry.event.mark.sources
            for thread_id, seq in self.connection.execute(firsts).all()
            for row in _event(self.connection, thread=thread_id, number=seq)
            if isinstance((entry := entry_of(row)).event, ev.BringsText)
        )

    def _read(self, query: Select[Any], **values: Any) -> list[Passage]:
        rows = self.connection.execute(query, {"workspace": self.workspace_id, **values})
        return list(map(Passage._make, rows.all()))

"""Adding events to the index, and taking threads out of it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, get_args

from sqlalchemy import (
    Connection,
    Executable,
    Row,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from prompt_objects.core import events as ev
from prompt_objects.journal.bodies import STORED
from prompt_objects.journal.db.chunks import chunks
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import (
    events,
    outside_threads,
    passage_counts,
    passages,
    search_cursor,
    threads,
)
from prompt_objects.journal.db.upsert import upsert
from prompt_objects.journal.log import UnreadableEvent, entry_of
from prompt_objects.journal.sayings import HUMAN, SAYING_EVENTS, said
from prompt_objects.journal.search.postings import ANY, hashed, postings
from prompt_objects.journal.search.words import as_speaker, numbered_terms, passage_spans, terms_of

_IDS_A_SECOND = 2**22
_ROWS_A_QUERY, _PASSAGES_A_WRITE = 2000, 500

# Looking in the stored JSON spares parsing most events. Within a text, the quotes would be escaped.
IS_SAYING = events.c.kind.in_(SAYING_EVENTS) | (
    (events.c.kind == "run_ended") & events.c.data.contains('"partial":"')
)
INDEXED_THROUGH = select(func.coalesce(func.max(search_cursor.c.event_id), 0)).scalar_subquery()

_BRINGS_TEXT = [each.model_fields["kind"].default for each in get_args(ev.BringsText)]
_IS_OUTSIDE = events.c.kind.in_(_BRINGS_TEXT) & events.c.data.contains('"outside":[{')
_TO_INDEX = STORED.where(IS_SAYING | _IS_OUTSIDE).order_by(events.c.id)
_BETWEEN = _TO_INDEX.where(events.c.id > bindparam("after"), events.c.id <= bindparam("through"))
_its = passages.alias()
_LAST_PLACE = select(func.max(_its.c.place)).where(_its.c.thread_id == threads.c.id)
_IS_LAST = (passages.c.thread_id == threads.c.id) & (
    passages.c.place == _LAST_PLACE.scalar_subquery()
)
_THREADS = (
    select(threads.c.id, threads.c.workspace_id, *passages.c["place", "seq", "start"])
    .outerjoin_from(threads, passages, _IS_LAST)
    .where(threads.c.id.in_(bindparam("ids")))
)
_last_id = Prepared(select(func.max(passages.c.id)).where(passages.c.id < bindparam("beyond")))
_add_passage = Prepared(insert(passages))
_note_outside = Prepared(lambda db: upsert(db, outside_threads).on_conflict_do_nothing())


@Prepared
def _count(connection: Connection) -> Executable:
    first = upsert(connection, passage_counts)
    totals = {key: passage_counts.c[key] + first.excluded[key] for key in ("added", "kept")}
    counted = first.on_conflict_do_update(index_elements=["workspace_id"], set_=totals)
    return counted.returning(passage_counts.c.added)


class _Part(NamedTuple):
    """What is to become a passage."""

    entry: ev.Entry
    speaker: str
    start: int
    text: str


def first_id_at(at: float) -> int:
    """A passage's id begins with its time, so a span of time is a range of ids."""
    return int(min(max(at, 0), 2**40)) * _IDS_A_SECOND


def index_between(connection: Connection, after: int, through: int) -> None:
    _index(connection, connection.execute(_BETWEEN, {"after": after, "through": through}))


def _index(connection: Connection, stored: Iterable[Row[Any]]) -> None:
    for parts in chunks(_parts(connection, stored), _PASSAGES_A_WRITE):
        _add(connection, parts)


def _parts(connection: Connection, stored: Iterable[Row[Any]]) -> Iterator[_Part]:
    """On the way, it notes the threads that have read outside text."""
    for row in stored:
        with suppress(UnreadableEvent):  # Whoever opens its thread is told.
            entry = entry_of(row)
            if isinstance(entry.event, ev.BringsText) and entry.event.mark.outside:
                _note_outside(connection, thread_id=entry.place.thread_id, seq=entry.seq)
            if saying := said(entry):
                for start, stop in passage_spans(saying.text):
                    yield _Part(entry, saying.speaker, start, saying.text[start:stop])


def _add(connection: Connection, parts: list[_Part]) -> None:
    thread_ids = list({each.entry.place.thread_id for each in parts})
    known = {row.id: row for row in connection.execute(_THREADS, {"ids": thread_ids})}
    places = {thread_id: row.place or 0 for thread_id, row in known.items()}
    # A process of an older version that is still running has indexed what it wrote.
    ends = {thread_id: (row.seq or 0, row.start or 0) for thread_id, row in known.items()}
    by_workspace = defaultdict(list)
    for passage_id, part in zip(_new_ids(connection, parts), parts, strict=True):
        thread_id = part.entry.place.thread_id
        if thread_id in known and (part.entry.seq, part.start) > ends[thread_id]:
            by_workspace[known[thread_id].workspace_id].append((passage_id, part))
    lists, rows = postings(connection), []
    for workspace_id, its in by_workspace.items():
        [[added]] = _count(connection, workspace_id=workspace_id, added=len(its), kept=len(its))
        ordinal = added - len(its)
        terms = _terms(workspace_id, [part for _, part in its])
        for (passage_id, (entry, _, start, text)), its_terms in zip(its, terms, strict=True):
            places[thread_id := entry.place.thread_id] += 1
            row = {
                "id": passage_id,
                "thread_id": thread_id,
                "seq": entry.seq,
                "start": start,
                "stop": start + len(text),
                "place": places[thread_id],
                "ordinal": (ordinal := ordinal + 1),
                "terms": lists.pack(its_terms),
            }
            rows.append(row)
    if rows:
        _add_passage.many(connection, rows)
        lists.add(sorted((row["id"], row["terms"]) for row in rows))


def _new_ids(connection: Connection, parts: list[_Part]) -> Iterator[int]:
    """Each follows the last one of its second."""
    [[newest]] = _last_id(connection, beyond=2**63 - 1)
    taken: dict[int, int] = {}
    for part in parts:
        if (first := first_id_at(part.entry.at)) not in taken:
            taken[first] = first
            if newest and first < newest:
                [[last]] = _last_id(connection, beyond=first + _IDS_A_SECOND)
                taken[first] = max(first, last or 0)
        taken[first] += 1
        yield taken[first]


def _terms(workspace_id: str, parts: list[_Part]) -> Iterator[list[int]]:
    number = partial(hashed, workspace_id)
    starts = {
        name: number([ANY] if name == HUMAN else [ANY, *as_speaker(terms_of(name))])
        for name in {each.speaker for each in parts}
    }
    of_texts = numbered_terms([each.text for each in parts], number)
    return (starts[part.speaker] + terms for part, terms in zip(parts, of_texts, strict=True))


def unindex(connection: Connection, thread_ids: Collection[str]) -> None:
    """Take these threads out of the index. Call it while they are still in `threads`."""
    for some in chunks(thread_ids):
        theirs = passages.c.thread_id.in_(some)
        counts = select(threads.c.workspace_id, func.count()).where(
            theirs, threads.c.id == passages.c.thread_id
        )
        for workspace_id, count in connection.execute(
            counts.group_by(threads.c.workspace_id)
        ).all():
            its = update(passage_counts).filter_by(workspace_id=workspace_id)
            connection.execute(its.values(kept=passage_counts.c.kept - count))
        rows = select(passages.c.id, passages.c.terms).where(theirs).order_by(passages.c.id)
        for part in connection.execute(rows).partitions(_ROWS_A_QUERY):
            postings(connection).remove([(row.id, row.terms) for row in part])
        connection.execute(delete(passages).where(theirs))
        connection.execute(delete(outside_threads).where(outside_threads.c.thread_id.in_(some)))
    connection.execute(delete(passage_counts).where(passage_counts.c.kept <= 0))


def index(connection: Connection, thread_ids: Collection[str]) -> None:
    """Index these threads as they are stored now, in place of anything that is indexed of them."""
    unindex(connection, thread_ids)
    for some in chunks(thread_ids):
        theirs = _TO_INDEX.where(events.c.thread_id.in_(some), events.c.id <= INDEXED_THROUGH)
        _index(connection, connection.execute(theirs))


def purge(connection: Connection) -> None:
    """After this and a VACUUM, nothing that was unindexed is left. It rewrites the whole index."""
    postings(connection).purge()

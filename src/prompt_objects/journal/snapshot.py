"""A journal as lines of JSON that belong to no database: events, their blobs, and a few rows.

Other tables are rebuilt from the events, or left behind: an approval must not change machines.
"""

import base64
import json
from collections.abc import Callable, Iterator
from typing import IO, Annotated, Any, Literal

from pydantic import Base64Bytes, BaseModel, Field, TypeAdapter, create_model
from sqlalchemy import Connection, Row, Table, insert, select
from sqlalchemy.exc import DataError, IntegrityError, InvalidRequestError

from prompt_objects.core import events as ev
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import digest, masked_json
from prompt_objects.journal.blobs import HASH, read_blob
from prompt_objects.journal.bodies import STORED, json_of
from prompt_objects.journal.db.schema import (
    EVENT_VERSION,
    events,
    metadata,
    model_usage,
    requests,
    runs,
)
from prompt_objects.journal.search.backlog import catch_up
from prompt_objects.journal.spend import ERASED_RUNS
from prompt_objects.journal.transaction import StaleWriter, Transaction

VERSION = 1
MAX_LINE_BYTES = 128 * 1024 * 1024

COPIED = ("workspaces", "stations")
# No event is left to tell what erased runs used.
_ROWS_OF = {name: select(metadata.tables[name]) for name in COPIED} | {
    "model_usage": select(model_usage).filter_by(run_id=ERASED_RUNS)
}

_SIGNS_OF_DAMAGE = (
    *(ValueError, KeyError, OverflowError, StaleWriter),
    *(IntegrityError, DataError, InvalidRequestError),
)

Mask = Callable[[str], str]
_Time = Annotated[float, Field(gt=0, lt=1e11)]


class _Header(BaseModel):
    type: Literal["journal"]
    version: int


class _Row(BaseModel):
    type: Literal["row"]
    table: str
    row: dict[str, Any]


class _Blob(BaseModel):
    type: Literal["blob"]
    data: Base64Bytes


class _Event(BaseModel):
    type: Literal["event"]
    version: Annotated[int, Field(le=EVENT_VERSION)]
    thread_id: str
    po_name: str
    run_id: str | None
    tree_id: str | None
    seq: Annotated[int, Field(gt=0, lt=2**31)]
    at: _Time
    event: ev.Event

    @property
    def place(self) -> ev.Place:
        return ev.Place(self.thread_id, self.po_name, self.run_id, self.tree_id)


def _row_model(table: Table) -> type[BaseModel]:
    """Checks imported rows, as SQLite would store any type and fail only when it is read."""
    fields: dict[str, Any] = {}
    for column in table.c:
        kind: Any = _Time if column.name.endswith("_at") else column.type.python_type
        fields[column.name] = kind | None if column.nullable else kind
    return create_model(table.name, __config__={"allow_inf_nan": False}, **fields)


_ROWS = {name: _row_model(metadata.tables[name]) for name in _ROWS_OF}
_Record = _Header | _Row | _Blob | _Event
_RECORD: TypeAdapter[_Record] = TypeAdapter(Annotated[_Record, Field(discriminator="type")])
_EVENT_COLUMNS = [name for name in _Event.model_fields if name not in ("type", "event")]


def dump(connection: Connection, mask: Mask) -> Iterator[str]:
    """The journal as of this call, however late it is iterated. Pass a fresh snapshot."""
    return _lines(connection, mask, _deletions(connection))


def _lines(connection: Connection, mask: Mask, deleted_at: dict[object, int]) -> Iterator[str]:
    """A blob comes before the first event to use it."""
    yield json.dumps({"type": "journal", "version": VERSION})
    for name, query in _ROWS_OF.items():
        for row in connection.execute(query):
            yield json.dumps({"type": "row", "table": name, "row": row._asdict()})
    hashes: dict[str, str] = {}  # masking a blob changes its hash
    in_order = STORED.order_by(events.c.id).execution_options(yield_per=100)
    for row in connection.execute(in_order):
        data = masked_json(_without_deleted(row, deleted_at), mask)
        for blob in HASH.findall(data):
            if blob in hashes:
                continue
            if (stored := read_blob(connection, blob)) is not None:
                masked = mask(stored.decode(errors="surrogateescape"))
                hashes[blob] = digest(content := masked.encode(errors="surrogateescape"))
                yield json.dumps({"type": "blob", "data": base64.b64encode(content).decode()})
        data = HASH.sub(lambda found: hashes.get(found[0], found[0]), data)
        head = json.dumps({"type": "event"} | {name: getattr(row, name) for name in _EVENT_COLUMNS})
        yield f'{head[:-1]}, "event": {data}}}'


def _subject(event: dict[str, Any]) -> object:
    return event.get("artifact_id") or (event["workspace_id"], event["key"])


def _deletions(connection: Connection) -> dict[object, int]:
    """The last event that deleted each value and artifact."""
    query = select(events).where(events.c.kind.in_(["data_changed", "artifact_deleted"]))
    rows = connection.execute(query.order_by(events.c.id).execution_options(yield_per=100))
    changes = ((row.id, json.loads(row.data)) for row in rows)
    return {_subject(event): id for id, event in changes if event.get("deleted", True)}


def _without_deleted(row: Row[Any], deleted_at: dict[object, int]) -> str:
    blanks: dict[str, dict[str, Any]] = {
        "data_changed": {"value": None, "short_description": None},
        "artifact_rendered": {"html": ""},
    }
    if row.kind in blanks and row.id < deleted_at.get(_subject(event := json.loads(row.data)), 0):
        return json.dumps(event | blanks[row.kind])
    return json_of(row)


def load(tx: Transaction, lines: IO[bytes]) -> None:
    """Load a dump into an empty journal. No run is left running or waiting for an answer."""
    number, order = 0, _Order()
    try:
        while line := lines.readline(MAX_LINE_BYTES):
            number += 1
            record = _RECORD.validate_json(line)
            if isinstance(record, _Header) != (number == 1):
                raise _unreadable(number)
            if isinstance(record, _Event) and not order.admits(record):
                raise _unreadable(number)
            _store(tx, record)
        _end_everything(tx)
        catch_up(tx.connection)
    except _SIGNS_OF_DAMAGE:
        raise _unreadable(number) from None


class _Order:
    """Checks the events' order, since valid events can still form an invalid conversation."""

    def __init__(self) -> None:
        self._last_seq: dict[str, int] = {}
        self._places: dict[str, ev.Place] = {}
        self._started: set[str] = set()

    def admits(self, record: _Event) -> bool:
        if record.seq <= self._last_seq.get(record.thread_id, 0):
            return False
        self._last_seq[record.thread_id] = record.seq
        run_id = record.run_id or ""
        match record.event:
            case ev.RunQueued():
                self._places[run_id] = record.place
            case ev.RunStarted():
                self._started.add(run_id)
                return self._places.get(run_id) == record.place
            case ev.ModelReplied() if run_id not in self._started:
                return False
        return not run_id or self._places.get(run_id) == record.place


def _unreadable(line: int) -> InvalidInput:
    return InvalidInput(
        f"Line {line} of the bundle's journal is damaged, or from a newer Prompt Objects. "
        "Upgrade, or ask for another export."
    )


def _store(tx: Transaction, record: _Record) -> None:
    match record:
        case _Header() if record.version > VERSION:
            raise InvalidInput(
                f"The bundle's journal has version {record.version}, and this Prompt Objects "
                f"reads up to {VERSION}. Upgrade prompt-objects."
            )
        case _Row():
            row = _ROWS[record.table].model_validate(record.row)
            tx.connection.execute(insert(metadata.tables[record.table]), row.model_dump())
        case _Blob():
            tx.put_blob(record.data)
        case _Event(event=event):
            if isinstance(event, ev.RunQueued) and event.tree:
                elsewhere = event.tree.model_copy(update={"workdir": ""})
                event = event.model_copy(update={"tree": elsewhere})
            tx.replay(record.place, record.at, event, seq=record.seq)


def _end_everything(tx: Transaction) -> None:
    live = select(runs.c.id).where(runs.c.ended_at.is_(None)).order_by(runs.c.position)
    for run_id in tx.connection.scalars(live).all():
        tx.end_subtree(run_id, "cancelled", None)
    for row in tx.connection.execute(select(requests).filter_by(state="open")).all():
        place = ev.Place(row.thread_id, row.po_name, row.run_id, row.tree_id)
        tx.append(place, ev.Withdrawn(request_id=row.id))

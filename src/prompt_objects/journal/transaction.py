"""Writing to the journal. An event and the tables that it changes are stored together."""

from sqlalchemy import Connection, bindparam, func, insert, select

from prompt_objects.core import events as ev
from prompt_objects.core.errors import Conflict
from prompt_objects.core.text import clip
from prompt_objects.core.views import Ending, RunError
from prompt_objects.journal.blobs import put_blob
from prompt_objects.journal.bodies import columns_of
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import deltas, events, runs
from prompt_objects.journal.ledger import Ledger, place_of
from prompt_objects.journal.log import entries_after
from prompt_objects.journal.projection import project
from prompt_objects.journal.search.backlog import share_of_batch

_last_seq = Prepared(
    select(func.max(events.c.seq)).where(events.c.thread_id == bindparam("thread_id"))
)
_add_event = Prepared(insert(events).returning(events.c.id))
_add_delta = Prepared(insert(deltas))


class StaleWriter(Exception):
    """The run has moved on without this writer: it was ended, taken over or erased."""


class Transaction:
    """One atomic write. It appends events, and updates the tables that they change."""

    def __init__(self, connection: Connection, now: float) -> None:
        self.connection = connection
        self.ledger = Ledger(connection)
        self.now = now
        # What this transaction has read or written of each thread, in order.
        self.entries: list[ev.Entry] = []
        self.ended: list[str] = []
        # Of the events and the new blobs that it has written, before they are compressed.
        self.added_bytes = 0
        # What it has left for the search index to do, in batches.
        self.unindexed = 0.0
        self._last_seq: dict[str, int] = {}

    def expect(self, place: ev.Place, seq: int) -> None:
        """Add the thread's events after `seq` to `entries`. Fails if the run has another writer."""
        if not (latest := self._latest(place.thread_id)):
            raise StaleWriter
        newer = [] if latest <= seq else entries_after(self.connection, place.thread_id, seq)
        for entry in newer:
            is_own = entry.place.run_id == place.run_id and entry.event.kind not in ev.INBOX
            if is_own or isinstance(entry.event, ev.Erased):
                raise StaleWriter
        self._last_seq[place.thread_id] = newer[-1].seq if newer else seq
        self.entries += newer

    def append(self, place: ev.Place, *new: ev.Event) -> None:
        seq = self._last_seq.get(place.thread_id)
        if seq is None:
            seq = self._latest(place.thread_id)
        if place.run_id and not seq:  # Its thread has been erased.
            raise StaleWriter
        for event in new:
            self._last_seq[place.thread_id] = seq = seq + 1
            data = event.model_dump_json()
            self.added_bytes += len(data.encode())
            row = {"seq": seq, "kind": event.kind, "at": self.now}
            row |= columns_of(self.connection, event, data)._asdict()
            [[cursor]] = _add_event(self.connection, **vars(place), **row)
            entry = ev.Entry(cursor, place, seq, self.now, event)
            project(self.connection, entry)
            self.unindexed += share_of_batch(entry, len(data))
            self.entries.append(entry)

    def expect_no_erasure(self, erasures: int) -> None:
        """Refuse to store a copy of events that were read when `Log.erasures` was this."""
        if self._latest(ev.ERASURES) != erasures:
            raise Conflict("Something was erased just now, so nothing was done. Try again.")

    def _latest(self, thread_id: str) -> int:
        return _last_seq(self.connection, thread_id=thread_id)[0][0] or 0

    def replay(self, place: ev.Place, at: float, event: ev.Event, seq: int | None = None) -> None:
        """Append another journal's event with its own time and number, as pruning leaves gaps."""
        if seq:
            self._last_seq[place.thread_id] = seq - 1
        now, self.now = self.now, at
        self.append(place, event)
        self.now = now
        self.entries.clear()

    def put_blob(self, data: bytes) -> str:
        blob, is_new = put_blob(self.connection, data)
        if is_new:
            self.added_bytes += len(data)
        return blob

    def add_delta(self, place: ev.Place, text: str) -> None:
        _add_delta(self.connection, text=text, **vars(place))

    def end_run(self, place: ev.Place, ended: ev.RunEnded, parent: ev.Place | None) -> None:
        if ended.status != "completed" and (partial := self._unfinished_reply(place)).strip():
            ended = ended.model_copy(update={"partial": clip(partial, ev.LONGEST_PARTIAL)})
        self.append(place, ended)
        self.ended.append(place.run_id or "")
        if parent and place.run_id:
            self.append(parent, ev.ChildEnded(child_run_id=place.run_id))

    def _unfinished_reply(self, place: ev.Place) -> str:
        """What is streaming now, or else what the latest attempt with any text had streamed."""
        streaming = select(deltas.c.text).filter_by(run_id=place.run_id).order_by(deltas.c.id)
        if text := "".join(self.connection.scalars(streaming)):
            return text
        latest = select(events).filter_by(thread_id=place.thread_id, run_id=place.run_id)
        has_text = (events.c.kind == "model_failed") & events.c.data.contains('"partial":"')
        latest = latest.where(has_text | events.c.kind.in_(("model_replied", "run_queued")))
        row = self.connection.execute(latest.order_by(events.c.seq.desc()).limit(1)).first()
        if row and row.kind == "model_failed":
            return ev.ModelFailed.model_validate_json(row.data).partial
        return ""

    def end_subtree(self, run_id: str, status: Ending, error: RunError | None) -> list[str]:
        """End a run and all its descendants at once. Their writers can store nothing further.

        Returns the ids of the whole subtree, or none if all of it had ended already.
        """
        top = self.connection.execute(select(runs).where(runs.c.id == run_id)).one()
        tree = {
            row.id: row
            for row in self.connection.execute(select(runs).where(runs.c.tree_id == top.tree_id))
        }
        subtree = [row for row in tree.values() if row.lineage.startswith(top.lineage)]
        live = [row for row in subtree if not row.ended_at]
        for row in sorted(live, key=lambda row: -row.position):
            ended = ev.RunEnded(reply_to=row.source, status=status, error=error)
            parent = tree.get(row.parent_run_id)
            self.end_run(place_of(row), ended, place_of(parent) if parent else None)
        return [row.id for row in subtree] if live else []

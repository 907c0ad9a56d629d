"""All that interfaces read from the journal."""

from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache, partial

from prompt_objects.core.errors import NotFound, suggest
from prompt_objects.core.events import ERASURES, Entry
from prompt_objects.core.views import DEFAULT_WORKSPACE, Run, Thread
from prompt_objects.journal.reader import Reader
from prompt_objects.journal.sayings import HUMAN
from prompt_objects.journal.store import Journal
from prompt_objects.journal.views import (
    bus,
    export,
    floor,
    loom,
    notes,
    search,
    threads,
    timeline,
    transcript,
)
from prompt_objects.journal.views.plan import current_plan
from prompt_objects.journal.views.spend import SpendReader

THREADS_LISTED = 1000


class Queries(Reader):
    """The reader's tables and the journal's views. It cannot write, and runs no user's code."""

    def __init__(self, journal: Journal) -> None:
        super().__init__(journal.database)
        self._journal, self.log, self.next_change = journal, journal.log, journal.next_change
        self.follow, self.spend = journal.follow, SpendReader(journal)
        self.recent_events = partial(bus.recent_events, journal.log)
        self.run_events = partial(bus.run_events, journal.log)
        self.timeline = partial(timeline.timeline, journal)
        self.forks = partial(timeline.forks, journal)
        self.step_detail = partial(timeline.step_detail, journal)
        self.titled_threads = partial(threads.titled_threads, journal)
        self.transcript_page = partial(threads.transcript_page, journal)
        self.plan = partial(current_plan, journal)
        self.search = partial(search.search, journal)
        self.ranked_search = partial(search.ranked_search, journal)
        self.update_index = journal.update_index
        self.notes, self.note = partial(notes.notes, journal), partial(notes.note, journal)
        self.size_of_notes = partial(notes.size_of_notes, journal)
        self.loom = partial(loom.loom, journal)
        self.edge_runs = partial(loom.runs_of_edge, journal)
        self.export_thread = partial(export.export_thread, journal)
        self.thread_usage = partial(export.thread_usage, journal)

    def messages(self, thread_id: str) -> list[transcript.TranscriptMessage]:
        return transcript.messages(self.log.thread(thread_id))

    def thread_of(self, po_name: str, thread_id: str) -> Thread:
        if (thread := self.thread(thread_id)).po_name != po_name:
            raise NotFound(
                f"Thread {thread.id[:8]} is with {thread.po_name}, not {po_name[:80]!r}. "
                f"Ask for it under {thread.po_name}."
            )
        return thread

    def workspace_of(self, thread_id: str) -> str:
        """What happens outside any run is recorded under its workspace, in place of a thread.

        Erasures are of no workspace, so theirs is empty.
        """
        kind, _, name = thread_id.partition(":")
        return (
            name if kind in ("workspace", ERASURES) else self.thread(thread_id).workspace_session_id
        )

    def current_thread(self, po_name: str) -> Thread | None:
        """The Ruby gem's "latest thread", but never a delegation's or that of a named source."""
        for thread in self.threads(THREADS_LISTED, po_name=po_name):
            place = (thread.thread_type, thread.workspace_session_id, thread.source or HUMAN)
            if place == ("root", DEFAULT_WORKSPACE, HUMAN):
                return thread
        return None

    def current_run(self, thread_id: str) -> Run | None:
        with self._journal.ledger() as ledger:
            head = ledger.head(thread_id)
        return self.run(head.place.run_id or "") if head else None

    def require_workspace(self, name: str) -> None:
        if name not in (known := {DEFAULT_WORKSPACE, *(each.id for each in self.workspaces())}):
            raise NotFound(f"There is no workspace {name[:80]!r}. {suggest(name, known)}")

    def layout(self) -> floor.Layout:
        with self._database.connect() as connection:
            return floor.read_layout(connection)

    async def follow_bus(self, cursor: int, thread_id: str | None) -> AsyncIterator[bus.BusEvent]:
        """The events after `cursor`, for ever: all, or those of a thread and its delegations.

        It raises if that thread is erased.
        """

        @lru_cache(maxsize=4096)
        def is_wanted(thread: str | None) -> bool:
            if thread_id is None or thread == thread_id:
                return True
            with suppress(NotFound):  # It was erased after its event had been read.
                return thread is not None and is_wanted(self.thread(thread).parent_session_id)
            return False

        async for item in self.follow(cursor):
            if not isinstance(item, Entry):
                continue
            if thread_id and item.place.thread_id == ERASURES:
                self.thread(thread_id)
            if (event := bus.bus_event(item)) and is_wanted(event.session_id):
                yield event

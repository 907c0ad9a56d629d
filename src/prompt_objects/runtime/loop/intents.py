"""Carrying out a change whose intent is in the journal, for its own run or for one that crashed."""

from collections.abc import Iterator
from contextlib import suppress

from sqlalchemy import select

from prompt_objects.core import events as ev
from prompt_objects.core.errors import Conflict, InvalidInput
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.journal.db.schema import events, runs
from prompt_objects.runtime.host import Host

_RUNS_WITH_INTENTS = (
    select(runs.c.id)
    .join(events, (events.c.thread_id == runs.c.thread_id) & (events.c.run_id == runs.c.id))
    .where(runs.c.status == "running", ~runs.c.parked, events.c.kind == "change_intended")
    .distinct()
)


def carry_out(history: GitHistory, place: ev.Place, intent: ev.ChangeIntended) -> str:
    """Returns the commit's hash, also if it was made earlier. Hold the history's lock."""
    return history.apply(
        intent.change.edits,
        author=place.po_name,
        summary=intent.change.summary,
        reason=intent.change.reason,
        run_id=place.run_id,
        change_id=intent.change_id,
        check=intent.check,
    )


def finish_abandoned(host: Host) -> None:
    """Finish the changes that dead processes have left. Blocks.

    Taking the lock finishes one whose files were being written. One that had not come that far is
    only in the journal.
    """
    history = GitHistory(host.location)
    with history.lock():
        for place, intent in _abandoned(host):
            with suppress(Conflict, InvalidInput):  # Its own run will meet this, and report it.
                carry_out(history, place, intent)


def _abandoned(host: Host) -> Iterator[tuple[ev.Place, ev.ChangeIntended]]:
    with host.journal.database.connect() as connection:
        run_ids = connection.execute(_RUNS_WITH_INTENTS).scalars().all()
    for run_id in run_ids:
        processes, unanswered = {}, {}
        for entry in host.journal.log.own(run_id):
            match event := entry.event:
                case ev.CallStarted():
                    processes[event.call_id] = event.process
                case ev.ChangeIntended():
                    unanswered[event.call_id] = (entry.place, event)
                case ev.CallFinished():
                    unanswered.pop(event.call_id, None)
        # A living process may be about to tell its model that the change failed.
        for call_id, found in unanswered.items():
            if not host.presence.is_alive(processes.get(call_id, "")):
                yield found

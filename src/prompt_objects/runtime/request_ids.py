"""Telling a retry from a new message. A `client_request_id` belongs to its sender."""

from collections.abc import Sequence

from prompt_objects.core import events as ev
from prompt_objects.core.errors import Conflict
from prompt_objects.journal.transaction import Transaction

# The command line has a source for each directory, and one person behind them all.
_COMMAND_LINE = "cli:"


def is_same_sender(one: str, other: str) -> bool:
    return one == other or (one.startswith(_COMMAND_LINE) and other.startswith(_COMMAND_LINE))


def retried_in_workspace(
    tx: Transaction, po_name: str, queued: ev.RunQueued, workspace_id: str
) -> ev.Place | None:
    """The run that an earlier try by the same source made."""
    if not (request_id := queued.client_request_id):
        return None
    is_cli = queued.sender.startswith(_COMMAND_LINE)
    source = _COMMAND_LINE if is_cli else queued.sender
    tries = tx.ledger.sent_by(request_id, workspace_id, source, is_prefix=is_cli)
    # An object is not the source that happens to have its name.
    own = [(place, first) for place, first in tries if bool(first.callers) == bool(queued.callers)]
    return retried(own, po_name, queued)


def retried_in_thread(
    tx: Transaction, po_name: str, queued: ev.RunQueued, thread_id: str
) -> ev.Place | None:
    """For a message with no source, whose sender is known only by the thread that it names."""
    if not (request_id := queued.client_request_id):
        return None
    return retried(tx.ledger.sent_to(request_id, thread_id), po_name, queued)


def retried(
    tries: Sequence[tuple[ev.Place, ev.RunQueued | ev.Steered]], po_name: str, queued: ev.RunQueued
) -> ev.Place | None:
    """Of earlier messages with its id, the one that this repeats. Its sender may not reuse one."""
    for place, first in tries:
        if place.po_name == po_name and _said(first) == _said(queued):
            return place
    for place, first in tries:
        if is_same_sender(first.sender, queued.sender):
            raise Conflict(
                f"The client_request_id {queued.client_request_id!r} was used for another message "
                f"(run {place.run_id}). Give each message an id of its own."
            )
    return None


def _said(message: ev.RunQueued | ev.Steered) -> tuple[object, ...]:
    schema = message.output_schema if isinstance(message, ev.RunQueued) else None
    return message.content, message.images, schema

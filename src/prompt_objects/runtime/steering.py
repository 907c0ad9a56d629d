"""Handing a message to the run that a thread is working on, to be read at its next step."""

from prompt_objects.core import events as ev
from prompt_objects.core.errors import QueueFull
from prompt_objects.journal.log import entries_of_kind
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.request_ids import is_same_sender, retried


def steer(
    tx: Transaction, thread: ev.Place, queued: ev.RunQueued, most: int, *, has_source: bool
) -> ev.Place | None:
    """Returns the run that will read the message, or None if the thread is idle."""
    earlier = entries_of_kind(tx.connection, "steered", thread.thread_id)
    tries = [
        (entry.place, entry.event)
        for entry in (earlier if queued.client_request_id else ())
        if isinstance(entry.event, ev.Steered)
        and entry.event.client_request_id == queued.client_request_id
        and (not has_source or is_same_sender(entry.event.sender, queued.sender))
    ]
    if first := retried(tries, thread.po_name, queued):
        return first
    if not (head := tx.ledger.head(thread.thread_id)):
        return None
    if sum(entry.place == head.place for entry in earlier) >= most:
        raise QueueFull(f"This run has been steered {most} times. Wait for it, or cancel it.")
    tx.append(
        head.place, ev.Steered(**queued.model_dump(include={*ev.Steered.model_fields} - {"kind"}))
    )
    return head.place

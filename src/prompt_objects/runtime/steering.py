"""Handing a message to the run that a thread is working on, to be read at its next step."""

from prompt_objects.core import events as ev
from prompt_objects.core.errors import Conflict, QueueFull
from prompt_objects.journal.log import entries_of_kind
from prompt_objects.journal.transaction import Transaction


def steer(tx: Transaction, thread_id: str, queued: ev.RunQueued, most: int) -> ev.Place | None:
    """Returns the run that will read the message, or None if the thread is idle."""
    request_id = queued.client_request_id
    earlier = entries_of_kind(tx.connection, "steered", thread_id)
    for entry in earlier if request_id else ():
        if isinstance(entry.event, ev.Steered) and entry.event.client_request_id == request_id:
            if (entry.event.content, entry.event.images) != (queued.content, queued.images):
                raise Conflict(
                    f"The client_request_id {request_id!r} was used for another message. "
                    "Give each message an id of its own."
                )
            return entry.place
    if not (head := tx.ledger.head(thread_id)):
        return None
    if sum(entry.place == head.place for entry in earlier) >= most:
        raise QueueFull(f"This run has been steered {most} times. Wait for it, or cancel it.")
    tx.append(
        head.place, ev.Steered(**queued.model_dump(include={*ev.Steered.model_fields} - {"kind"}))
    )
    return head.place

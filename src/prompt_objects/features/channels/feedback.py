"""An owner's commands that mark a conversation's last answer.

A case is a file, so it is written before the message's id is stored. After a crash between the
two, the message comes again and finds the same answer, and saying the same changes nothing.
"""

from contextlib import suppress

from prompt_objects.core.errors import Denied, InvalidInput, NotFound
from prompt_objects.features.channels.answers import CLOCKS_DIFFER
from prompt_objects.features.channels.arrival import Arrival, Effect
from prompt_objects.features.channels.services import Services


async def right(arrival: Arrival, services: Services, argument: str) -> Effect:
    """Keep the last answer as a right example"""
    run_id = _last_answer(arrival)
    if argument:
        raise InvalidInput("Send /right by itself. To correct the answer, send `/wrong ANSWER`.")
    return arrival.replying((await services.cases().feedback(run_id, right=True)).summary)


async def wrong(arrival: Arrival, services: Services, argument: str) -> Effect:
    """Give the right answer for the last one"""
    run_id, text = _last_answer(arrival), arrival.message.text.strip()
    answer = "".join(text.split(maxsplit=1)[1:])
    if not arrival.channel.has_buttons:  # A mail may go on with a signature.
        answer = answer.partition("\n\n")[0]
    if not answer:
        raise InvalidInput("Write it as: `/wrong ANSWER`, or `/wrong FIELD=VALUE`")
    return arrival.replying((await services.cases().feedback(run_id, answer=answer)).summary)


async def unmark(arrival: Arrival, services: Services, argument: str) -> Effect:
    """Take back /right or /wrong"""
    run_id = _last_answer(arrival)
    with suppress(NotFound):
        await services.cases().remove_feedback(run_id)
    return arrival.replying("That answer is not an example now.")


def _last_answer(arrival: Arrival) -> str:
    """As of when the message was sent, which after an outage may be long ago."""
    if not arrival.is_owner:
        raise Denied("Only an owner can mark answers.")
    journal, sent_at = arrival.host.journal, arrival.message.sent_at
    with journal.database.connect() as connection:
        thread_id = arrival.current_thread(connection)
    return journal.read.last_answer_id(thread_id, sent_at and sent_at + CLOCKS_DIFFER)


COMMANDS = {"right": right, "wrong": wrong, "unmark": unmark}

"""Answers to requests: a button, a line with the request's code, or just the next message."""

from typing import Any

from sqlalchemy import Connection, Row

from prompt_objects.core.approvals import REFUSE, SHORT_FORMS, is_approval, refusal
from prompt_objects.core.views import Request
from prompt_objects.features.channels.arrival import Arrival, Effect
from prompt_objects.features.channels.codes import codes_in
from prompt_objects.features.channels.requests import CODE_LENGTH, options_in_chat, outcome_of
from prompt_objects.journal.conversations import Conversations
from prompt_objects.journal.ledger import Ledger
from prompt_objects.journal.reader import request_of
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.intake import Response

_LONGEST_LINE = 1000
CLOCKS_DIFFER = 5
_PUNCTUATION = " \t`*.,:;!-"


def answering(arrival: Arrival) -> Effect | None:
    """None if the message is no answer."""
    with arrival.host.journal.database.connect() as connection:
        if arrival.message.pressed is not None:
            return _pressed(arrival, connection, arrival.message.pressed)
        if not arrival.is_private:
            return None
        return _with_code(arrival, connection) or _in_turn(arrival, connection)


def _pressed(arrival: Arrival, connection: Connection, data: str) -> Effect:
    if not arrival.is_owner:
        return arrival.replying("Only an owner can answer that.")
    code, _, number = data.partition(":")
    copy = Conversations(connection).copy(code) if code.isalnum() and code.isascii() else None
    if copy and copy.channel == arrival.channel.name:
        request = request_of(connection, copy.request_id)
        options = {str(n): each for n, each in enumerate(options_in_chat(request))}
        if number in options:
            return _responding(arrival, copy, request, options[number])
    return arrival.replying("That request is no longer open.")


def _with_code(arrival: Arrival, connection: Connection) -> Effect | None:
    """Only the first line counts: further down, a mail may quote the request with all its codes."""
    line, _, rest = arrival.message.text.strip().partition("\n")
    for code in codes_in(line[:_LONGEST_LINE], CODE_LENGTH):
        copy = Conversations(connection).copy(code.upper())
        if copy and copy.channel == arrival.channel.name:
            break
    else:
        return None
    request = request_of(connection, copy.request_id)
    words = " ".join(filter(None, (each.strip(" \t`:,") for each in line.split(code, 1))))
    if is_approval(dict(request)):
        answer = _verdict(request, words.strip(_PUNCTUATION) or rest.strip().partition("\n")[0])
        hint = " or ".join(f"`{each} {copy.code}`" for each in options_in_chat(request))
    else:
        answer, hint = f"{words}\n{rest}".strip(), f"`{copy.code}` and then your answer"
    if copy.state == "open" and not answer:
        return arrival.replying(f"That request is still open. Write {hint}.")
    return _responding(arrival, copy, request, answer or "")


def _in_turn(arrival: Arrival, connection: Connection) -> Effect | None:
    """With no code, text answers only what holds up this thread, and only if it was shown here."""
    message, thread_id = arrival.message, arrival.current_thread(connection)
    book = Conversations(connection)
    if not (thread_id and (shown := book.open_copies(arrival.channel.name, message.conversation))):
        return None
    live = {each.tree_id for each in book.live_runs([thread_id])}
    if any(request_of(connection, e.request_id).secret for e in shown if e.tree_id in live):
        return arrival.replying(
            "This was not stored, as it may be the secret that was asked for. If it was, delete "
            "it here. Give the secret on the page or in the terminal, or send /stop."
        )
    head = Ledger(connection).head(thread_id)
    copies = [each for each in shown if head and each.tree_id == head.place.tree_id]
    if len(copies) != 1 or not arrival.channel.has_buttons or message.attachments:
        return None
    [copy], text = copies, message.text.strip()
    request = request_of(connection, copy.request_id)
    if is_approval(dict(request)):
        # "No idea, what does it do?" and "no rush" are messages.
        text = (_verdict(request, text) or "") if " " not in text else ""
        # After an outage, an old "yes" can arrive behind a request that its writer has not seen.
        if message.sent_at and message.sent_at < copy.at - CLOCKS_DIFFER:
            return None
    return _responding(arrival, copy, request, text) if text else None


def _verdict(request: Request, line: str) -> str | None:
    """An option or its short form. Only a refusal may be followed by more words."""
    word, _, reason = line.strip(_PUNCTUATION).partition(" ")
    word = word.strip(_PUNCTUATION).lower()
    if (option := SHORT_FORMS.get(word, word)) not in options_in_chat(request):
        return None
    if reason:
        return refusal(reason.strip(_PUNCTUATION)) if option == REFUSE else None
    return option


def _responding(arrival: Arrival, copy: Row[Any], request: Request, answer: str) -> Effect:
    if request.secret:
        return arrival.replying("A secret is never taken here. Give it on the page.")
    if copy.state != "open":
        why = "was answered already" if copy.state == "answered" else "is no longer needed"
        return arrival.replying(f"That request {why}.")
    response = Response(arrival.host, request.id, answer)

    def store(tx: Transaction) -> None:
        response.store(tx)
        # With buttons, the request's own message comes to show the outcome.
        if not arrival.channel.has_buttons:
            arrival.reply(tx, outcome_of(request, answer))

    return store

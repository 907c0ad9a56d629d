"""How work is added or stopped, from any process: submit, respond and cancel."""

import asyncio
from collections.abc import Sequence
from typing import Any, Unpack
from uuid import uuid4

from pydantic import TypeAdapter
from sqlalchemy import select

from prompt_objects.core import documents
from prompt_objects.core import events as ev
from prompt_objects.core.approvals import FORK_GRANT, approves_always, as_answer, effects_chosen_by
from prompt_objects.core.capability import Attachment, Question
from prompt_objects.core.clock_words import header_for
from prompt_objects.core.conversation import IMAGE_TYPES, Image
from prompt_objects.core.decoding import decode, encoding_of
from prompt_objects.core.errors import Conflict, InvalidInput, QueueFull, TooLarge
from prompt_objects.core.marks import Mark, MarkSource, given
from prompt_objects.core.message_options import MessageOptions
from prompt_objects.core.output import checked_schema
from prompt_objects.core.text import digest, one_line, storable
from prompt_objects.core.views import DEFAULT_WORKSPACE, Ending, RunError
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.journal.db.schema import requests, runs, threads
from prompt_objects.journal.reader import find, last_thread_id
from prompt_objects.journal.sayings import HUMAN, speaker
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.process.children import end_children_of_runs
from prompt_objects.runtime.request_ids import retried_in_thread, retried_in_workspace
from prompt_objects.runtime.steering import steer

MAX_MESSAGE_BYTES = 5 * 1024 * 1024
MAX_LABEL = 1000


def check_type(what: str, value: object, wanted: type) -> None:
    if not isinstance(value, wanted):
        raise InvalidInput(f"The {what} must be {wanted.__name__}, not {type(value).__name__}.")


def check_label(what: str, label: Any) -> None:
    if label is None:
        return
    check_type(what, label, str)
    if not (label.strip() and label.isprintable() and len(label) <= MAX_LABEL):
        raise InvalidInput(f"The {what} must be one line of 1 to {MAX_LABEL} characters.")


def checked_text(host: Host, text: str, what: str) -> str:
    """Check a text's type and size, and return it with secrets masked."""
    check_type(what, text, str)
    text = storable(text)
    if not text.strip():
        raise InvalidInput(f"The {what} is empty. Give some text.")
    if len(text.encode()) > MAX_MESSAGE_BYTES:
        raise TooLarge(f"The {what} is over 5 MB. Put it in a file, and have the object read that.")
    return host.secrets().mask(text)


class Submission:
    """A message that has been checked and can be stored. With no `mark`, a person wrote it.

    The model reads `header` before it. With none, an object that lists `schedule` gets the time.
    """

    def __init__(
        self,
        host: Host,
        po_name: str,
        content: str,
        output_type: TypeAdapter[Any] | None = None,
        *,
        mark: Mark | None = None,
        header: str | None = None,
        job: str | None = None,
        **options: Unpack[MessageOptions],
    ) -> None:
        self._host, self._po_name, self._output_type = host, po_name, output_type
        self._options, registry = options, host.registry(max_age=0)
        for problem in registry.definitions.problems:
            if problem.path == MANIFEST and problem.severity == "error":
                raise InvalidInput(
                    f"Nothing runs until the manifest, with its limits, loads. {problem}"
                )
        po = registry.object(po_name)
        check_type("message", content, str)
        _check_options(options)
        limits = registry.definitions.manifest.limits.overridden_by(po.limits)
        self._most_queued, attachments = limits.queued, options.get("attachments", ())
        self._images = [each for each in attachments if each.media_type in IMAGE_TYPES]
        texts = [attached_text(each) for each in attachments if each not in self._images]
        source, model = options.get("source") or "human", options.get("model")
        schema = options.get("output_schema")
        text = checked_text(host, "\n\n".join([content, *texts]), "message")
        if header is None and registry.sees_time(po):
            who = "" if speaker(source) == HUMAN else source
            header = header_for(host.clock(), registry.definitions.manifest.timezone, who)
        self._queued = ev.RunQueued(
            sender=source,
            content=text,
            job=job,
            header=host.secrets().mask(storable(header)) if header else "",
            mark=mark_of(host, source, text, attachments) if mark is None else mark,
            images=tuple(
                Image(media_type=each.media_type, blob=digest(each.data), name=storable(each.name))
                for each in self._images
            ),
            client_request_id=options.get("client_request_id"),
            output_schema=None if schema is None else checked_schema(schema),
            tells_schema=schema is not None,
            tree=ev.TreeSettings(
                source=source,
                model=host.models.pool.id_of(model) if model else host.models.override,
                model_is_default=bool(host.models.override and not model),
                workdir=str(host.workdir(options.get("workdir"))),
                **limits.model_dump(include=set(ev.TreeSettings.model_fields)),
            ),
        )

    @property
    def settings(self) -> ev.TreeSettings:
        assert self._queued.tree
        return self._queued.tree

    def store(self, tx: Transaction) -> ev.Place:
        if earlier := self._earlier_try(tx):
            return earlier
        thread_id = self._thread(tx)
        for image in self._images:
            tx.put_blob(image.data)
        if self._options.get("steer"):
            thread, has_source = (
                ev.Place(thread_id, self._po_name),
                bool(self._options.get("source")),
            )
            if run := steer(tx, thread, self._queued, self._most_queued, has_source=has_source):
                return run
        if tx.ledger.queue_length(thread_id) > self._most_queued:
            raise QueueFull(
                f"{self._most_queued} messages are already queued in this thread. Try again later, "
                "use a new thread, or raise `limits: queued` in manifest.yml."
            )
        run_id = str(uuid4())
        place = ev.Place(thread_id, self._po_name, run_id, run_id)
        tx.append(place, self._queued)
        tx.ledger.set_owner(run_id, self._host.presence.id)
        if self._output_type:
            self._host.output_types[run_id] = self._output_type
        return place

    def _earlier_try(self, tx: Transaction) -> ev.Place | None:
        options, queued = self._options, self._queued
        workspace = options.get("workspace") or DEFAULT_WORKSPACE
        if queued.client_request_id and (named := options.get("thread_id")) is not None:
            thread = find(tx.connection, threads, named)
            if not options.get("source"):
                return retried_in_thread(tx, self._po_name, queued, thread.id)
            workspace = thread.workspace_id
        return retried_in_workspace(tx, self._po_name, queued, workspace)

    def _thread(self, tx: Transaction) -> str:
        options, po_name, source = self._options, self._po_name, self._options.get("source")
        workspace = options.get("workspace") or DEFAULT_WORKSPACE
        if (thread_id := options.get("thread_id")) is not None:
            thread = find(tx.connection, threads, thread_id)
            if thread.po_name != po_name:
                raise InvalidInput(
                    f"Thread {thread.id[:8]} is with {thread.po_name}, not {po_name}. "
                    f"Send the message to {thread.po_name}, or leave the thread out."
                )
            if options.get("workspace") and thread.workspace_id != workspace:
                raise InvalidInput(
                    f"Thread {thread.id[:8]} is in the workspace {thread.workspace_id!r}, not "
                    f"{workspace!r}. Leave one of them out."
                )
            return str(thread.id)
        continues = source and not options.get("new_thread")
        if continues and (last := last_thread_id(tx.connection, source or "", po_name, workspace)):
            return last
        return open_thread(tx, po_name, ev.ThreadOpened(workspace_id=workspace, source=source))


def mark_of(host: Host, source: str, text: str, attachments: Sequence[Attachment]) -> Mark:
    is_outside = source.startswith("webhook:")
    mark = Mark(
        outside=(MarkSource(what=f"a delivery to {source}"),) * is_outside,
        private=tuple(
            MarkSource(what=one_line(f"the attachment {host.scrub(each.name)}"))
            for each in attachments
        ),
    )
    return mark | given(text) if host.manifest.untrusted == "ask" else mark


def open_thread(tx: Transaction, po_name: str, opened: ev.ThreadOpened) -> str:
    thread_id = str(uuid4())
    tx.append(ev.Place(thread_id, po_name), opened)
    return thread_id


def _check_options(options: MessageOptions) -> None:
    if unknown := options.keys() - MessageOptions.__annotations__.keys():
        raise TypeError(f"A message has no option {unknown.pop()!r}.")
    _check_attachments(options.get("attachments", ()))
    for name in ("source", "workspace", "client_request_id"):
        check_label(name, options.get(name))
    thread_id, is_new, steers = (options.get(n) for n in ("thread_id", "new_thread", "steer"))
    if thread_id and is_new:
        raise InvalidInput("Both a thread and a new thread were asked for. Choose one.")
    if steers and options.get("output_schema") is not None:
        raise InvalidInput("Steering cannot change a run's schema. Leave one of the two out.")
    if steers and (is_new or not (thread_id or options.get("source"))):
        raise InvalidInput("A new thread has no run to steer. Name the thread that is working.")


def _check_attachments(files: Sequence[Attachment]) -> None:
    if not isinstance(files, Sequence) or not all(isinstance(each, Attachment) for each in files):
        raise InvalidInput("Give `attachments` as a list of Attachment(name, media_type, data).")
    for each in files:
        check_type(f"`data` of {each.name}", each.data, bytes)
        if len(each.data) > MAX_MESSAGE_BYTES:
            raise TooLarge("An attachment is over 5 MB. Make it smaller.")


async def with_pdfs_read(files: Sequence[Attachment]) -> list[Attachment]:
    """Each PDF becomes a text of the same name, since not every model takes a PDF."""
    _check_attachments(files)
    read, size = [], 0
    for each in files:
        if documents.is_pdf(each.data):
            text = await asyncio.to_thread(documents.pdf_text, each.data, each.name)
            each = Attachment(each.name, "text/plain", text.encode())
            if (size := size + len(each.data)) > MAX_MESSAGE_BYTES:
                raise TooLarge(
                    f"With the text of {each.name}, the message is over 5 MB. Put the PDF in the "
                    "working directory, and have the object read it."
                )
        read.append(each)
    return read


def attached_text(attachment: Attachment) -> str:
    text = decode(attachment.data)
    if "\ufffd" in text and not encoding_of(attachment.data):
        raise InvalidInput(
            f"{attachment.name} cannot be attached. Attach text, or a PDF, PNG, JPEG, GIF or WebP."
        )
    return f"Attached file {attachment.name}:\n{text}"


async def respond(host: Host, request_id: str, response: str) -> ev.Place:
    check_type("`request_id`", request_id, str)
    return await host.journal.write(Response(host, request_id, response).store, sync=True)


class Response:
    """An answer to a request that has been checked and can be stored."""

    def __init__(self, host: Host, request_id: str, response: str) -> None:
        self._host, self._request_id, self._response = host, request_id, response
        self._masked = checked_text(host, response, "answer")

    def store(self, tx: Transaction) -> ev.Place:
        request = find(tx.connection, requests, self._request_id)
        if request.state != "open":
            why = "was answered already" if request.state == "answered" else "is no longer needed"
            raise Conflict(f"Request {request.id[:8]} {why}. `requests` lists the open ones.")
        question = Question.model_validate_json(request.question)
        text = as_answer(dict(question), self._masked)
        if question.secret_name:
            self._host.location.save_secret(question.secret_name, self._response.strip())
            text = f"[secret {question.secret_name}]"
        answered, effects = [request], None
        if request.grant_key != FORK_GRANT:
            if request.grant_key and approves_always(text):
                tx.ledger.grant(request.grant_key, request.id)
        elif effects := effects_chosen_by(text):
            # Calls that ran side by side have each asked, and one answer is for the whole fork.
            alike = select(requests).filter_by(state="open", grant_key=FORK_GRANT)
            others = alike.filter_by(tree_id=request.tree_id).where(requests.c.id != request.id)
            answered[:0] = tx.connection.execute(others)
        for each in answered:
            place = ev.Place(each.thread_id, each.po_name, each.run_id, each.tree_id)
            tx.append(place, ev.Answered(request_id=each.id, response=text, effects=effects))
        return place


async def stop(host: Host, run_id: str, status: Ending, error: RunError | None = None) -> None:
    """End a run with its descendants and their child processes, whichever process has them."""

    def write(tx: Transaction) -> list[str]:
        run = find(tx.connection, runs, run_id)
        # Any process can cancel a run. Only the process that owns it can fail it.
        if status == "failed":
            host.check_owner(tx, run.tree_id)
        return tx.end_subtree(run.id, status, error)

    if stopped := await host.journal.write(write, sync=True):
        await asyncio.to_thread(end_children_of_runs, set(stopped))

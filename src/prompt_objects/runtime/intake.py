"""The ways in which anyone, in any process, adds work or stops it: submit, respond, cancel."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from pydantic import TypeAdapter

from prompt_objects.core import events as ev
from prompt_objects.core.capability import Attachment, Question
from prompt_objects.core.conversation import IMAGE_TYPES, Image
from prompt_objects.core.errors import Conflict, InvalidInput, QueueFull, TooLarge
from prompt_objects.core.output import Schema, checked_schema
from prompt_objects.core.text import digest, storable
from prompt_objects.core.views import Ending, RunError
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.journal.db.schema import requests, runs, threads
from prompt_objects.journal.reader import DEFAULT_WORKSPACE, find, last_thread_id
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import GivenModel, Host
from prompt_objects.runtime.process.children import end_children_of_runs
from prompt_objects.runtime.steering import steer

MAX_MESSAGE_BYTES = 5 * 1024 * 1024
MAX_LABEL = 1000


@dataclass(frozen=True)
class Message:
    po_name: str
    content: str
    source: str | None = None
    thread_id: str | None = None
    new_thread: bool = False
    workspace: str | None = None
    client_request_id: str | None = None
    attachments: Sequence[Attachment] = ()
    model: GivenModel = None
    workdir: str | Path | None = None
    output_schema: Schema | None = None
    output_type: TypeAdapter[Any] | None = None
    steer: bool = False


def check_type(what: str, value: object, wanted: type) -> None:
    if not isinstance(value, wanted):
        raise InvalidInput(f"The {what} must be {wanted.__name__}, not {type(value).__name__}.")


def check_label(what: str, label: str | None) -> None:
    if label is None:
        return
    check_type(what, label, str)
    if not (label.strip() and label.isprintable() and len(label) <= MAX_LABEL):
        raise InvalidInput(f"The {what} must be one line of 1 to {MAX_LABEL} characters.")


def checked_text(host: Host, text: str, what: str) -> str:
    """As it may be stored."""
    check_type(what, text, str)
    text = storable(text)
    if not text.strip():
        raise InvalidInput(f"The {what} is empty. Give some text.")
    if len(text.encode()) > MAX_MESSAGE_BYTES:
        raise TooLarge(f"The {what} is over 5 MB. Put it in a file, and have the object read that.")
    return host.secrecy().mask(text)


class Submission:
    """A message that has been checked and can be stored."""

    def __init__(self, host: Host, message: Message) -> None:
        self._message, self._process = message, host.presence.id
        self._output_types, schema = host.output_types, message.output_schema
        registry = host.registry(max_age=0)
        for problem in registry.definitions.problems:
            if problem.path == MANIFEST and problem.severity == "error":
                raise InvalidInput(
                    f"Nothing runs until the manifest, with its limits, loads. {problem}"
                )
        po = registry.object(message.po_name)
        check_type("message", message.content, str)
        _check_attachments(message.attachments)
        check_label("source", message.source)
        check_label("workspace", message.workspace)
        check_label("client_request_id", message.client_request_id)
        if message.thread_id and message.new_thread:
            raise InvalidInput("Both a thread and a new thread were asked for. Choose one.")
        if message.steer and schema is not None:
            raise InvalidInput("Steering cannot change a run's schema. Leave one of the two out.")
        if message.steer and (message.new_thread or not (message.thread_id or message.source)):
            raise InvalidInput("A new thread has no run to steer. Name the thread that is working.")
        limits = registry.definitions.manifest.limits.overridden_by(po.limits)
        self._most_queued = limits.queued
        self._images = [each for each in message.attachments if each.media_type in IMAGE_TYPES]
        texts = [_as_text(each) for each in message.attachments if each not in self._images]
        self._queued = ev.RunQueued(
            sender=message.source or "human",
            content=checked_text(host, "\n\n".join([message.content, *texts]), "message"),
            images=tuple(
                Image(media_type=each.media_type, blob=digest(each.data), name=storable(each.name))
                for each in self._images
            ),
            client_request_id=message.client_request_id,
            output_schema=None if schema is None else checked_schema(schema),
            tree=ev.TreeSettings(
                source=message.source or "human",
                model=host.models.id_of(message.model) if message.model else host.model_override,
                workdir=str(host.workdir(message.workdir)),
                **limits.model_dump(include=set(ev.TreeSettings.model_fields)),
            ),
        )

    @property
    def settings(self) -> ev.TreeSettings:
        assert self._queued.tree
        return self._queued.tree

    def store(self, tx: Transaction) -> ev.Place:
        if earlier := find_duplicate(tx, self._message.po_name, self._queued):
            return earlier
        thread_id = self._thread(tx)
        for image in self._images:
            tx.put_blob(image.data)
        if self._message.steer and (run := steer(tx, thread_id, self._queued, self._most_queued)):
            return run
        if tx.ledger.queue_length(thread_id) > self._most_queued:
            raise QueueFull(
                f"{self._most_queued} messages are already queued in this thread. Try again later, "
                "use a new thread, or raise `limits: queued` in manifest.yml."
            )
        run_id = str(uuid4())
        place = ev.Place(thread_id, self._message.po_name, run_id, run_id)
        tx.append(place, self._queued)
        tx.ledger.set_owner(run_id, self._process)
        if self._message.output_type:
            self._output_types[run_id] = self._message.output_type
        return place

    def _thread(self, tx: Transaction) -> str:
        message, workspace = self._message, self._message.workspace or DEFAULT_WORKSPACE
        if message.thread_id is not None:
            thread = find(tx.connection, threads, message.thread_id)
            if thread.po_name != message.po_name:
                raise InvalidInput(
                    f"Thread {thread.id[:8]} is with {thread.po_name}, not {message.po_name}. "
                    f"Send the message to {thread.po_name}, or leave the thread out."
                )
            if message.workspace and thread.workspace_id != workspace:
                raise InvalidInput(
                    f"Thread {thread.id[:8]} is in the workspace {thread.workspace_id!r}, not "
                    f"{workspace!r}. Leave one of them out."
                )
            return str(thread.id)
        continues = message.source and not message.new_thread
        if continues and (
            last := last_thread_id(tx.connection, self._queued.sender, message.po_name, workspace)
        ):
            return last
        opened = ev.ThreadOpened(workspace_id=workspace, source=message.source)
        return open_thread(tx, message.po_name, opened)


def open_thread(tx: Transaction, po_name: str, opened: ev.ThreadOpened) -> str:
    thread_id = str(uuid4())
    tx.append(ev.Place(thread_id, po_name), opened)
    return thread_id


def find_duplicate(tx: Transaction, po_name: str, queued: ev.RunQueued) -> ev.Place | None:
    """The run that an earlier try of the same request made."""
    request_id = queued.client_request_id
    if not request_id or not (earlier := tx.ledger.earlier_submission(request_id)):
        return None
    place, first = earlier
    if place.po_name != po_name or any(
        getattr(first, key) != getattr(queued, key)
        for key in ("content", "images", "output_schema")
    ):
        raise Conflict(
            f"The client_request_id {request_id!r} was used for another message (run "
            f"{place.run_id}). Give each message an id of its own."
        )
    return place


def _check_attachments(given: Sequence[Attachment]) -> None:
    if not isinstance(given, Sequence) or not all(isinstance(each, Attachment) for each in given):
        raise InvalidInput("Give `attachments` as a list of Attachment(name, media_type, data).")
    for each in given:
        check_type(f"`data` of {each.name}", each.data, bytes)
        if len(each.data) > MAX_MESSAGE_BYTES:
            raise TooLarge("An attachment is over 5 MB. Make it smaller.")


def _as_text(attachment: Attachment) -> str:
    try:
        return f"Attached file {attachment.name}:\n{attachment.data.decode('utf-8-sig')}"
    except UnicodeDecodeError:
        raise InvalidInput(
            f"{attachment.name} cannot be attached. Attach UTF-8 text, or a PNG, JPEG, GIF or WebP."
        ) from None


async def respond(host: Host, request_id: str, response: str) -> ev.Place:
    check_type("`request_id`", request_id, str)
    stored_text = checked_text(host, response, "answer")

    def answer(tx: Transaction) -> ev.Place:
        request, text = find(tx.connection, requests, request_id), stored_text
        if request.state != "open":
            why = "was answered already" if request.state == "answered" else "is no longer needed"
            raise Conflict(f"Request {request.id[:8]} {why}. `requests` lists the open ones.")
        if secret_name := Question.model_validate_json(request.question).secret_name:
            host.location.save_secret(secret_name, response.strip())
            text = f"[secret {secret_name}]"
        if request.grant_key and text.strip().lower() == "always":
            tx.ledger.grant(request.grant_key, request.id)
        place = ev.Place(request.thread_id, request.po_name, request.run_id, request.tree_id)
        tx.append(place, ev.Answered(request_id=request.id, response=text))
        return place

    return await host.journal.write(answer, sync=True)


async def stop(host: Host, run_id: str, status: Ending, error: RunError | None = None) -> None:
    """End a run with its descendants and their child processes, whichever process has them."""

    def write(tx: Transaction) -> list[str]:
        run = find(tx.connection, runs, run_id)
        if status == "failed":  # anyone may cancel, but only the owner judges
            host.check_owner(tx, run.tree_id)
        return tx.end_subtree(run.id, status, error)

    if stopped := await host.journal.write(write, sync=True):
        await asyncio.to_thread(end_children_of_runs, set(stopped))

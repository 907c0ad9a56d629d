"""Storing artifacts, and handling the messages, values and errors that their pages send back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from pydantic import JsonValue
from pydantic_core import to_json

from prompt_objects.core import events as ev
from prompt_objects.core.errors import Denied, InvalidInput, QueueFull, TooLarge
from prompt_objects.core.marks import Mark, MarkSource
from prompt_objects.core.text import as_items, as_text, digest, nests_deeper, one_line
from prompt_objects.core.views import DataEntry, Run
from prompt_objects.journal.artifacts import ArtifactHead, ArtifactReader
from prompt_objects.journal.paging import Paging
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.env_data import WorkspaceData
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import Submission, check_label, check_type

MAX_HTML_BYTES = 1024 * 1024
MAX_DATA_KEYS = 50
MAX_TITLE = 200
SETTABLE, MAX_SET_BYTES = "ui:", 10 * 1024
SENDS_A_MINUTE = 60
UNATTENDED_SENDS = 5
_LONGEST_ERROR = 600


@dataclass(frozen=True)
class Rendering:
    """An artifact that has been checked and can be stored."""

    title: str
    html: bytes
    mode: ev.ArtifactMode
    data_keys: tuple[str, ...]

    @classmethod
    def of(
        cls, host: Host, title: str, html: str, mode: ev.ArtifactMode, data_keys: Sequence[str]
    ) -> "Rendering":
        title, text = " ".join(host.scrub(title).split()), host.scrub(html).encode()
        # Joiners and other invisible characters could not be part of a message's source.
        title = "".join(filter(str.isprintable, title)).strip()
        if not 0 < len(title) <= MAX_TITLE:
            raise InvalidInput(f"The title must have 1 to {MAX_TITLE} characters.")
        if not text.strip():
            raise InvalidInput("`html` is empty. Give HTML, or JSX that defines App.")
        if len(text) > MAX_HTML_BYTES:
            raise TooLarge("The artifact is over 1 MB. Keep its data in env_data: see data_keys.")
        data_keys = as_items(data_keys)
        if len(data_keys) > MAX_DATA_KEYS:
            raise TooLarge(f"Give at most {MAX_DATA_KEYS} data_keys. `name*` matches many keys.")
        for key in data_keys:
            check_label("data key", key)
        return cls(title, text, mode, tuple(map(host.scrub, data_keys)))

    def store(self, tx: Transaction, place: ev.Place, workspace_id: str, effect: str) -> None:
        earlier = ArtifactReader(tx.connection).titled(workspace_id, self.title)
        rendered = ev.ArtifactRendered(
            effect=effect,
            workspace_id=workspace_id,
            artifact_id=earlier.id if earlier and self.mode == "replace" else str(uuid4()),
            title=self.title,
            revision=earlier.revision + 1 if earlier else 1,
            mode=self.mode,
            html=digest(self.html),
            data_keys=self.data_keys,
        )
        tx.put_blob(self.html)
        tx.append(place, rendered)


class Artifacts:
    def __init__(self, host: Host, on_queued: Callable[[str], None]) -> None:
        """`on_queued` gets the id of a thread that has a new message."""
        self._host, self._on_queued = host, on_queued

    def head(self, artifact_id: str, revision: int | None = None) -> ArtifactHead:
        with self._host.journal.database.connect() as connection:
            return ArtifactReader(connection).head(artifact_id, revision)

    def latest(
        self, page: Paging, workspace: str | None, po_name: str | None
    ) -> list[ArtifactHead]:
        with self._host.journal.database.connect() as connection:
            return ArtifactReader(connection).latest(page, workspace, po_name)

    def last_of_each_object(self, workspace: str) -> list[ArtifactHead]:
        with self._host.journal.database.connect() as connection:
            return ArtifactReader(connection).last_of_each_object(workspace)

    def revisions(self, head: ArtifactHead, page: Paging) -> list[ArtifactHead]:
        with self._host.journal.database.connect() as connection:
            return ArtifactReader(connection).revisions(head.id, page)

    def actions(self, head: ArtifactHead, page: Paging) -> Sequence[Any]:
        """The messages that it sent."""
        with self._host.journal.database.connect() as connection:
            return ArtifactReader(connection).actions(head.id, page)

    def html(self, head: ArtifactHead) -> str:
        with self._host.journal.database.connect() as connection:
            blob = ArtifactReader(connection).html_blob(head)
        return self._host.journal.log.blob(blob).decode()

    def data(self, head: ArtifactHead) -> dict[str, JsonValue]:
        """The `env_data` values that its `data_keys` name. A key that ends in `*` is a prefix."""
        found = _shown(self._host, head.workspace_session_id, head.data_keys)
        return {entry.key: entry.value for entry, _ in found}

    def _mark(self, head: ArtifactHead, text: str) -> Mark:
        """A page's code wrote the text, from what its thread had read and the values it shows."""
        marks = self._host.journal.log.marks(head.owner_thread_id)
        for entry, mark in _shown(self._host, head.workspace_session_id, head.data_keys):
            marks.add(mark.sources | Mark(private=(MarkSource(what=f"env_data {entry.key}"),)))
        return marks.of_text(text) if marks.addresses else marks.sources

    async def send(
        self, head: ArtifactHead, text: str, *, by_person: bool, client_request_id: str | None
    ) -> Run:
        """Send a message to the thread that rendered it. `by_person` means on a click or a key."""
        check_type("message", text, str)
        submission = Submission(
            self._host,
            head.owner_po,
            text,
            mark=self._mark(head, text),
            source=f"artifact:{head.title}",
            thread_id=head.owner_thread_id,
            client_request_id=client_request_id,
        )
        acted = ev.ArtifactActed(
            artifact_id=head.id,
            revision=head.revision,
            workspace_id=head.workspace_session_id,
            by_person=by_person,
        )

        def store(tx: Transaction) -> ev.Place:
            place = submission.store(tx)
            if tx.entries:  # A retried request has stored nothing new.
                _check_rate(ArtifactReader(tx.connection), acted, tx.now)
                tx.append(place, acted)
            return place

        place = await self._host.journal.write(store, sync=True)
        self._on_queued(place.thread_id)
        return self._host.journal.read.run(place.run_id or "")

    async def set(self, head: ArtifactHead, key: str, value: JsonValue, *, by_person: bool) -> None:
        """Store a page's value. Only `ui:` keys may be set, so objects' own data is safe."""
        is_named = any(
            key.startswith(each[:-1]) if each.endswith("*") else key == each
            for each in head.data_keys
        )
        if not (is_named and key.startswith(SETTABLE)):
            raise Denied(
                f"An artifact can set only those of its data_keys that start with {SETTABLE!r}, "
                f"and not {one_line(key, 80)!r}."
            )
        if not by_person:
            raise Denied("An artifact can set a value only on a click or a key.")
        if nests_deeper(value) or len(to_json(value)) > MAX_SET_BYTES:
            raise TooLarge("An artifact can set a value of up to 10 KB. Send a message instead.")
        writer, mark = f"artifact:{head.title}", self._mark(head, as_text(value))
        data = WorkspaceData.outside_run(self._host, head.workspace_session_id, writer, mark)
        await data.put(key, value)

    async def report_error(self, head: ArtifactHead, error: str) -> None:
        """Keep a revision's first error. The model reads it with the thread's next message."""
        failed = ev.ArtifactFailed(
            artifact_id=head.id,
            title=head.title,
            revision=head.revision,
            message=one_line(self._host.scrub(error), _LONGEST_ERROR),
            mark=self._mark(head, ""),
        )

        def store(tx: Transaction) -> None:
            if ArtifactReader(tx.connection).head(head.id, head.revision).error is None:
                tx.append(ev.Place(head.owner_thread_id, head.owner_po), failed)

        await self._host.journal.write(store)

    async def delete(self, head: ArtifactHead) -> None:
        place = ev.Place(f"workspace:{head.workspace_session_id}", "human")
        deleted = ev.ArtifactDeleted(artifact_id=head.id)
        await self._host.journal.write(lambda tx: tx.append(place, deleted), sync=True)


def _shown(host: Host, workspace: str, data_keys: Sequence[str]) -> list[tuple[DataEntry, Mark]]:
    read = host.journal.read
    found: list[tuple[DataEntry | None, Mark]] = []
    for key in data_keys:
        is_prefix = key.endswith("*")
        found += (
            read.marked_data(workspace, key[:-1])
            if is_prefix
            else [read.marked_entry(workspace, key)]
        )
    return [(entry, mark) for entry, mark in found if entry]


def _check_rate(reader: ArtifactReader, acted: ev.ArtifactActed, now: float) -> None:
    """Stop a loop of artifact messages, which may pass through new titles, threads and objects.

    So the limits are for the whole workspace. A rate alone would not stop a slow model's loop.
    """
    if reader.sent_since(acted.workspace_id, now - 60) >= SENDS_A_MINUTE:
        raise QueueFull(
            f"Artifacts have sent {SENDS_A_MINUTE} messages in a minute. Wait, then try again."
        )
    if not acted.by_person and reader.sent_unattended(acted.workspace_id, UNATTENDED_SENDS):
        raise QueueFull(
            f"Artifacts have sent {UNATTENDED_SENDS} messages with nobody using them, which looks "
            "like a loop. Click in the artifact, or write to an object, to go on."
        )

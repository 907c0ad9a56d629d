"""`env_data` for one workspace."""

import builtins
import json
from collections.abc import Awaitable, Callable

from pydantic import JsonValue
from pydantic_core import from_json, to_json
from sqlalchemy import select

from prompt_objects.core.errors import Conflict, InvalidInput, TooLarge
from prompt_objects.core.events import DataChanged, Place
from prompt_objects.core.marks import UNMARKED, Mark, joined
from prompt_objects.core.text import MAX_NESTING, masked_json, nests_deeper
from prompt_objects.core.views import DataEntry, data_version
from prompt_objects.journal.db.schema import env_data
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import check_label
from prompt_objects.runtime.process.blocking import must_be_awaited

MAX_VALUE_BYTES = 1024 * 1024

# Stores a change, and says whether it made a difference.
Store = Callable[[DataChanged], Awaitable[bool]]


class WorkspaceData:
    """A value keeps its writer's mark, which `mark_of` gives, and hands it to `on_read`."""

    def __init__(
        self,
        host: Host,
        workspace_id: str,
        store: Store,
        mark_of: Callable[[str], Mark] = lambda _: UNMARKED,
        on_read: Callable[[Mark], None] = lambda _: None,
    ) -> None:
        self._host, self._workspace_id, self._store = host, workspace_id, store
        self._mark_of, self._on_read = mark_of, on_read

    @classmethod
    def outside_run(
        cls, host: Host, workspace_id: str, writer: str, mark: Mark = UNMARKED
    ) -> "WorkspaceData":
        async def store(change: DataChanged) -> bool:
            present, was = host.journal.read.marked_entry(workspace_id, change.key)
            if change.deleted and not present:
                return False
            if present and not change.deleted and _is_same(present, was, change, writer):
                return False  # So a service that repeats a value adds no events.
            await host.journal.write(lambda tx: _append(tx, change, writer), sync=True)
            return True

        check_label("workspace", workspace_id)
        return cls(host, workspace_id, store, lambda _: mark)

    def seen_as(self, version: str) -> "WorkspaceData":
        """For a person who saw this version of a value, or with "" none. Others conflict."""

        async def store(change: DataChanged) -> bool:
            return await self._host.journal.write(
                lambda tx: _append_if_seen(tx, change, version), sync=True
            )

        return WorkspaceData(self._host, self._workspace_id, store)

    @must_be_awaited
    async def put(self, key: str, value: JsonValue, short_description: str | None = None) -> None:
        check_label("key", key)
        if nests_deeper(value):
            raise InvalidInput(f"The value nests more than {MAX_NESTING} deep. Flatten it.")
        try:
            encoded = to_json(value, inf_nan_mode="null")
        except ValueError as error:
            raise InvalidInput(f"The value for {key!r} cannot be stored as JSON: {error}") from None
        if len(encoded) > MAX_VALUE_BYTES:
            raise TooLarge(f"The value for {key!r} is over 1 MB. Put it in a file, or split it.")
        key, mark = self._host.scrub(key), self._mark_of(encoded.decode())
        if short_description is None:  # The old description stays, so its mark does too.
            old, old_mark = self._host.journal.read.marked_entry(self._workspace_id, key)
            mark |= old_mark.sources if old and old.short_description else None
        change = DataChanged(
            workspace_id=self._workspace_id,
            key=key,
            mark=mark,
            value=from_json(masked_json(encoded.decode(), self._host.secrets().mask)),
            short_description=short_description and self._host.scrub(short_description),
        )
        await self._store(change)

    @must_be_awaited
    async def get(self, key: str, default: JsonValue = None) -> JsonValue:
        entry = await self.entry(key)
        return entry.value if entry else default

    @must_be_awaited
    async def entry(self, key: str) -> DataEntry | None:
        read = self._host.journal.read
        entry, mark = read.marked_entry(self._workspace_id, self._host.scrub(key))
        self._on_read(mark)
        return entry

    @must_be_awaited
    async def list(self, prefix: str = "") -> builtins.list[DataEntry]:
        found = self._host.journal.read.marked_data(self._workspace_id, self._host.scrub(prefix))
        self._on_read(joined(mark for _, mark in found))
        return [entry for entry, _ in found]

    @must_be_awaited
    async def delete(self, key: str) -> bool:
        check_label("key", key)
        return await self._store(
            DataChanged(workspace_id=self._workspace_id, key=self._host.scrub(key), deleted=True)
        )


def _is_same(present: DataEntry, mark: Mark, change: DataChanged, writer: str) -> bool:
    return (
        present.stored_by == writer
        and bool(mark.outside) == bool(change.mark.outside)
        and change.short_description in (None, present.short_description)
        and to_json(present.value) == to_json(change.value)
    )


def _append(tx: Transaction, change: DataChanged, writer: str) -> None:
    tx.append(Place(f"workspace:{change.workspace_id}", writer), change)


def _append_if_seen(tx: Transaction, change: DataChanged, seen: str) -> bool:
    query = select(env_data).filter_by(workspace_id=change.workspace_id, key=change.key)
    row = tx.connection.execute(query).first()
    present = data_version(json.loads(row.value), row.short_description) if row else ""
    description = change.short_description
    if description is None:
        description = row.short_description if row else ""
    # To save a value unchanged is how a person vouches for it.
    is_marked = row and row.mark and Mark.model_validate_json(row.mark).outside
    vouches = is_marked and present == seen and not change.mark.outside
    # The same request again, after a lost reply, finds what it wanted.
    wanted = "" if change.deleted else data_version(change.value, description)
    if present == wanted and not vouches:
        return False
    if present != seen:
        happened = "was deleted" if not row else f"was changed by {row.stored_by}"
        cause = f"{happened} since you opened it" if seen else "exists already"
        raise Conflict(f"{change.key[:80]!r} {cause}, so nothing was done. Look at it first.")
    _append(tx, change, "human")
    return True

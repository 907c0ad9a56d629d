"""What takes the journal's room, in bytes as they are stored. It names things only by their ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, case, func, or_, select

from prompt_objects.core.events import TELEMETRY
from prompt_objects.journal.blobs import HASH
from prompt_objects.journal.db.database import Database
from prompt_objects.journal.db.schema import blobs, env_data, events, threads
from prompt_objects.journal.erasing.common import scan

_LARGEST = 5
_EVENTS_OF = {
    "messages": (
        *("run_queued", "steered", "model_replied", "run_ended"),
        *("inherited", "asked", "answered", "compacted"),
    ),
    "results": ("call_finished", "results_cut", "results_dropped"),
    "telemetry": TELEMETRY,
    "shared_data": ("data_changed", "notes_shown"),
    "artifacts": ("artifact_rendered",),
}
_CONTENT = {kind: content for content, kinds in _EVENTS_OF.items() for kind in kinds}
_BLOB_CONTENT = _CONTENT | dict.fromkeys(("model_started", "files_shown"), "prompts")
_NAMES_BLOBS = or_(
    events.c.body.is_not(None),
    events.c.kind.in_(
        (
            *("model_started", "files_shown", "artifact_rendered", "call_paused"),
            *("results_cut", "results_dropped"),
        )
    ),
    *(events.c.data.contains(f'"{key}":"', autoescape=True) for key in ("blob", "full_text")),
)
_IMAGE = re.compile(r'"blob":"([0-9a-f]{64})"')
_INDEX_TABLES = ("passage", "postings")

# Whose bytes they are, what they hold, and how many.
_Share = tuple[str, str | None, int]


def room(database: Database, connection: Connection) -> dict[str, Any]:
    """The parts of `content` add up to `journal_bytes`. It reads the whole journal."""
    stored = database.room(connection)
    content = Counter(dict.fromkeys([*_EVENTS_OF, "images", "prompts"], 0))
    by_thread: Counter[str] = Counter()
    for thread_id, what, size in _shares(database, connection):
        by_thread[thread_id] += size
        if what:
            content[what] += size
    content["search_index"] = sum(
        size for name, size in stored.by_table.items() if name.startswith(_INDEX_TABLES)
    )
    content["free"] = stored.free
    content["other"] = max(stored.total - content.total(), 0)
    return {"journal_bytes": stored.total, "content": dict(content)} | _largest(
        connection, by_thread
    )


def _shares(database: Database, connection: Connection) -> Iterator[_Share]:
    size_of, place = database.stored_size, (events.c.thread_id, events.c.kind)
    for thread_id, kind, size in connection.execute(
        select(*place, func.sum(size_of(events.c.data))).group_by(*place)
    ):
        yield thread_id, _CONTENT.get(kind), size
    values = select(env_data.c.workspace_id, func.sum(size_of(env_data.c.value)))
    for workspace, size in connection.execute(values.group_by(env_data.c.workspace_id)):
        yield f"workspace:{workspace}", "shared_data", size
    # A blob is stored once, so it counts for the first event that names it.
    unclaimed = dict(connection.execute(select(blobs.c.hash, size_of(blobs.c.data))).all())
    naming = select(events.c.id, *place, events.c.data, events.c.body).where(_NAMES_BLOBS)
    for row in scan(connection, naming):
        for blob in (row.body, *HASH.findall(row.data)):
            if size := unclaimed.pop(blob, 0):
                is_image = blob in _IMAGE.findall(row.data)
                yield row.thread_id, "images" if is_image else _BLOB_CONTENT.get(row.kind), size


def _largest(connection: Connection, by_thread: Counter[str]) -> dict[str, Any]:
    """A thread counts with its delegations, as they are erased together."""
    caller = case((threads.c.thread_type == "delegation", threads.c.parent_thread_id))
    columns = (threads.c.id, threads.c.po_name, threads.c.workspace_id, caller.label("caller"))
    known = {row.id: row for row in connection.execute(select(*columns))}
    sums: dict[str, Counter[str]] = defaultdict(Counter)
    for thread_id, size in by_thread.items():
        if thread := known.get(thread_id):
            sums["objects"][thread.po_name] += size
            sums["workspaces"][thread.workspace_id] += size
            seen = {thread_id}  # The Ruby gem's threads can form a circle.
            while thread.caller in known and thread.caller not in seen:
                seen.add(thread.caller)
                thread = known[thread.caller]
            sums["threads"][thread.id] += size
        elif thread_id.startswith("workspace:"):
            sums["workspaces"][thread_id.removeprefix("workspace:")] += size
    return {
        kind: dict(sums[kind].most_common(_LARGEST))
        for kind in ("objects", "workspaces", "threads")
    }

"""Counts what each object does as events are stored, so that reading it needs no scan."""

from collections.abc import Iterator
from typing import Literal

from pydantic import JsonValue
from sqlalchemy import Connection, Executable, bindparam, select

from prompt_objects.core import events as ev
from prompt_objects.core.text import one_line
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import edge_runs, edge_workspaces, edges, events, runs
from prompt_objects.journal.db.upsert import upsert
from prompt_objects.journal.log import entry_of

EdgeKind = Literal["delegates", "calls", "reads", "writes", "renders", "changes"]

_LONGEST_TARGET = 1000
_add_run = Prepared(
    lambda db: upsert(db, edge_runs).on_conflict_do_nothing().returning(edge_runs.c.run_id)
)
_workspace_of = Prepared(select(runs.c.workspace_id).where(runs.c.id == bindparam("run")))
_QUEUED_AT = select(events.c.seq).join(runs, runs.c.position == events.c.id).correlate(None)
_STARTS = (
    select(events)
    .filter_by(thread_id=bindparam("thread"), run_id=bindparam("run"), kind="call_started")
    .where(events.c.seq > _QUEUED_AT.where(runs.c.id == bindparam("run")).scalar_subquery())
    .order_by(events.c.seq.desc())
)


@Prepared
def _count_edge(connection: Connection) -> Executable:
    edge, key = upsert(connection, edges), ["po_name", "kind", "target"]
    counted = {"count": edges.c.count + 1, "last_at": edge.excluded.last_at}
    return edge.on_conflict_do_update(index_elements=key, set_=counted).returning(edges.c.id)


@Prepared
def _count_run(connection: Connection) -> Executable:
    first = upsert(connection, edge_workspaces)
    counted = {"run_count": edge_workspaces.c.run_count + 1, "position": first.excluded.position}
    return first.on_conflict_do_update(index_elements=["edge_id", "workspace_id"], set_=counted)


def project_edges(connection: Connection, entry: ev.Entry) -> None:
    place = entry.place
    for kind, target in _facts(connection, entry) if place.run_id else ():
        edge = {"po_name": place.po_name, "kind": kind, "target": target, "last_at": entry.at}
        [[edge_id]] = _count_edge(connection, count=1, **edge)
        seen = {"edge_id": edge_id, "position": entry.cursor}
        if _add_run(connection, run_id=place.run_id, **seen):
            [[workspace_id]] = _workspace_of(connection, run=place.run_id)
            _count_run(connection, workspace_id=workspace_id, run_count=1, **seen)


def _facts(connection: Connection, entry: ev.Entry) -> Iterator[tuple[EdgeKind, str]]:
    match event := entry.event:
        case ev.Delegated():
            yield "delegates", event.po_name
        case ev.CallStarted(resumed=False, capability_kind="stdlib" | "custom" | "learned" | "mcp"):
            yield "calls", event.name
        case ev.CallFinished(outcome="ok", name="get_env_data" | "list_env_data"):
            given = _arguments(connection, entry.place, event.call_id)
            if event.name == "get_env_data" and "key" in given:
                yield "reads", one_line(str(given["key"]), _LONGEST_TARGET)
            elif given.get("include_values"):
                yield "reads", one_line(f"{given.get('prefix') or ''}*", _LONGEST_TARGET)
        case ev.DataChanged():
            yield "writes", event.key
        case ev.ArtifactRendered():
            yield "renders", event.title
        case ev.ChangeIntended():
            for edit in event.change.edits:
                yield "changes", edit.path


def _arguments(connection: Connection, place: ev.Place, call_id: str) -> dict[str, JsonValue]:
    """Empty if the run did not make the call itself: a fork only copies its result."""
    with connection.execute(_STARTS, {"thread": place.thread_id, "run": place.run_id}) as rows:
        for row in rows:
            start = entry_of(row).event
            if isinstance(start, ev.CallStarted) and start.call_id == call_id and not start.resumed:
                return start.arguments
    return {}

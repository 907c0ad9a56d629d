"""Counts what each object does as events are stored, so that reading it needs no scan."""

from collections.abc import Iterator
from typing import Literal

from sqlalchemy import Connection, Executable

from prompt_objects.core import events as ev
from prompt_objects.core.text import one_line
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import edge_runs, edges
from prompt_objects.journal.db.upsert import upsert

EdgeKind = Literal["delegates", "calls", "reads", "writes", "renders", "changes"]

_LONGEST_TARGET = 1000
_add_run = Prepared(lambda db: upsert(db, edge_runs).on_conflict_do_nothing())


@Prepared
def _count_edge(connection: Connection) -> Executable:
    edge, key = upsert(connection, edges), ["po_name", "kind", "target"]
    counted = {"count": edges.c.count + 1, "last_at": edge.excluded.last_at}
    return edge.on_conflict_do_update(index_elements=key, set_=counted).returning(edges.c.id)


def project_edges(connection: Connection, entry: ev.Entry) -> None:
    place = entry.place
    for kind, target in _facts(entry.event) if place.run_id else ():
        edge = {"po_name": place.po_name, "kind": kind, "target": target, "last_at": entry.at}
        [[edge_id]] = _count_edge(connection, count=1, **edge)
        _add_run(connection, edge_id=edge_id, run_id=place.run_id, position=entry.cursor)


def _facts(event: ev.Event) -> Iterator[tuple[EdgeKind, str]]:
    match event:
        case ev.Delegated():
            yield "delegates", event.po_name
        case ev.CallStarted(resumed=False, capability_kind="stdlib" | "custom" | "learned"):
            yield "calls", event.name
        case ev.CallStarted(resumed=False, name="get_env_data"):
            yield "reads", one_line(str(event.arguments.get("key")), _LONGEST_TARGET)
        case ev.CallStarted(resumed=False, name="list_env_data"):
            if event.arguments.get("include_values"):
                yield "reads", one_line(f"{event.arguments.get('prefix') or ''}*", _LONGEST_TARGET)
        case ev.DataChanged():
            yield "writes", event.key
        case ev.ArtifactRendered():
            yield "renders", event.title
        case ev.ChangeIntended():
            for edit in event.change.edits:
                yield "changes", edit.path

"""What each object has been seen to do, as edges. They are counted as the events are stored, so
reading them costs the same however long the journal is.
"""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, bindparam, case, select
from sqlalchemy.dialects.sqlite import insert

from prompt_objects.core import events as ev
from prompt_objects.core.text import one_line
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import edge_runs, edges, requests, runs

EdgeKind = Literal["delegates", "calls", "reads", "writes", "renders", "changes"]

_EDGES_OF_A_KIND = 40
_RUNS_SHOWN = 5
_LONGEST_TARGET = 1000
_count_edge = Prepared(
    insert(edges)
    .on_conflict_do_update(
        index_elements=["po_name", "kind", "target"],
        set_={"count": edges.c.count + 1, "last_at": insert(edges).excluded.last_at},
    )
    .returning(edges.c.id)
)
_add_run = Prepared(insert(edge_runs).on_conflict_do_nothing())
_asker = runs.alias()
_IS_HELD_UP = (
    select(requests.c.id)
    .join(_asker, _asker.c.id == requests.c.run_id)
    .where(_asker.c.tree_id == runs.c.tree_id, _asker.c.lineage.startswith(runs.c.lineage))
    .where(requests.c.state == "open")
    .exists()
)
_STATUS = case(
    ((runs.c.status == "running") & _IS_HELD_UP, "waiting_for_human"), else_=runs.c.status
).label("status")
_RUNS_OF_EDGE = (
    select(runs.c.id, runs.c.thread_id, _STATUS, runs.c.summary, runs.c.created_at)
    .join(edge_runs, edge_runs.c.run_id == runs.c.id)
    .where(edge_runs.c.edge_id == bindparam("edge"))
    .order_by(edge_runs.c.position.desc())
    .limit(bindparam("count"))
)


class RunRef(BaseModel, frozen=True):
    run_id: str
    thread_id: str
    status: str
    summary: str
    created_at: datetime


class Edge(BaseModel, frozen=True):
    """`target` is an object, a capability, an `env_data` key, an artifact's title or a path."""

    po_name: str
    kind: EdgeKind
    target: str
    count: int
    last_at: datetime
    runs: list[RunRef]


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


def edges_around(connection: Connection, po_name: str) -> list[Edge]:
    """The object's latest edges of each kind, then those of others that meet them."""

    def latest(*conditions: ColumnElement[bool]) -> list[Edge]:
        query = select(edges).where(*conditions).order_by(edges.c.last_at.desc())
        return [
            Edge.model_validate(dict(row, runs=_runs(connection, row["id"], _RUNS_SHOWN)))
            for row in connection.execute(query.limit(_EDGES_OF_A_KIND)).mappings().all()
        ]

    found = latest(edges.c.kind == "delegates", edges.c.target == po_name)
    found = [each for each in found if each.po_name != po_name]
    for kinds in (["delegates"], ["calls"], ["reads", "writes"], ["renders"], ["changes"]):
        own = [
            edge
            for kind in kinds
            for edge in latest(edges.c.po_name == po_name, edges.c.kind == kind)
        ]
        found += own
        if own and kinds[0] in ("reads", "renders"):
            shared = edges.c.target.in_({each.target for each in own})
            found += latest(shared, edges.c.kind.in_(kinds), edges.c.po_name != po_name)
    return found


def runs_of_edge(
    connection: Connection, po_name: str, kind: EdgeKind, target: str, count: int
) -> list[RunRef]:
    """Newest first."""
    edge = select(edges.c.id).filter_by(po_name=po_name, kind=kind, target=target)
    return _runs(connection, connection.scalar(edge), count)


def _runs(connection: Connection, edge_id: int | None, count: int) -> list[RunRef]:
    return [
        RunRef(
            run_id=row.id,
            thread_id=row.thread_id,
            status=row.status,
            summary=row.summary,
            created_at=datetime.fromtimestamp(row.created_at, UTC),
        )
        for row in connection.execute(_RUNS_OF_EDGE, {"edge": edge_id, "count": count})
    ]

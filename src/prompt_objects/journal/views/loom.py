"""The Semantic Loom: an object's edges to other objects, keys, artifacts and files."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, Select, func, select, tuple_

from prompt_objects.journal.db.schema import edge_runs, edge_workspaces, edges, runs
from prompt_objects.journal.edges import EdgeKind
from prompt_objects.journal.paging import Paging
from prompt_objects.journal.store import Journal

_RUNS_SHOWN = 5
_RUNS = select(
    runs.c.id.label("run_id"),
    runs.c.workspace_id.label("workspace_session_id"),
    *(runs.c[name] for name in ("thread_id", "status", "summary", "created_at")),
).join(edge_runs, edge_runs.c.run_id == runs.c.id)


class RunRef(BaseModel, frozen=True):
    run_id: str
    thread_id: str
    workspace_session_id: str
    status: str
    summary: str
    created_at: datetime


class Edge(BaseModel, frozen=True):
    """`target` is an object, a capability, an `env_data` key, an artifact's title or a path."""

    po_name: str
    kind: EdgeKind
    target: str
    count: int = Field(description="How often it happened. This and `last_at` span all workspaces.")
    last_at: datetime
    run_count: int
    runs: list[RunRef]


class Loom(BaseModel, frozen=True):
    edges: list[Edge]
    left_out: int = Field(description="How many more edges a higher `count` would give.")


def loom(journal: Journal, po_name: str, workspace_id: str | None, count: int) -> Loom:
    """The object's latest `count` edges of each kind, then those of others that meet them."""
    with journal.database.snapshot() as connection:
        groups = [connection.execute(query).all() for query in _groups(po_name, workspace_id)]
        shown = [row for rows in groups for row in rows[:count]]
        latest = [_latest_runs(connection, row, workspace_id) for row in shown]
    found = [
        Edge(**row._asdict(), runs=_refs(journal, theirs))
        for row, theirs in zip(shown, latest, strict=True)
    ]
    return Loom(edges=found, left_out=sum(map(len, groups)) - len(shown))


def _groups(po_name: str, workspace_id: str | None) -> Iterator[Select[Any]]:
    seen = edge_workspaces.c

    def within(*columns: Any) -> Select[Any]:
        query = select(*columns).join_from(edges, edge_workspaces, seen.edge_id == edges.c.id)
        return query.where(seen.workspace_id == workspace_id) if workspace_id else query

    last = func.max(seen.position).label("position")
    latest = within(edges, func.sum(seen.run_count).label("run_count"), last)
    latest = latest.group_by(*edges.c).order_by(last.desc(), edges.c.id)
    is_own = edges.c.po_name == po_name
    yield latest.where(edges.c.kind == "delegates", edges.c.target == po_name, ~is_own)
    for kinds in (["delegates"], ["calls"], ["reads", "writes"], ["renders"], ["changes"]):
        yield from (latest.where(is_own, edges.c.kind == kind) for kind in kinds)
        if kinds[0] in ("reads", "renders"):
            # A key or a title names one thing only within a workspace.
            thing, of_kind = (edges.c.target, seen.workspace_id), edges.c.kind.in_(kinds)
            own = within(*thing).where(is_own, of_kind).correlate(None)
            yield latest.where(tuple_(*thing).in_(own), of_kind, ~is_own)


def _latest_runs(
    connection: Connection, edge: Row[Any], workspace_id: str | None
) -> Sequence[Row[Any]]:
    """Bounded at both ends, so that a small workspace does not walk the runs of a large one."""
    query = _runs(edge.id, workspace_id).where(edge_runs.c.position <= edge.position)
    query = query.order_by(edge_runs.c.position.desc()).limit(min(edge.run_count, _RUNS_SHOWN))
    return connection.execute(query).all()


def runs_of_edge(
    journal: Journal,
    po_name: str,
    kind: EdgeKind,
    target: str,
    workspace_id: str | None,
    page: Paging,
) -> list[RunRef]:
    """Newest first."""
    edge = select(edges.c.id).filter_by(po_name=po_name, kind=kind, target=target)
    with journal.database.connect() as connection:
        query = _runs(connection.scalar(edge), workspace_id)
        rows = page.rows(connection, query, edge_runs.c.position, descending=True)
    return _refs(journal, rows)


def _runs(edge_id: int | None, workspace_id: str | None) -> Select[Any]:
    query = _RUNS.where(edge_runs.c.edge_id == edge_id)
    return query.where(runs.c.workspace_id == workspace_id) if workspace_id else query


def _refs(journal: Journal, rows: Sequence[Row[Any]]) -> list[RunRef]:
    """The table says `running` also of a run that a request holds up. The reader knows better."""
    live = {row.run_id: journal.read.run(row.run_id) for row in rows if row.status == "running"}
    return [RunRef.model_validate(live.get(row.run_id, row), from_attributes=True) for row in rows]

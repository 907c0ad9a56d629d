"""The Semantic Loom: an object's edges to other objects, keys, artifacts and files."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, Select, func, select, tuple_

from prompt_objects.journal.db.schema import edge_runs, edges, runs
from prompt_objects.journal.edges import EdgeKind
from prompt_objects.journal.paging import Paging
from prompt_objects.journal.store import Journal

_RUNS_SHOWN = 5
_EDGES_IN_RUNS = edges.join(edge_runs, edge_runs.c.edge_id == edges.c.id).join(
    runs, runs.c.id == edge_runs.c.run_id
)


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
    shown: list[Row[Any]] = []
    left_out = 0
    is_own = edges.c.po_name == po_name

    def add_latest(*conditions: ColumnElement[bool]) -> None:
        nonlocal left_out
        query = _within(workspace_id, edges, func.count().label("run_count")).where(*conditions)
        query = query.group_by(*edges.c).order_by(func.max(edge_runs.c.position).desc(), edges.c.id)
        rows = connection.execute(query).all()
        shown.extend(rows[:count])
        left_out += len(rows[count:])

    with journal.database.snapshot() as connection:
        add_latest(edges.c.kind == "delegates", edges.c.target == po_name, ~is_own)
        for kinds in (["delegates"], ["calls"], ["reads", "writes"], ["renders"], ["changes"]):
            for kind in kinds:
                add_latest(is_own, edges.c.kind == kind)
            if kinds[0] in ("reads", "renders"):
                # A key or a title names one thing only within a workspace.
                thing, of_kind = (edges.c.target, runs.c.workspace_id), edges.c.kind.in_(kinds)
                own = _within(workspace_id, *thing).where(is_own, of_kind).correlate(None)
                add_latest(tuple_(*thing).in_(own), of_kind, ~is_own)
        latest = [
            _runs(connection, Paging(_RUNS_SHOWN), workspace_id, edges.c.id == row.id)
            for row in shown
        ]
    found = [
        Edge(**row._asdict(), runs=_refs(journal, theirs))
        for row, theirs in zip(shown, latest, strict=True)
    ]
    return Loom(edges=found, left_out=left_out)


def runs_of_edge(
    journal: Journal,
    po_name: str,
    kind: EdgeKind,
    target: str,
    workspace_id: str | None,
    page: Paging,
) -> list[RunRef]:
    """Newest first."""
    edge = (edges.c.po_name == po_name) & (edges.c.kind == kind) & (edges.c.target == target)
    with journal.database.connect() as connection:
        rows = _runs(connection, page, workspace_id, edge)
    return _refs(journal, rows)


def _within(workspace_id: str | None, *columns: Any) -> Select[Any]:
    query = select(*columns).select_from(_EDGES_IN_RUNS)
    return query.where(runs.c.workspace_id == workspace_id) if workspace_id else query


def _runs(
    connection: Connection, page: Paging, workspace_id: str | None, edge: ColumnElement[bool]
) -> list[Row[Any]]:
    named = (runs.c.id.label("run_id"), runs.c.workspace_id.label("workspace_session_id"))
    plain = (runs.c.thread_id, runs.c.status, runs.c.summary, runs.c.created_at)
    query = _within(workspace_id, *named, *plain).where(edge)
    return page.rows(connection, query, edge_runs.c.position, descending=True)


def _refs(journal: Journal, rows: Sequence[Row[Any]]) -> list[RunRef]:
    """The table says `running` also of a run that a request holds up. The reader knows better."""
    live = {row.run_id: journal.read.run(row.run_id) for row in rows if row.status == "running"}
    return [RunRef.model_validate(live.get(row.run_id, row), from_attributes=True) for row in rows]

"""The Semantic Loom: an object's edges to other objects, keys, artifacts and files."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, bindparam, case, select

from prompt_objects.journal.db.schema import edge_runs, edges, requests, runs
from prompt_objects.journal.edges import EdgeKind

_EDGES_OF_A_KIND = 40
_RUNS_SHOWN = 5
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
    rows = connection.execute(_RUNS_OF_EDGE, {"edge": edge_id, "count": count})
    return [RunRef(**row._asdict(), run_id=row.id) for row in rows]

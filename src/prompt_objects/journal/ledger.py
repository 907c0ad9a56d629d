"""The runtime's own bookkeeping: whose turn it is, who owns a tree, and what has been spent.

A ledger wraps one connection, so the same questions can be asked inside a write or outside one.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, select, update

from prompt_objects.core.events import Place, RunQueued, TreeSettings
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import (
    background,
    daily_usage,
    events,
    grants,
    object_usage,
    requests,
    runs,
    threads,
    trees,
)
from prompt_objects.journal.db.upsert import upsert
from prompt_objects.journal.projection import charge_objects, charge_tree, settings_of
from prompt_objects.journal.spend import day_of

PENDING_ERASURES = "erasure"
"""The kind of the small states that are erasures under way."""

_LIVE = runs.c.ended_at.is_(None)
_IN_THREAD = runs.c.thread_id == bindparam("thread_id")
_THIS_TREE = trees.c.id == bindparam("tree_id")
head_of_thread = Prepared(
    select(runs, trees.c.owner, trees.c.settings, trees.c.active_seconds)
    .join(trees, trees.c.id == runs.c.tree_id)
    .where(_IN_THREAD, _LIVE)
    .order_by(runs.c.position)
    .limit(1)
)
_queue_length = Prepared(select(func.count()).where(_IN_THREAD, _LIVE))
_tree_spend = Prepared(select(trees.c.model_calls, trees.c.cost_usd).where(_THIS_TREE))
_DAY_SPEND = select(daily_usage).where(daily_usage.c.day == bindparam("day"))
_object_spend = Prepared(
    select(object_usage.c.model_calls, object_usage.c.cost_usd).where(
        object_usage.c.day == bindparam("day"), object_usage.c.po_name == bindparam("po_name")
    )
)
_add_growth = Prepared(
    update(trees)
    .where(_THIS_TREE)
    .values(
        tool_calls=trees.c.tool_calls + bindparam("calls"),
        stored_bytes=trees.c.stored_bytes + bindparam("size"),
    )
    .returning(trees.c.tool_calls, trees.c.stored_bytes)
)
_set_tree = Prepared(update(trees).where(_THIS_TREE))
_owner = Prepared(select(trees.c.owner).where(_THIS_TREE))
_next_owner = Prepared(select(func.min(trees.c.owner)).where(trees.c.owner > bindparam("after")))
_background = Prepared(select(background).where(background.c.kind == bindparam("kind")))


@dataclass(frozen=True)
class Head:
    """The oldest live run of a thread: the only one that may be advanced."""

    place: Place
    workspace_id: str
    owner: str | None
    settings: TreeSettings
    active_seconds: float
    parked: bool
    wake_at: float | None


@dataclass(frozen=True)
class Spend:
    model_calls: int = 0
    cost_usd: float = 0


def place_of(run: Row[Any]) -> Place:
    return Place(run.thread_id, run.po_name, run.id, run.tree_id)


def concerns(thread_ids: Collection[str]) -> ColumnElement[bool]:
    """Whether a tree has a live run in one of the threads, or one that they may yet join."""
    ids = list(thread_ids)
    near = select(threads.c.id).where(threads.c.id.in_(ids) | threads.c.parent_thread_id.in_(ids))
    return trees.c.id.in_(select(runs.c.tree_id).where(runs.c.thread_id.in_(near), _LIVE))


class Ledger:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def head(self, thread_id: str) -> Head | None:
        if not (rows := head_of_thread(self._connection, thread_id=thread_id)):
            return None
        [row] = rows
        return Head(
            place_of(row),
            row.workspace_id,
            row.owner,
            TreeSettings.model_validate_json(row.settings),
            row.active_seconds,
            bool(row.parked),
            row.wake_at,
        )

    def queue_length(self, thread_id: str) -> int:
        return int(_queue_length(self._connection, thread_id=thread_id)[0][0])

    def sent_by(
        self, request_id: str, workspace_id: str, source: str, *, is_prefix: bool = False
    ) -> list[tuple[Place, RunQueued]]:
        """The messages with this `client_request_id` that a source sent in a workspace."""
        by = runs.c.source.startswith(source) if is_prefix else runs.c.source == source
        return self._sent(request_id, by & (runs.c.workspace_id == workspace_id))

    def sent_to(self, request_id: str, thread_id: str) -> list[tuple[Place, RunQueued]]:
        """Those that anyone sent to a thread."""
        return self._sent(request_id, runs.c.thread_id == thread_id)

    def _sent(self, request_id: str, where: ColumnElement[bool]) -> list[tuple[Place, RunQueued]]:
        query = select(runs, events.c.data).join(events, events.c.id == runs.c.position)
        rows = self._connection.execute(query.where(runs.c.client_request_id == request_id, where))
        return [(place_of(row), RunQueued.model_validate_json(row.data)) for row in rows]

    def root_object(self, tree_id: str) -> str:
        query = select(runs.c.po_name).where(runs.c.id == tree_id)
        return str(self._connection.execute(query).scalar_one())

    def live_threads(self, tree_id: str) -> list[str]:
        query = select(runs.c.thread_id).where(runs.c.tree_id == tree_id, _LIVE)
        return list(self._connection.scalars(query))

    def objects_in(self, tree_id: str) -> list[str]:
        query = select(runs.c.po_name).where(runs.c.tree_id == tree_id).distinct()
        return list(self._connection.scalars(query))

    def has_open_requests(self) -> bool:
        query = select(requests.c.id).where(requests.c.state == "open").limit(1)
        return self._connection.scalar(query) is not None

    def last_event_at(self, thread_id: str) -> float:
        """0 if the thread has been erased."""
        query = select(events.c.at).filter_by(thread_id=thread_id).order_by(events.c.seq.desc())
        return float(self._connection.scalar(query.limit(1)) or 0)

    def threads_held_up(self, tree_id: str) -> set[str]:
        """The threads that a tree's question may block: its own, and those that dispatched it."""
        query = select(runs.c.thread_id, runs.c.parent_thread_id)
        rows = self._connection.execute(query.where(runs.c.tree_id == tree_id, _LIVE))
        return {thread_id for row in rows for thread_id in row if thread_id}

    def owners(self) -> list[str]:
        # One index seek for each owner; DISTINCT would read an entry for each waiting tree.
        owners = [""]
        while owner := _next_owner(self._connection, after=owners[-1])[0][0]:
            owners.append(owner)
        return owners[1:]

    def trees_of(self, owners: Collection[str], thread_ids: Collection[str] | None) -> list[str]:
        """The live trees of these processes; if threads are given, those that concern one."""
        query = select(trees.c.id).where(trees.c.owner.in_(owners))
        if thread_ids is not None:
            query = query.where(concerns(thread_ids))
        return list(self._connection.scalars(query))

    def owner(self, tree_id: str) -> str | None:
        return next((row.owner for row in _owner(self._connection, tree_id=tree_id)), None)

    def settings(self, tree_id: str) -> TreeSettings:
        return settings_of(self._connection, tree_id)

    def set_owner(self, tree_id: str, owner: str) -> None:
        _set_tree(self._connection, tree_id=tree_id, owner=owner)

    def set_active_seconds(self, tree_id: str, seconds: float) -> None:
        _set_tree(self._connection, tree_id=tree_id, active_seconds=seconds)

    def park(self, run_id: str, wake_at: float | None) -> None:
        parked = update(runs).where(runs.c.id == run_id).values(parked=True, wake_at=wake_at)
        self._connection.execute(parked)

    def tree_spend(self, tree_id: str) -> Spend:
        return Spend(*_tree_spend(self._connection, tree_id=tree_id)[0])

    def total_spend(self) -> Spend:
        sums = (
            func.coalesce(func.sum(each), 0) for each in (trees.c.model_calls, trees.c.cost_usd)
        )
        return Spend(*self._connection.execute(select(*sums)).one())

    def daily_spend(self, now: float) -> Spend:
        row = self._connection.execute(_DAY_SPEND, {"day": day_of(now)}).first()
        return Spend(row.model_calls, row.cost_usd) if row else Spend()

    def object_spend(self, po_name: str, now: float) -> Spend:
        rows = _object_spend(self._connection, day=day_of(now), po_name=po_name)
        return Spend(*rows[0]) if rows else Spend()

    def add_growth(self, tree_id: str, calls: int, size: int) -> tuple[int, int]:
        """Count capability calls and stored bytes. Returns the tree's totals of both."""
        [[all_calls, all_bytes]] = _add_growth(
            self._connection, tree_id=tree_id, calls=calls, size=size
        )
        return all_calls, all_bytes

    def charge(self, tree_id: str, now: float, spend: Spend) -> None:
        """Charge a tree for the model calls of a check, whose events are in another journal."""
        used = (now, spend.model_calls, spend.cost_usd)
        charge_tree(self._connection, tree_id, *used, is_check=True)
        charge_objects(self._connection, [self.root_object(tree_id)], *used)

    def is_granted(self, *keys: str) -> bool:
        query = select(grants.c.key).where(grants.c.key.in_(keys))
        return self._connection.scalar(query) is not None

    def grant(self, key: str, request_id: str) -> None:
        row = {"key": key, "request_id": request_id}
        self._connection.execute(upsert(self._connection, grants).on_conflict_do_nothing(), row)

    def background_states(self, kind: str) -> dict[str, str]:
        return {row.name: row.state for row in _background(self._connection, kind=kind)}

    def set_background_state(self, kind: str, name: str, state: str | None) -> None:
        if state is None:
            self._connection.execute(delete(background).filter_by(kind=kind, name=name))
            return
        stored = upsert(self._connection, background).values(kind=kind, name=name, state=state)
        self._connection.execute(
            stored.on_conflict_do_update(index_elements=["kind", "name"], set_={"state": state})
        )

"""A cluster's bookkeeping: which trees can go on, who was given what, and who waits for a key.

A `turn` orders the times that one job was given out. A process with an earlier one is refused.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, bindparam, delete, func, insert, select, update

from prompt_objects.core.events import TreeSettings
from prompt_objects.journal.db.schema import runs, tickets, trees
from prompt_objects.journal.ledger import Ledger, concerns

_LEADER = "leader"
_ahead = runs.alias()
_CAN_GO_ON = select(runs.c.tree_id).where(
    runs.c.status.in_(["queued", "running"]),
    ~runs.c.parked | (runs.c.wake_at <= bindparam("now")),
    ~select(_ahead.c.id)
    .where(_ahead.c.thread_id == runs.c.thread_id, _ahead.c.ended_at.is_(None))
    .where(_ahead.c.position < runs.c.position)
    .exists(),
)
_TREES = select(trees.c.id, trees.c.owner, trees.c.settings)
_READY = _TREES.where(trees.c.id.in_(_CAN_GO_ON))
_HOLDERS = _TREES.where(trees.c.id.in_(select(tickets.c.tree_id)))
_CLAIM = (
    update(trees)
    .where(trees.c.id == bindparam("tree"), trees.c.turn <= bindparam("turn"))
    .values(turn=bindparam("turn"))
    .returning(trees.c.live_runs)
)
_VOID = delete(tickets).where(
    tickets.c.tree_id == bindparam("tree"), tickets.c.process != bindparam("heir")
)
_JOIN = insert(tickets)
_LINE = select(func.count()).where(tickets.c.key == bindparam("key"))
_LEAVE = delete(tickets).where(tickets.c.id == bindparam("ticket"))
_PLACES = select(
    tickets.c.id,
    func.row_number().over(partition_by=tickets.c.key, order_by=tickets.c.position) - 1,
)


@dataclass(frozen=True)
class Ready:
    tree_id: str
    owner: str | None
    settings: TreeSettings


class Claims:
    """A cluster's queries. It wraps one connection, so it also works inside a write."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def ready(
        self, now: float, owner: str | None, thread_ids: Collection[str] | None
    ) -> list[Ready]:
        """The trees with a run that is not waiting. With threads: those that concern one."""
        query = _READY.where(trees.c.owner == owner) if owner else _READY
        if thread_ids is not None:
            query = query.where(concerns(thread_ids))
        return self._trees(query, now=now)

    def holders(self) -> list[Ready]:
        """The trees that have tickets."""
        return self._trees(_HOLDERS)

    def claim(self, tree_id: str, process: str, turn: float) -> list[str]:
        """Take a tree from its earlier owner, and free its keys. Returns its live threads."""
        live_runs = self._connection.scalar(_CLAIM, {"tree": tree_id, "turn": turn})
        if live_runs is not None:
            self._connection.execute(_VOID, {"tree": tree_id, "heir": process})
        if not live_runs:
            return []
        ledger = Ledger(self._connection)
        ledger.set_owner(tree_id, process)
        return ledger.live_threads(tree_id)

    def leader(self) -> str | None:
        return self._lease()[0]

    def lead(self, process: str, turn: float) -> str | None:
        """Become the leader. Returns the previous one."""
        earlier, its_turn = self._lease()
        if its_turn <= turn:
            Ledger(self._connection).set_background_state(_LEADER, "", json.dumps([process, turn]))
        return earlier

    def join(self, key: str, ticket: str, tree_id: str, process: str) -> int:
        """Join the queue for a key. Returns the number of tickets ahead."""
        ahead = self._connection.execute(_LINE, {"key": key}).scalar_one()
        row = {"id": ticket, "key": key, "tree_id": tree_id, "process": process}
        self._connection.execute(_JOIN, row)
        return ahead

    def leave(self, ticket: str) -> None:
        self._connection.execute(_LEAVE, {"ticket": ticket})

    def places(self) -> dict[str, int]:
        """How many are ahead of each ticket."""
        return dict(self._connection.execute(_PLACES).all())

    def _lease(self) -> tuple[str | None, float]:
        stored = Ledger(self._connection).background_states(_LEADER).get("")
        process, turn = json.loads(stored) if stored else (None, 0)
        return process, turn

    def _trees(self, query: Select[Any], **values: object) -> list[Ready]:
        return [
            Ready(row.id, row.owner, TreeSettings.model_validate_json(row.settings))
            for row in self._connection.execute(query, values)
        ]

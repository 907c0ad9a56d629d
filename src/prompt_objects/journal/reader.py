"""Reading runs, threads, requests and shared data. An id may be given as a unique prefix."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Row, Table, bindparam, func, select

from prompt_objects.core.capability import Question
from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.core.events import ERASURES
from prompt_objects.core.marks import UNMARKED, Mark
from prompt_objects.core.views import (
    DataEntry,
    Grant,
    ObjectState,
    Request,
    Run,
    RunError,
    Thread,
    Usage,
    Workspace,
)
from prompt_objects.journal.db.database import Database
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import (
    env_data,
    events,
    refusals,
    requests,
    runs,
    threads,
    trees,
    workspaces,
)
from prompt_objects.journal.grants import list_grants
from prompt_objects.journal.ledger import head_of_thread
from prompt_objects.journal.paging import Paging

BY_USE = (threads.c.updated_at, threads.c.id)

_WHERE_LISTED = {
    "runs": "`prompt_objects runs ENV` lists them.",
    "threads": "`prompt_objects runs ENV` shows each run's thread; leave it out to start one.",
    "requests": "`prompt_objects requests ENV` lists the open ones.",
    "refusals": "`prompt_objects history ENV` lists the changes that were refused.",
}
_BY_PREFIX = {
    table.name: Prepared(
        select(table).where(table.c.id >= bindparam("id")).order_by(table.c.id).limit(2)
    )
    for table in (runs, threads, requests, refusals)
}
_AN_ERASURE = select(events.c.id).filter_by(thread_id=ERASURES).limit(1)
_COUNTS = ("calls", "unpriced_calls", "input_tokens", "output_tokens", "cost_usd")
_below = Prepared(
    select(runs.c.id, runs.c.ended_at, *(runs.c[name] for name in _COUNTS)).where(
        runs.c.tree_id == bindparam("tree_id"), runs.c.lineage.startswith(bindparam("lineage"))
    )
)
_last_thread = Prepared(
    select(runs.c.thread_id)
    .filter_by(**{name: bindparam(name) for name in ("source", "po_name", "workspace_id")})
    .where(runs.c.parent_run_id.is_(None))
    .order_by(runs.c.position.desc())
    .limit(1)
)
_queued_at = select(events.c.seq).filter_by(id=bindparam("position")).correlate(None)
_pauses = Prepared(
    select(events.c.data)
    .filter_by(thread_id=bindparam("thread_id"), run_id=bindparam("run_id"), kind="call_paused")
    .where(events.c.seq > _queued_at.scalar_subquery())
)
_REQUESTS = select(
    requests, runs.c.workspace_id.label("workspace_session_id"), runs.c.summary.label("task")
).join(runs, runs.c.id == requests.c.tree_id)
_OPEN = _REQUESTS.where(requests.c.state == "open")
_OPEN_IN_RUNS = _OPEN.where(requests.c.run_id.in_(bindparam("run_ids", expanding=True)))


def find(connection: Connection, table: Table, prefix: str) -> Row[Any]:
    noun, wanted = table.name.removesuffix("s"), prefix.strip().lower()
    rows: list[Row[Any]] = []
    if wanted and wanted.isprintable():
        following = _BY_PREFIX[table.name](connection, id=wanted)
        rows = [row for row in following if row.id.startswith(wanted)]
    if not rows:
        erased = "It may have been erased. " * bool(connection.scalar(_AN_ERASURE))
        raise NotFound(f"There is no {noun} {prefix[:80]!r}. {erased}{_WHERE_LISTED[table.name]}")
    if len(rows) > 1:
        raise InvalidInput(f"More than one {noun} starts with {prefix!r}. Give more of its id.")
    return rows[0]


class Reader:
    def __init__(self, database: Database) -> None:
        self._database = database

    def run(self, run_id: str) -> Run:
        with self._database.snapshot() as connection:
            return _run(connection, find(connection, runs, run_id))

    def runs(
        self,
        count: Paging | int = 50,
        *,
        po_name: str | None = None,
        thread_id: str | None = None,
        tree_id: str | None = None,
        workspace_id: str | None = None,
        roots_only: bool = False,
    ) -> list[Run]:
        """The latest, newest first."""
        query = select(runs)
        wanted = {"po_name": po_name, "thread_id": thread_id, "tree_id": tree_id}
        wanted["workspace_id"] = workspace_id
        query = query.filter_by(**{key: value for key, value in wanted.items() if value})
        if roots_only:
            query = query.where(runs.c.parent_run_id.is_(None))
        with self._database.snapshot() as connection:
            rows = Paging.of(count).rows(connection, query, runs.c.position, descending=True)
            return [_run(connection, row) for row in rows]

    def run_ids(self, thread_id: str) -> list[str]:
        """All of a thread's, newest first."""
        query = select(runs.c.id).filter_by(thread_id=thread_id).order_by(runs.c.position.desc())
        with self._database.connect() as connection:
            return list(connection.scalars(query))

    def last_answer_id(self, thread_id: str | None, by: float | None = None) -> str:
        """The thread's run that ended last, or last `by` this time."""
        has_ended = runs.c.ended_at <= by if by else runs.c.ended_at.is_not(None)
        query = select(runs.c.id).filter_by(thread_id=thread_id).where(has_ended)
        with self._database.connect() as connection:
            if not (found := connection.scalar(query.order_by(runs.c.position.desc()).limit(1))):
                raise NotFound("This thread has no answer yet. Send a message first.")
        return str(found)

    def live_runs(self, count: int) -> list[Run]:
        """The oldest that have not ended. Those that have started come first."""
        query = select(runs).where(runs.c.status.in_(["queued", "running"]))
        query = query.order_by(runs.c.status.desc(), runs.c.position).limit(count)
        with self._database.snapshot() as connection:
            return [_run(connection, row) for row in connection.execute(query).all()]

    def total_usage(self) -> Usage:
        sums = (func.coalesce(func.sum(runs.c[name]), 0).label(name) for name in _COUNTS)
        with self._database.connect() as connection:
            return _usage(connection.execute(select(*sums)).all())

    def thread(self, thread_id: str) -> Thread:
        with self._database.connect() as connection:
            return thread_of(find(connection, threads, thread_id))

    def threads(
        self,
        count: Paging | int | None = None,
        *,
        po_name: str | None = None,
        parent_id: str | None = None,
    ) -> list[Thread]:
        """Most recently used first."""
        wanted = {"po_name": po_name, "parent_thread_id": parent_id}
        query = select(threads).filter_by(**{key: value for key, value in wanted.items() if value})
        with self._database.connect() as connection:
            rows = Paging.of(count).rows(connection, query, *BY_USE, descending=True)
            return [thread_of(row) for row in rows]

    def thread_counts(self) -> dict[str, int]:
        query = select(threads.c.po_name, func.count()).group_by(threads.c.po_name)
        with self._database.connect() as connection:
            return dict(connection.execute(query).all())

    def last_thread_id(self, source: str, po_name: str, workspace_id: str) -> str | None:
        """The thread that a message from this source would continue."""
        with self._database.connect() as connection:
            return last_thread_id(connection, source, po_name, workspace_id)

    def request(self, request_id: str) -> Request:
        with self._database.connect() as connection:
            return request_of(connection, request_id)

    def is_open(self, request_id: str) -> bool:
        with suppress(NotFound), self._database.connect() as connection:
            return bool(find(connection, requests, request_id).state == "open")
        return False

    def requests(self, count: Paging | None = None) -> list[Request]:
        """The open ones, oldest first."""
        with self._database.connect() as connection:
            rows = Paging.of(count).rows(connection, _OPEN, requests.c.created_at, requests.c.id)
            return [_request(row) for row in rows]

    def grants(self, count: Paging | None = None) -> list[Grant]:
        """Oldest first."""
        with self._database.snapshot() as connection:
            return list_grants(connection, Paging.of(count))

    def object_states(self) -> dict[str, ObjectState]:
        """Of the objects that are not idle. `active` is working on a person's own message."""
        direct = trees.c.attended & runs.c.parent_run_id.is_(None)
        live = (
            select(runs.c.po_name, direct)
            .join(trees, trees.c.id == runs.c.tree_id)
            .where(runs.c.status.in_(["queued", "running"]))
            .distinct()
            .order_by(direct)
        )
        asking = select(requests.c.po_name).where(requests.c.state == "open").distinct()
        states: dict[str, ObjectState] = {}
        with self._database.snapshot() as connection:
            for name, is_direct in connection.execute(live):
                states[name] = "active" if is_direct else "working"
            for name in connection.scalars(asking):
                states[name] = "waiting_for_human"
        return states

    def workspaces(self, count: Paging | None = None) -> list[Workspace]:
        with self._database.connect() as connection:
            by_age = (workspaces.c.created_at, workspaces.c.id)
            rows = Paging.of(count).rows(connection, select(workspaces), *by_age)
            return [Workspace(**row._asdict()) for row in rows]

    def data(
        self, workspace_id: str, prefix: str = "", count: Paging | None = None
    ) -> list[DataEntry]:
        return [entry for entry, _ in self.marked_data(workspace_id, prefix, count)]

    def data_entry(self, workspace_id: str, key: str) -> DataEntry | None:
        return self.marked_entry(workspace_id, key)[0]

    def marked_data(
        self, workspace_id: str, prefix: str = "", count: Paging | None = None
    ) -> list[tuple[DataEntry, Mark]]:
        query = select(env_data).where(
            env_data.c.workspace_id == workspace_id,
            env_data.c.key.startswith(prefix, autoescape=True),
        )
        with self._database.connect() as connection:
            return [_data(row) for row in Paging.of(count).rows(connection, query, env_data.c.key)]

    def marked_entry(self, workspace_id: str, key: str) -> tuple[DataEntry | None, Mark]:
        query = select(env_data).filter_by(workspace_id=workspace_id, key=key)
        with self._database.connect() as connection:
            row = connection.execute(query).first()
        return _data(row) if row else (None, UNMARKED)


def request_of(connection: Connection, request_id: str) -> Request:
    found = requests.c.id == find(connection, requests, request_id).id
    return _request(connection.execute(_REQUESTS.where(found)).one())


def last_thread_id(
    connection: Connection, source: str, po_name: str, workspace_id: str
) -> str | None:
    found = _last_thread(connection, source=source, po_name=po_name, workspace_id=workspace_id)
    return found[0][0] if found else None


def _subtree(connection: Connection, run: Row[Any]) -> Sequence[Row[Any]]:
    return _below(connection, tree_id=run.tree_id, lineage=run.lineage)


def _holding_up(connection: Connection, run: Row[Any], subtree: Sequence[Row[Any]]) -> list[str]:
    """The live runs that this run waits for: its descendants, and runs that it has joined."""
    rows = list(subtree)
    if not run.parent_run_id:  # a delegated run is the first of its thread
        pauses = _pauses(connection, position=run.position, thread_id=run.thread_id, run_id=run.id)
        joined = {id for [data] in pauses for id in json.loads(data)["wait"].get("run_ids", ())}
        for run_id in joined - {each.id for each in subtree}:
            rows += _subtree(connection, find(connection, runs, run_id))
    return [each.id for each in rows if not each.ended_at]


def _usage(rows: Sequence[Row[Any]]) -> Usage:
    totals: dict[str, Any] = {name: sum(getattr(row, name) for row in rows) for name in _COUNTS}
    totals["cost_usd"] = None if totals["unpriced_calls"] else round(totals["cost_usd"], 8)
    return Usage(**totals, total_tokens=totals["input_tokens"] + totals["output_tokens"])


def _run(connection: Connection, row: Row[Any]) -> Run:
    subtree, live = _subtree(connection, row), []
    if row.status == "running":
        live = _holding_up(connection, row, subtree)
    elif row.status == "queued":
        [head] = head_of_thread(connection, thread_id=row.thread_id)
        if head.id != row.id:
            live = _holding_up(connection, head, _subtree(connection, head))
    asked = connection.execute(_OPEN_IN_RUNS, {"run_ids": live}).all() if live else []
    error = RunError(code=row.error_code, message=row.error_message) if row.error_code else None
    status = "waiting_for_human" if asked and row.status == "running" else row.status
    return Run(
        **row._asdict() | {"status": status, "output": json.loads(row.output or "null")},
        run_id=row.id,
        root_run_id=row.tree_id,
        workspace_session_id=row.workspace_id,
        error=error,
        usage=_usage(subtree),
        own_usage=_usage([row]),
        requests=[_request(each) for each in sorted(asked, key=lambda each: each.created_at)],
    )


def _request(row: Row[Any]) -> Request:
    question = Question.model_validate_json(row.question)
    is_secret = question.secret_name is not None
    return Request(**row._asdict() | dict(question), root_run_id=row.tree_id, secret=is_secret)


def thread_of(row: Row[Any]) -> Thread:
    public_names = {
        "workspace_session_id": row.workspace_id,
        "parent_session_id": row.parent_thread_id,
    }
    return Thread(**row._asdict() | public_names)


def _data(row: Row[Any]) -> tuple[DataEntry, Mark]:
    mark = Mark.model_validate_json(row.mark) if row.mark else UNMARKED
    return DataEntry(**row._asdict() | {"value": json.loads(row.value)}), mark

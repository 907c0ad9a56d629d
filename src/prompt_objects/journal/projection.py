"""How each event changes the tables that exist to be read quickly."""

import json
from collections.abc import Iterable

from sqlalchemy import Connection, Executable, bindparam, case, delete, insert, select, update

from prompt_objects.core import events as ev
from prompt_objects.core.approvals import Effects
from prompt_objects.core.model import Tokens
from prompt_objects.core.text import one_line
from prompt_objects.journal.artifacts import project_artifact
from prompt_objects.journal.db.prepared import Prepared
from prompt_objects.journal.db.schema import (
    daily_usage,
    deltas,
    env_data,
    object_usage,
    refusals,
    requests,
    runs,
    threads,
    trees,
    workspaces,
)
from prompt_objects.journal.db.upsert import upsert
from prompt_objects.journal.edges import project_edges
from prompt_objects.journal.spend import day_of, project_spend

_THIS_RUN = runs.c.id == bindparam("run")
_THIS_TREE = trees.c.id == bindparam("tree")
_add_workspace = Prepared(lambda db: upsert(db, workspaces).on_conflict_do_nothing())
_add_thread, _add_tree, _add_run = (Prepared(insert(table)) for table in (threads, trees, runs))
_set_run = Prepared(update(runs).where(_THIS_RUN))
_add_message = Prepared(
    update(threads)
    .where(threads.c.id == bindparam("thread"))
    .values(message_count=threads.c.message_count + bindparam("added"), updated_at=bindparam("now"))
    .returning(threads.c.workspace_id)
)
_count_live_run = Prepared(update(trees).where(_THIS_TREE).values(live_runs=trees.c.live_runs + 1))
_count_ended_run = Prepared(
    update(trees)
    .where(_THIS_TREE)
    .values(live_runs=trees.c.live_runs - 1, owner=case((trees.c.live_runs > 1, trees.c.owner)))
)
_unpark = Prepared(
    update(runs)
    .where(runs.c.thread_id == bindparam("thread"), runs.c.ended_at.is_(None), runs.c.parked)
    .values(parked=False)
)
_close_requests = Prepared(
    update(requests)
    .where(requests.c.run_id == bindparam("run"), requests.c.state == "open")
    .values(state="withdrawn")
)
_drop_deltas = Prepared(delete(deltas).where(deltas.c.run_id == bindparam("run")))
_charge_run = Prepared(
    update(runs)
    .where(_THIS_RUN)
    .values(
        calls=runs.c.calls + 1,
        unpriced_calls=runs.c.unpriced_calls + bindparam("unpriced"),
        input_tokens=runs.c.input_tokens + bindparam("read"),
        output_tokens=runs.c.output_tokens + bindparam("written"),
        cost_usd=runs.c.cost_usd + bindparam("cost"),
    )
)
_add_to_tree = Prepared(
    update(trees)
    .where(_THIS_TREE)
    .values(
        model_calls=trees.c.model_calls + bindparam("calls"),
        cost_usd=trees.c.cost_usd + bindparam("cost"),
    )
    .returning(trees.c.attended)
)
_lineage = Prepared(select(runs.c.lineage).where(_THIS_RUN))
_object_of = Prepared(select(runs.c.po_name).where(_THIS_RUN))


@Prepared
def _add_to_object(connection: Connection) -> Executable:
    first = upsert(connection, object_usage)
    totals = {key: object_usage.c[key] + first.excluded[key] for key in ("model_calls", "cost_usd")}
    return first.on_conflict_do_update(index_elements=["day", "po_name"], set_=totals)


def add_workspace(connection: Connection, workspace_id: str, at: float) -> None:
    _add_workspace(connection, id=workspace_id, created_at=at)


def project(connection: Connection, entry: ev.Entry) -> None:
    place, run = entry.place, entry.place.run_id
    match event := entry.event:
        case ev.ThreadOpened():
            _open_thread(connection, entry, event)
        case ev.RunQueued():
            _queue_run(connection, entry, event)
        case ev.RunStarted():
            _set_run(connection, run=run, status="running")
        case ev.RunEnded():
            _end_run(connection, entry, event)
        case ev.ModelStarted():
            _charge_budgets(connection, entry, calls=1, cost=0)
        case ev.ModelReplied() | ev.ModelFailed() | ev.Compacted():
            _drop_deltas(connection, run=run)
            if event.tokens:
                _charge(connection, entry, event.tokens)
            if isinstance(event, ev.ModelReplied):
                _count_message(connection, entry)
        case ev.ModelInterrupted():
            _charge(connection, entry, event.tokens)
        case ev.Steered():
            _count_message(connection, entry)
        case ev.Forked():
            _set_run(connection, run=run, calls=0)
        case ev.ChangeChecked() | ev.CasesRun():
            _note_check(connection, entry, event)
        case ev.CutOff():
            _drop_deltas(connection, run=run)
        case ev.Asked():
            request = {
                "id": event.request_id,
                "question": event.question.model_dump_json(),
                "grant_key": event.grant,
                "state": "open",
                "created_at": entry.at,
            }
            connection.execute(insert(requests), vars(place) | request)
        case ev.Answered() | ev.Withdrawn():
            settled = update(requests).where(requests.c.id == event.request_id)
            connection.execute(settled.values(state=event.kind))
            if isinstance(event, ev.Answered) and event.effects:
                _settle_effects(connection, place.tree_id, event.effects)
        case ev.DataChanged():
            _change_data(connection, entry, event)
    project_artifact(connection, entry)
    project_edges(connection, entry)
    project_spend(connection, entry)
    if event.kind in ev.INBOX:
        _unpark(connection, thread=place.thread_id)


def _open_thread(connection: Connection, entry: ev.Entry, event: ev.ThreadOpened) -> None:
    add_workspace(connection, event.workspace_id, entry.at)
    thread = {
        "id": entry.place.thread_id,
        "workspace_id": event.workspace_id,
        "po_name": entry.place.po_name,
        "name": event.name,
        "source": event.source,
        "thread_type": event.thread_type or ("delegation" if event.parent else "root"),
        "parent_thread_id": event.parent.thread_id if event.parent else None,
        "parent_po": event.parent.po_name if event.parent else None,
        "created_at": entry.at,
        "updated_at": entry.at,
    }
    _add_thread(connection, **thread)


def _count_message(connection: Connection, entry: ev.Entry, added: int = 1) -> str:
    thread_id = entry.place.thread_id
    [[workspace_id]] = _add_message(connection, thread=thread_id, now=entry.at, added=added)
    return str(workspace_id)


def _queue_run(connection: Connection, entry: ev.Entry, event: ev.RunQueued) -> None:
    place = entry.place
    if event.tree:
        tree = {"settings": event.tree.model_dump_json(), "attended": event.tree.attended}
        _add_tree(connection, id=place.tree_id, live_runs=1, **tree)
    else:
        _count_live_run(connection, tree=place.tree_id)
    parent = event.callers[-1] if event.callers else None
    run = {
        "id": place.run_id,
        "position": entry.cursor,
        "thread_id": place.thread_id,
        "workspace_id": _count_message(connection, entry, added=0 if event.read_at else 1),
        "tree_id": place.tree_id,
        "parent_run_id": parent.run_id if parent else None,
        "parent_thread_id": parent.thread_id if parent else None,
        "lineage": "".join(f"{link.run_id}/" for link in event.callers) + f"{place.run_id}/",
        "po_name": place.po_name,
        "source": event.sender,
        "summary": one_line(event.content),
        "client_request_id": event.client_request_id,
        "status": "queued",
        "created_at": entry.at,
    }
    _add_run(connection, **run)


def settings_of(connection: Connection, tree_id: str | None) -> ev.TreeSettings:
    stored = connection.execute(select(trees.c.settings).filter_by(id=tree_id)).scalar_one()
    return ev.TreeSettings.model_validate_json(stored)


def _settle_effects(connection: Connection, tree_id: str | None, effects: Effects) -> None:
    settings = settings_of(connection, tree_id).model_copy(update={"effects": effects})
    connection.execute(
        update(trees).filter_by(id=tree_id).values(settings=settings.model_dump_json())
    )


def _end_run(connection: Connection, entry: ev.Entry, event: ev.RunEnded) -> None:
    run = entry.place.run_id
    ending = {
        "status": event.status,
        "parked": False,
        "response": event.response,
        "output": None if event.output is None else json.dumps(event.output),
        "error_code": event.error.code if event.error else None,
        "error_message": event.error.message if event.error else None,
        "ended_at": entry.at,
    }
    _set_run(connection, run=run, **ending)
    _count_ended_run(connection, tree=entry.place.tree_id)
    if event.status != "completed":
        _close_requests(connection, run=run)
        _drop_deltas(connection, run=run)


def _charge(connection: Connection, entry: ev.Entry, tokens: Tokens) -> None:
    usage = {
        "run": entry.place.run_id,
        "unpriced": int(tokens.cost_usd is None),
        "read": tokens.input,
        "written": tokens.output,
        "cost": tokens.cost_usd or 0,
    }
    _charge_run(connection, **usage)
    if tokens.cost_usd:
        _charge_budgets(connection, entry, calls=0, cost=tokens.cost_usd)


def _charge_budgets(connection: Connection, entry: ev.Entry, calls: int, cost: float) -> None:
    charge_tree(connection, entry.place.tree_id, entry.at, calls, cost)
    charge_objects(connection, _chain(connection, entry.place), entry.at, calls, cost)


def _chain(connection: Connection, place: ev.Place) -> list[str]:
    """The objects from the root run's down to this run's, each once."""
    if place.run_id == place.tree_id:
        return [place.po_name]
    [[lineage]] = _lineage(connection, run=place.run_id)
    callers = (
        row.po_name for run in lineage.split("/")[:-2] for row in _object_of(connection, run=run)
    )
    return list(dict.fromkeys([*callers, place.po_name]))


def _note_check(
    connection: Connection, entry: ev.Entry, event: ev.ChangeChecked | ev.CasesRun
) -> None:
    """Add the cases' usage to the run's. The tree and its root paid already, call by call."""
    verdict = event.verdict
    usage = {
        name: getattr(verdict.usage, name)
        for name in ("calls", "unpriced_calls", "input_tokens", "output_tokens")
    }
    totals = {
        name: runs.c[name] + used for name, used in (usage | {"cost_usd": verdict.cost_usd}).items()
    }
    connection.execute(update(runs).where(_THIS_RUN).values(totals), {"run": entry.place.run_id})
    delegates = _chain(connection, entry.place)[1:]
    charge_objects(connection, delegates, entry.at, verdict.model_calls, verdict.cost_usd)
    if isinstance(event, ev.ChangeChecked) and verdict.blocking:
        connection.execute(insert(refusals).values(id=event.check_id, position=entry.cursor))


def charge_tree(
    connection: Connection,
    tree_id: str | None,
    at: float,
    calls: int,
    cost: float,
    *,
    is_check: bool = False,
) -> None:
    """The calls of a check count towards the day, and not towards the tree's own."""
    [[attended]] = _add_to_tree(connection, tree=tree_id, calls=0 if is_check else calls, cost=cost)
    if not attended:
        today = upsert(connection, daily_usage)
        totals = {
            "model_calls": daily_usage.c.model_calls + calls,
            "cost_usd": daily_usage.c.cost_usd + cost,
        }
        first = {"day": day_of(at), "model_calls": calls, "cost_usd": cost}
        connection.execute(today.on_conflict_do_update(index_elements=["day"], set_=totals), first)


def charge_objects(
    connection: Connection, po_names: Iterable[str], at: float, calls: int, cost: float
) -> None:
    for name in po_names:
        _add_to_object(connection, day=day_of(at), po_name=name, model_calls=calls, cost_usd=cost)


def _change_data(connection: Connection, entry: ev.Entry, event: ev.DataChanged) -> None:
    this_key = (env_data.c.workspace_id == event.workspace_id, env_data.c.key == event.key)
    if event.deleted:
        connection.execute(delete(env_data).where(*this_key))
        return
    add_workspace(connection, event.workspace_id, entry.at)
    changed = {
        "value": json.dumps(event.value, ensure_ascii=False),
        "stored_by": entry.place.po_name,
        "updated_at": entry.at,
        "mark": event.mark.model_dump_json() if event.mark else None,
        "thread_id": entry.place.run_id and entry.place.thread_id,
        "run_id": entry.place.run_id,
    }
    if event.short_description is not None:
        changed["short_description"] = event.short_description
    created = {"workspace_id": event.workspace_id, "key": event.key, "created_at": entry.at}
    stored = upsert(connection, env_data).values({"short_description": ""} | created | changed)
    connection.execute(
        stored.on_conflict_do_update(index_elements=["workspace_id", "key"], set_=changed)
    )

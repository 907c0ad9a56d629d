"""The Ruby gem's rows as our events: each message that an object received becomes an ended run.

Any column may be absent or hold anything. What cannot be understood is not counted as taken.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from pydantic_core import from_json, to_json
from sqlalchemy import select

from prompt_objects.core import events as ev
from prompt_objects.core.conversation import Call, Text
from prompt_objects.core.definitions import Limits
from prompt_objects.core.model import Tokens
from prompt_objects.core.text import nests_deeper
from prompt_objects.core.views import RunError
from prompt_objects.journal.reader import DEFAULT_WORKSPACE
from prompt_objects.journal.schema import threads
from prompt_objects.journal.transaction import Transaction

Row = dict[str, Any]

_HEADER = re.compile(r"---\n\[Delegation Context\]\n.*?\n---\n*", re.DOTALL)
_CALL_ID = re.compile(r"[\w-]{1,200}", re.ASCII)
_DEEPEST = 50
_UNANSWERED = RunError(code="interrupted", message="The Ruby gem recorded no answer.")
_TREE = ev.TreeSettings(
    source="human",
    model=None,
    workdir="",
    **Limits().model_dump(include=set(ev.TreeSettings.model_fields)),
)


@dataclass
class _Run:
    place: ev.Place
    queued: ev.RunQueued
    parent: ev.Place | None
    at: float
    response: str | None = None
    # Each call that has no result yet, with the id that the gem gave it.
    open_calls: list[tuple[object, Call]] = field(default_factory=list)

    @property
    def link(self) -> ev.Link:
        place = self.place
        return ev.Link(
            po_name=place.po_name, run_id=place.run_id or "", thread_id=place.thread_id, digest=""
        )


class GemThreads:
    def __init__(self, source: sqlite3.Connection, tx: Transaction) -> None:
        self._source, self._tx = source, tx
        self.taken: Counter[str] = Counter()
        ours = set(tx.connection.scalars(select(threads.c.id)))
        self._sessions = {
            str(row["id"]): row
            for row in self._rows("sessions")
            if row.get("id") and row.get("po_name") and row["id"] not in ours
        }
        self._objects = {row["po_name"] for row in self._sessions.values()}
        self._pending = dict.fromkeys(self._sessions)
        self._children: dict[object, list[str]] = defaultdict(list)
        for id, row in self._sessions.items():
            if row.get("thread_type", "delegation") == "delegation":
                self._children[row.get("parent_session_id")].append(id)
        self._with_data = {row.get("root_thread_id") for row in self._rows("env_data")}

    def copy(self) -> None:
        for id in self._sessions:
            if id in self._pending:
                self._thread(id)
        for row in self._rows("env_data"):
            if row.get("root_thread_id") and row.get("key") and "value" in row:
                self._value(row)

    def _rows(self, table: str, condition: str = "", *values: str) -> Iterator[Row]:
        try:
            cursor = self._source.execute(
                f"SELECT * FROM {table} {condition} ORDER BY rowid", values
            )
        except sqlite3.OperationalError:  # another version lacks the table, or the column
            return
        names = [each[0] for each in cursor.description]
        yield from (dict(zip(names, row, strict=True)) for row in cursor)

    def _workspace(self, id: str) -> str:
        """In the gem, the root thread owns `env_data`."""
        seen = {id}
        while (parent := self._sessions[id].get("parent_session_id")) in self._sessions:
            if parent in seen:
                break
            seen.add(id := str(parent))
        return id if id in self._with_data else DEFAULT_WORKSPACE

    def _thread(self, id: str, caller: _Run | None = None, call_id: str = "") -> None:
        del self._pending[id]
        session, parent = self._sessions[id], caller.link if caller else None
        if not parent and (parent_id := session.get("parent_session_id")) in self._sessions:
            parent_po = str(self._sessions[parent_id]["po_name"])
            parent = ev.Link(po_name=parent_po, run_id="", thread_id=parent_id, digest="")
        opened = ev.ThreadOpened(
            workspace_id=self._workspace(id),
            source=_text(session.get("source")) or None,
            name=_text(session.get("name")) or None,
            parent=parent,
            thread_type=_text(session.get("thread_type")) or None,
        )
        place = ev.Place(id, str(session["po_name"]))
        at = _time(session.get("created_at"), self._tx.now)
        self._tx.replay(place, at, opened)
        self.taken["sessions"] += 1
        run: _Run | None = None
        used_ids: set[str] = set()
        for row in self._rows("messages", "WHERE session_id = ?", id):
            role, at = row.get("role"), _time(row.get("created_at"), at)
            if role == "user" or (role == "assistant" and not run):
                if run:
                    self._end(run)
                run = self._start(place, at, row if role == "user" else {}, caller, call_id)
                caller = None
            if not run or role not in ("user", "assistant", "tool"):
                continue
            run.at = at
            if role == "assistant":
                self._reply(run, row, used_ids)
            elif role == "tool" and not self._finish_calls(run, _objects(row.get("tool_results"))):
                continue
            self.taken["messages"] += 1
        if run:
            self._end(run)

    def _start(
        self, thread: ev.Place, at: float, row: Row, caller: _Run | None, call_id: str
    ) -> _Run:
        text, run_id = _text(row.get("content")), str(uuid4())
        header = found[0] if (found := _HEADER.match(text)) else ""
        queued = ev.RunQueued(
            sender=_text(row.get("from_po")) or "human",
            content=text.removeprefix(header),
            header=header,
            tree=None if caller else _TREE,
            callers=(*caller.queued.callers, caller.link) if caller else (),
            parent_call_id=call_id if caller else None,
        )
        tree_id = caller.place.tree_id if caller else run_id
        place = ev.Place(thread.thread_id, thread.po_name, run_id, tree_id)
        run = _Run(place, queued, caller.place if caller else None, at)
        self._add(run, queued)
        if caller:
            delegated = ev.Delegated(
                effect=call_id,
                po_name=place.po_name,
                child_run_id=run_id,
                child_thread_id=place.thread_id,
            )
            self._add(caller, delegated)
        self._add(run, ev.RunStarted())
        return run

    def _reply(self, run: _Run, row: Row, used_ids: set[str]) -> None:
        self._finish_calls(run, [])
        for asked in _objects(row.get("tool_calls")):
            # Some providers give every call of a thread the same id.
            if not _CALL_ID.fullmatch(id := _text(asked.get("id"))) or id in used_ids:
                id = f"call_{uuid4().hex[:20]}"
            used_ids.add(id)
            name, arguments = _text(asked.get("name")), _text(asked.get("arguments")) or "{}"
            call = Call(id=id, name=name or "unknown", arguments=arguments)
            run.open_calls.append((asked.get("id"), call))
        text, calls = _text(row.get("content")), [call for _, call in run.open_calls]
        run.response = None if calls else text
        if not (text.strip() or calls):
            return
        [usage] = _objects(f"[{row.get('usage')}]")[:1] or [{}]
        replied = ev.ModelReplied(
            model=f"{usage.get('provider') or 'unknown'}:{usage.get('model') or 'unknown'}",
            parts=(*([Text(text=text)] if text.strip() else []), *calls),
            tokens=Tokens(
                input=_count(usage.get("input_tokens")), output=_count(usage.get("output_tokens"))
            ),
        )
        self._add(run, replied)
        for call in calls:
            self._call(run, call)

    def _call(self, run: _Run, call: Call) -> None:
        arguments = _json(call.arguments)
        started = ev.CallStarted(
            process="",
            call_id=call.id,
            name=call.name,
            capability_kind=self._kind(call),
            arguments=arguments if isinstance(arguments, dict) else {},
            resumable=False,
        )
        self._add(run, started)
        if len(run.queued.callers) < _DEEPEST:
            for child in self._children[run.place.thread_id]:
                if child in self._pending and self._sessions[child]["po_name"] == call.name:
                    return self._thread(child, run, call.id)
        return None

    def _kind(self, call: Call) -> ev.CapabilityKind:
        return "object" if call.name in self._objects else "custom"

    def _finish_calls(self, run: _Run, results: list[Row]) -> bool:
        """Each call gets a result, as providers insist. Whether there were any calls."""
        calls, run.open_calls = run.open_calls, []
        for gem_id, call in calls:
            result = next((each for each in results if each.get("tool_call_id") == gem_id), None)
            text = _text(result.get("content")) if result else f"Error: {_UNANSWERED.message}"
            if result:
                results.remove(result)
            finished = ev.CallFinished(
                call_id=call.id,
                name=call.name,
                capability_kind=self._kind(call),
                outcome="unknown" if not result else "error" if text.startswith("Error") else "ok",
                text=text,
            )
            self._add(run, finished)
        return bool(calls)

    def _end(self, run: _Run) -> None:
        self._finish_calls(run, [])
        is_answered = run.response is not None
        ended = ev.RunEnded(
            reply_to=run.queued.sender,
            status="completed" if is_answered else "failed",
            response=run.response,
            error=None if is_answered else _UNANSWERED,
        )
        self._add(run, ended)
        if run.parent:
            self._tx.replay(run.parent, run.at, ev.ChildEnded(child_run_id=run.place.run_id or ""))

    def _add(self, run: _Run, event: ev.Event) -> None:
        self._tx.replay(run.place, run.at, event)

    def _value(self, row: Row) -> None:
        workspace = str(row["root_thread_id"])
        changed = ev.DataChanged(
            workspace_id=workspace,
            key=_text(row["key"]),
            value=_json(row["value"]),
            short_description=_text(row.get("short_description")),
        )
        place = ev.Place(f"workspace:{workspace}", _text(row.get("stored_by")) or "human")
        created = _time(row.get("created_at"), self._tx.now)
        for at in dict.fromkeys((created, _time(row.get("updated_at"), created))):
            self._tx.replay(place, at, changed)
        self.taken["env_data"] += 1


def _text(value: object) -> str:
    if isinstance(value, bytes):  # Ruby stores a binary string as a blob
        return value.decode(errors="replace")
    return value if isinstance(value, str) else "" if value is None else to_json(value).decode()


def _json(stored: object) -> Any:
    """What is not JSON, or nests too deep, stays text."""
    with suppress(ValueError):
        if not nests_deeper(value := from_json(_text(stored), allow_inf_nan=False)):
            return value
    return _text(stored)


def _objects(stored: object) -> list[Row]:
    value = _json(stored)
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _count(value: object) -> int:
    return value if isinstance(value, int) and 0 <= value < 2**40 else 0


def _time(text: object, default: float) -> float:
    """SQLite's own timestamps name no zone, and are in UTC."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(str(text))
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp(), 1)
    return default

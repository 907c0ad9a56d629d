"""The Ruby gem's rows as our events: each message that an object received becomes an ended run.

Any column may be absent or hold anything. What cannot be understood is not counted as taken.
"""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from uuid import uuid4

from sqlalchemy import select

from prompt_objects.core import events as ev
from prompt_objects.core.conversation import Call, Text
from prompt_objects.core.definitions import Limits
from prompt_objects.core.model import Tokens
from prompt_objects.core.text import reads_as_error
from prompt_objects.core.views import DEFAULT_WORKSPACE, RunError
from prompt_objects.journal.db.schema import threads
from prompt_objects.journal.ruby.values import Row, as_count, as_json, as_objects, as_text, as_time
from prompt_objects.journal.transaction import Transaction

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
        self._with_data = {_owner(row) for row in self._rows("env_data")}

    def copy(self) -> None:
        for id in self._sessions:
            if id in self._pending:
                self._thread(id)
        for row in self._rows("env_data"):
            if _owner(row) and row.get("key") and "value" in row:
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
        owner = _owner(self._sessions[id]) or id
        return owner if owner in self._with_data else DEFAULT_WORKSPACE

    def _thread(self, id: str, caller: _Run | None = None, call_id: str = "") -> None:
        del self._pending[id]
        session, parent = self._sessions[id], caller.link if caller else None
        if not parent and (parent_id := session.get("parent_session_id")) in self._sessions:
            parent_po = str(self._sessions[parent_id]["po_name"])
            parent = ev.Link(po_name=parent_po, run_id="", thread_id=parent_id, digest="")
        opened = ev.ThreadOpened(
            workspace_id=self._workspace(id),
            source=as_text(session.get("source")) or None,
            name=as_text(session.get("name")) or None,
            parent=parent,
            thread_type=as_text(session.get("thread_type")) or None,
        )
        place = ev.Place(id, str(session["po_name"]))
        at = as_time(session.get("created_at"), self._tx.now)
        self._tx.replay(place, at, opened)
        self.taken["sessions"] += 1
        run: _Run | None = None
        used_ids: set[str] = set()
        for row in self._rows("messages", "WHERE session_id = ?", id):
            role, at = row.get("role"), as_time(row.get("created_at"), at)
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
            elif role == "tool" and not self._finish_calls(
                run, as_objects(row.get("tool_results"))
            ):
                continue
            self.taken["messages"] += 1
        if run:
            self._end(run)

    def _start(
        self, thread: ev.Place, at: float, row: Row, caller: _Run | None, call_id: str
    ) -> _Run:
        text, run_id = as_text(row.get("content")), str(uuid4())
        header = found[0] if (found := _HEADER.match(text)) else ""
        queued = ev.RunQueued(
            sender=as_text(row.get("from_po")) or "human",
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
                effect=f"{call_id}#0",
                po_name=place.po_name,
                child_run_id=run_id,
                child_thread_id=place.thread_id,
            )
            self._add(caller, delegated)
        self._add(run, ev.RunStarted())
        return run

    def _reply(self, run: _Run, row: Row, used_ids: set[str]) -> None:
        self._finish_calls(run, [])
        for asked in as_objects(row.get("tool_calls")):
            # Some providers give every call of a thread the same id.
            if not _CALL_ID.fullmatch(id := as_text(asked.get("id"))) or id in used_ids:
                id = f"call_{uuid4().hex[:20]}"
            used_ids.add(id)
            name, arguments = as_text(asked.get("name")), as_text(asked.get("arguments")) or "{}"
            call = Call(id=id, name=name or "unknown", arguments=arguments)
            run.open_calls.append((asked.get("id"), call))
        text, calls = as_text(row.get("content")), [call for _, call in run.open_calls]
        run.response = None if calls else text
        if not (text.strip() or calls):
            return
        [usage] = as_objects(f"[{row.get('usage')}]")[:1] or [{}]
        replied = ev.ModelReplied(
            model=f"{usage.get('provider') or 'unknown'}:{usage.get('model') or 'unknown'}",
            parts=(*([Text(text=text)] if text.strip() else []), *calls),
            tokens=Tokens(
                input=as_count(usage.get("input_tokens")),
                output=as_count(usage.get("output_tokens")),
            ),
        )
        self._add(run, replied)
        for call in calls:
            self._call(run, call)

    def _call(self, run: _Run, call: Call) -> None:
        arguments = as_json(call.arguments)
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
        """Give each open call a result, as providers require. Returns whether there were any."""
        calls, run.open_calls = run.open_calls, []
        for gem_id, call in calls:
            result = next((each for each in results if each.get("tool_call_id") == gem_id), None)
            text = as_text(result.get("content")) if result else f"Error: {_UNANSWERED.message}"
            if result:
                results.remove(result)
            finished = ev.CallFinished(
                call_id=call.id,
                name=call.name,
                capability_kind=self._kind(call),
                outcome="unknown" if not result else "error" if reads_as_error(text) else "ok",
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
        workspace = _owner(row)
        changed = ev.DataChanged(
            workspace_id=workspace,
            key=as_text(row["key"]),
            value=as_json(row["value"]),
            short_description=as_text(row.get("short_description")),
        )
        place = ev.Place(f"workspace:{workspace}", as_text(row.get("stored_by")) or "human")
        created = as_time(row.get("created_at"), self._tx.now)
        for at in dict.fromkeys((created, as_time(row.get("updated_at"), created))):
            self._tx.replay(place, at, changed)
        self.taken["env_data"] += 1


def _owner(row: Row) -> str:
    """The gem has workspaces of its own from 0.7 on."""
    return as_text(row.get("workspace_session_id") or row.get("root_thread_id"))

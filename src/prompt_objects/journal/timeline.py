"""A tree of runs as steps, and what the model was sent at each, rebuilt from the journal."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import select

from prompt_objects.core import events as ev
from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    CallResult,
    Image,
    Reasoning,
    Turn,
    UserTurn,
)
from prompt_objects.core.errors import NotFound
from prompt_objects.core.fold import ThreadState
from prompt_objects.core.model import Tokens
from prompt_objects.core.text import one_line
from prompt_objects.core.views import Run
from prompt_objects.journal.bus import speaker
from prompt_objects.journal.recorded import Recorded
from prompt_objects.journal.schema import trees
from prompt_objects.journal.store import Journal

StepKind = Literal["message", "model", "summary", "call", "ending"]

_MOST_RUNS = 10_000
_MODEL = "the model call"


class Step(BaseModel):
    """`id` is that of its first event. `name` is the sender, model, capability or final status."""

    id: int
    run_id: str
    thread_id: str
    po_name: str
    kind: StepKind
    name: str
    summary: str = ""
    status: Literal["running", "waiting", "ok", "error"] = "running"
    started_at: datetime
    ended_at: datetime | None = None
    tokens: Tokens | None = None
    call_id: str | None = None
    child_run_ids: list[str] = []
    effects: list[str] = []


class Timeline(BaseModel):
    root_run_id: str
    settings: ev.TreeSettings
    runs: list[Run]
    steps: list[Step]


class ContextTurn(BaseModel):
    role: Literal["user", "assistant", "results"]
    text: str = ""
    reasoning: str = ""
    images: tuple[Image, ...] = ()
    calls: list[Call] = []
    results: tuple[CallResult, ...] = ()


class OfferedTool(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]


class ModelContext(BaseModel):
    """The request, before it was put into its provider's format."""

    model: str
    system: str
    tools: list[OfferedTool]
    turns: list[ContextTurn]


class StepDetail(BaseModel):
    """`definition` and `context` are gone once the run is older than `limits: event_days`."""

    step: Step
    events: list[Recorded]
    definition: str | None
    context: ModelContext | None


def timeline(journal: Journal, run_id: str) -> Timeline:
    """Of the whole tree that the run is in."""
    root = journal.read.run(run_id).root_run_id
    with journal.database.connect() as connection:
        settings = connection.execute(select(trees.c.settings).filter_by(id=root)).scalar_one()
    steps = _Steps(journal.log.of_run(root)).steps
    return Timeline(
        root_run_id=root,
        settings=ev.TreeSettings.model_validate_json(settings),
        runs=journal.read.runs(_MOST_RUNS, tree_id=root)[::-1],
        steps=list(steps.values()),
    )


def step_detail(journal: Journal, run_id: str, step_id: int) -> StepDetail:
    entries = journal.log.of_run(journal.read.run(run_id).root_run_id)
    grouped = _Steps(entries)
    if not (step := grouped.steps.get(step_id)):
        raise NotFound(f"That run's tree has no step {step_id}. Its timeline lists the steps.")
    own = grouped.entries[step_id]
    # The model call that led to the step. For the message, the first one that read it.
    starts = [
        (entry.cursor, entry.event)
        for entry in entries
        if isinstance(entry.event, ev.ModelStarted) and entry.place.run_id == step.run_id
    ]
    starts = [each for each in starts if each[0] <= step_id][-1:] or starts[:1]
    return StepDetail(
        step=step,
        events=[Recorded.of(entry) for entry in own],
        definition=journal.log.blob(starts[0][1].definition).decode() if starts else None,
        context=_context(journal, own[0]),
    )


def _context(journal: Journal, entry: ev.Entry) -> ModelContext | None:
    if not isinstance(started := entry.event, ev.ModelStarted):
        return None
    turns: list[Turn]
    if started.transcript:
        turns = [UserTurn(journal.log.blob(started.transcript).decode())]
    else:
        thread = ThreadState()
        entries = journal.log.thread(entry.place.thread_id)
        thread.apply(takewhile(lambda each: each.seq < entry.seq, entries))
        turns = thread.history.turns()
    return ModelContext(
        model=started.model,
        system=journal.log.blob(started.system).decode(),
        tools=json.loads(journal.log.blob(started.tools)),
        turns=[_turn(each) for each in turns],
    )


def _turn(turn: Turn) -> ContextTurn:
    if isinstance(turn, UserTurn):
        return ContextTurn(role="user", text=turn.text, images=turn.images)
    if isinstance(turn, AssistantTurn):
        reasoning = "".join(part.text for part in turn.parts if isinstance(part, Reasoning))
        return ContextTurn(role="assistant", text=turn.text, calls=turn.calls, reasoning=reasoning)
    return ContextTurn(role="results", results=turn.results)


class _Steps:
    """Events in groups. A step's start may have been pruned, so any event can open one."""

    def __init__(self, entries: Iterable[ev.Entry]) -> None:
        self.steps: dict[int, Step] = {}
        self.entries: dict[int, list[ev.Entry]] = {}
        # For each run, its unfinished steps by call id.
        self._open: dict[str | None, dict[str, Step]] = {}
        self._askers: dict[str, str] = {}
        for entry in entries:
            self._take(entry)

    def _take(self, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.RunQueued():
                self._step(entry, "", "message", speaker(event.sender))
                self._end(entry, "", True, event.content)
            case ev.ModelStarted():
                kind: StepKind = "model" if event.summarising is None else "summary"
                self._step(entry, _MODEL, kind, event.model)
            case ev.ModelReplied():
                self._step(entry, _MODEL, "model", event.model).tokens = event.tokens
                turn = AssistantTurn(event.model, event.parts)
                calls = f"Calls {', '.join(call.name for call in turn.calls)}"
                self._end(entry, _MODEL, True, turn.text or calls)
            case ev.Compacted():
                self._step(entry, _MODEL, "summary", event.model).tokens = event.tokens
                self._end(entry, _MODEL, True, event.summary)
            case ev.ModelFailed():
                self._step(entry, _MODEL, "model", event.model).tokens = event.tokens
                self._end(entry, _MODEL, False, event.error.message)
            case ev.CutOff() if _MODEL in self._open.get(entry.place.run_id, ()):
                self._step(entry, _MODEL, "model", "")
                self._end(entry, _MODEL, False, "Cut off when the process stopped.")
            case ev.CallStarted():
                step = self._call(entry, event.call_id)
                step.name, step.status = event.name, "running"
                step.summary = one_line(json.dumps(event.arguments, ensure_ascii=False))
            case ev.CallPaused():
                self._call(entry, event.call_id).status = "waiting"
            case ev.CallFinished():
                step = self._call(entry, event.call_id)
                step.name = event.name
                self._end(entry, event.call_id, event.outcome == "ok", step.summary or event.text)
            case ev.RunEnded():
                for key, step in list(self._open[entry.place.run_id].items()):
                    self._end(entry, key, False, step.summary)
                self._step(entry, "", "ending", event.status)
                said = event.error.message if event.error else event.response or ""
                self._end(entry, "", event.status == "completed", said)
            case _:
                self._take_effect(entry)

    def _take_effect(self, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.Delegated():
                self._call(entry, _call_of(event.effect)).child_run_ids.append(event.child_run_id)
            case ev.Asked():
                self._askers[event.request_id] = _call_of(event.effect)
                self._call(entry, _call_of(event.effect)).effects.append("asked a person")
            case ev.Answered() | ev.Withdrawn():
                if (call_id := self._askers[event.request_id]) in self._open[entry.place.run_id]:
                    self._call(entry, call_id)
            case ev.DataChanged():
                label = f"{'deleted' if event.deleted else 'wrote'} {event.key}"
                self._call(entry, _call_of(event.effect or "")).effects.append(label)
            case ev.ArtifactRendered():
                self._call(entry, _call_of(event.effect)).effects.append(f"rendered {event.title}")
            case ev.ChangeIntended():
                labels = [f"changed {edit.path}" for edit in event.change.edits]
                self._call(entry, event.call_id).effects.extend(labels)

    def _call(self, entry: ev.Entry, call_id: str) -> Step:
        step = self._step(entry, call_id, "call", "")
        step.call_id = call_id
        return step

    def _step(self, entry: ev.Entry, key: str, kind: StepKind, name: str) -> Step:
        unfinished = self._open.setdefault(entry.place.run_id, {})
        if key not in unfinished:
            unfinished[key] = self.steps[entry.cursor] = Step(
                id=entry.cursor,
                run_id=entry.place.run_id or "",
                thread_id=entry.place.thread_id,
                po_name=entry.place.po_name,
                kind=kind,
                name=name,
                started_at=datetime.fromtimestamp(entry.at, UTC),
            )
        self.entries.setdefault(unfinished[key].id, []).append(entry)
        return unfinished[key]

    def _end(self, entry: ev.Entry, key: str, is_ok: bool, summary: str) -> None:
        step = self._open[entry.place.run_id].pop(key)
        step.status, step.summary = "ok" if is_ok else "error", one_line(summary)
        step.ended_at = datetime.fromtimestamp(entry.at, UTC)


def _call_of(effect: str) -> str:
    return effect.rpartition("#")[0]

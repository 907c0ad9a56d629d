"""A thread's state, as a pure function of its events."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from prompt_objects.core import events as ev
from prompt_objects.core.capability import Wait
from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    CallResult,
    ResultsTurn,
    Text,
    Turn,
    UserTurn,
)
from prompt_objects.core.cuts import cut_results
from prompt_objects.core.history import ModelHistory, Unit
from prompt_objects.core.marks import UNMARKED, Mark, ThreadMarks
from prompt_objects.core.notes import PREFIX, version_of
from prompt_objects.core.open_calls import OpenCalls
from prompt_objects.core.output import SAME_SCHEMA, Schema, correction, instruction_for_message
from prompt_objects.core.repeats import Exchange, content_of, is_polling

MODEL_CALL = "the model call"
_EXCHANGES_KEPT = 32
# The model knows what these have written, because it gave their arguments.
_PLAIN_WRITES = ("remember", "forget", "set_env_data", "store_env_data", "delete_env_data")
_CANCELLED = "(That request was cancelled. Do not go on with it unless you are asked again.)"
_ANSWER_AGAIN = "(That answer was not delivered. {cause}Answer again.)"
_INTERRUPTED = "Error: interrupted. The run ended during this call, so its outcome is unknown."
_NEVER_RAN = "Error: interrupted. The run ended before this call was made."


@dataclass
class CallState:
    phase: Literal["new", "running", "waiting", "cut_off", "finished"] = "new"
    started: ev.CallStarted | None = None
    started_at: float = 0
    wait: Wait | None = None
    resumed: Wait | None = None
    checked: ev.ChangeChecked | None = None
    intent: ev.ChangeIntended | None = None
    finished: ev.CallFinished | None = None
    polled: bool = False


@dataclass
class RunState:
    queued: ev.RunQueued
    queued_seq: int = 0
    message: Unit | None = None
    ended: bool = False
    answer: ev.ModelReplied | None = None
    # The latest reply, while some of its calls have no result.
    reply: AssistantTurn | None = None
    # What the thread had read when the model wrote that reply.
    reply_mark: Mark = UNMARKED
    open_calls: OpenCalls = field(default_factory=OpenCalls)
    calls: dict[str, CallState] = field(default_factory=dict)
    running: dict[str, CallState] = field(default_factory=dict)
    effects: dict[str, ev.Event] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    open_requests: dict[str, ev.Asked] = field(default_factory=dict)
    # The ids of the requests that each call of the reply has made, itself or through other calls.
    requests_by_call: dict[str, list[str]] = field(default_factory=dict)
    steering: list[ev.Steered] = field(default_factory=list)
    # The blob with the text of its context files, once they are read.
    files_shown: str | None = None
    model_call: ev.ModelStarted | None = None
    failures: list[ev.ModelFailed] = field(default_factory=list)
    # The model that took over from another. It keeps the run; the next run starts afresh.
    fallback: str | None = None
    # The size, in tokens, of the last request that the provider refused as too long.
    overflowed_at: int | None = None
    invalid_replies: int = 0
    corrections: int = 0
    requests: int = 0
    # The latest replies with calls, since a person last had a say.
    exchanges: list[Exchange] = field(default_factory=list)
    # Whether the model has been told something since the last of them.
    nudged: bool = False
    # How often each capability was in flight at a crash since it last finished.
    crashes: Counter[str] = field(default_factory=Counter)

    def call(self, call_id: str) -> CallState:
        return self.calls.setdefault(call_id, CallState())

    @property
    def running_calls(self) -> list[CallState]:
        return list(self.running.values())

    def open_requests_of(self, call_id: str) -> list[str]:
        made = self.requests_by_call.get(call_id.partition("/")[0], ())
        asked = (self.open_requests[each] for each in made if each in self.open_requests)
        own = (f"{call_id}#", f"{call_id}/")
        return [each.request_id for each in asked if each.effect.startswith(own)]


@dataclass
class ThreadState:
    seq: int = 0
    at: float = 0
    history: ModelHistory = field(default_factory=ModelHistory)
    marks: ThreadMarks = field(default_factory=ThreadMarks)
    runs: dict[str, RunState] = field(default_factory=dict)
    ended_children: set[str] = field(default_factory=set)
    call_ids: set[str] = field(default_factory=set)
    cut_results: dict[str, str] = field(default_factory=dict)
    # The tools that the model has loaded, in that order.
    loaded_tools: dict[str, None] = field(default_factory=dict)
    # The output schemas of its messages, None included. Two are enough to know that they vary.
    schemas: list[object] = field(default_factory=list)
    # The threads that this one was forked from.
    origins: tuple[str, ...] = ()
    # Render errors that the model has not been told of, by the artifact's title.
    render_errors: dict[str, ev.ArtifactFailed] = field(default_factory=dict)
    # What a person has undone or redone since the model last got a message.
    undone: list[ev.FilesUndone] = field(default_factory=list)
    # The cursor of the last erasure that these events were read after.
    erased_at: int = 0
    # The last schema that a message in the history spells out, which the next need not repeat.
    _told: Schema | None = None
    # How the last run that started has ended, and at which event, until the next one starts.
    _ending: tuple[int, ev.RunEnded, RunState] | None = None

    def apply(self, entries: Iterable[ev.Entry]) -> None:
        """Entries that were applied before are skipped."""
        for entry in entries:
            if entry.seq <= self.seq:
                continue
            self.seq, self.at = entry.seq, entry.at
            run_id = entry.place.run_id or ""
            if isinstance(entry.event, ev.RunQueued):
                self.runs[run_id] = RunState(entry.event, entry.seq)
            elif isinstance(entry.event, ev.ChildEnded):
                self.ended_children.add(entry.event.child_run_id)
                for each in self.runs.values():
                    each.open_calls.notice(entry.event.child_run_id)
            elif isinstance(entry.event, ev.ArtifactFailed):
                self.render_errors[entry.event.title] = entry.event
                self.marks.add(entry.event.mark)
            elif isinstance(entry.event, ev.FilesUndone):
                self.undone.append(entry.event)
            elif isinstance(entry.event, ev.Erased):
                self._after_erasure(entry.cursor)
            elif isinstance(entry.event, ev.Inherited):
                self._inherit(entry.event)
            elif isinstance(entry.event, ev.NotesShown):
                self._show_notes(entry.event)
            elif run := self.runs.get(run_id):
                self._apply_to_run(run, entry)
                if run.ended:
                    del self.runs[run_id]

    def _apply_to_run(self, run: RunState, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.RunStarted():
                read_at = run.queued.read_at
                run.message = self._go_on(run, read_at) if read_at else self._read_message(run)
                self.marks.add(run.queued.mark)
                if run.queued.output_schema not in self.schemas:
                    self.schemas = [*self.schemas[-1:], run.queued.output_schema]
            case ev.RunEnded():
                run.ended = True
                self._close_reply(run)
                self._read_steering(run)
                if run.message:
                    self._ending = (self.seq, event, run)
            case ev.Steered():
                run.steering.append(event)
                self.marks.add(event.mark)
            case ev.SteeringRead():
                self._read_steering(run)
            case ev.Forked():
                self.origins = event.threads
                self.marks.add(event.mark)
                run.reply_mark = self.marks.sources
                self.cut_results |= event.cut_results
                self.call_ids.update(event.cut_results)  # Their calls may be in a summary.
                self.loaded_tools = dict.fromkeys(event.loaded_tools) | self.loaded_tools
                self.history.notes.versions = dict(event.notes_seen)
                run.invalid_replies = run.corrections = 0  # it may have another model or prompt
                run.exchanges.clear()
            case ev.FilesShown():
                run.files_shown = event.text
                self.marks.add(event.mark)
            case ev.ModelStarted():
                run.model_call = event
                self.history.sent = self.seq
            case ev.ModelFailed():
                run.model_call = None
                run.failures.append(event)
                run.fallback = event.fallback or run.fallback
                if event.error.code == "overflow":
                    run.overflowed_at = event.request_tokens
            case ev.Nudged():
                run.nudged = True
                if event.in_result and (unit := self.history.unseen) and unit.results:
                    unit.note = f"\n\n[{event.text}]"
                    self.history.replace_results(unit, unit.results)
                else:
                    self.history.add(self.seq, UserTurn(event.text))
            case ev.SkillsKept():
                self.history.keep_skills(event.characters)
            case ev.ResultsCut() if (unit := self.history.unseen) and unit.results:
                cut = cut_results(unit.results, event.characters, event.images)
                self.history.replace_results(unit, cut.turn)
                self.cut_results |= event.left_out
            case ev.ResultsDropped():
                self.history.drop_results(set(event.call_ids))
                self.cut_results |= event.left_out
            case ev.ReasoningDropped():
                self.history.drop_reasoning()
            case ev.Compacted():
                _model_answered(run)
                self._tell_schema_again(run)
                self.history.compact(event.summary, event.through, keep=run.message)
            case ev.ModelReplied():
                _model_answered(run)
                self._open_reply(run, event)
            case ev.AnswerRejected():
                run.answer, run.corrections = None, run.corrections + 1
                self.history.add(self.seq, UserTurn(correction(event.cause)))
            case ev.CallStarted():
                call = run.running[event.call_id] = run.call(event.call_id)
                call.phase, call.started, call.started_at = "running", event, entry.at
                run.open_calls.enter(event.call_id)
            case ev.CallPaused():
                self._pause_call(run, event)
            case ev.ChangeChecked():
                run.call(event.call_id).checked = event
            case ev.ChangeIntended():
                run.call(event.call_id).intent = event
            case ev.CallFinished():
                self._finish_call(run, event, entry.at)
            case ev.CutOff():
                _cut_off(run, event)
            case ev.Delegated() | ev.Notified() | ev.ScheduleChanged():
                run.effects[event.effect] = event
            case ev.DataChanged():
                run.effects[event.effect or ""] = event
                self._note_own_write(run, event)
            case ev.ArtifactRendered():
                run.effects[event.effect] = event
                self.render_errors.pop(event.title, None)
            case ev.Asked():
                run.effects[event.effect] = run.open_requests[event.request_id] = event
                outermost = event.effect.rpartition("#")[0].partition("/")[0]
                run.requests_by_call.setdefault(outermost, []).append(event.request_id)
            case ev.Answered():
                run.answers[event.request_id] = event.response
                run.open_calls.notice(event.request_id)
                run.open_requests.pop(event.request_id, None)
            case ev.Withdrawn():
                run.open_requests.pop(event.request_id, None)

    def leave_last_run(self) -> None:
        """Tell the model of a cancel, and what it had written by then, which the person has read.

        This waits for the next message, because a retry goes on as if there had been no cancel.
        """
        if self._ending and self._ending[1].status == "cancelled":
            seq, ended, run = self._ending
            turns: list[Turn] = [UserTurn(_CANCELLED)]
            if run.model_call and ended.partial:
                turns.insert(0, AssistantTurn(run.model_call.model, (Text(text=ended.partial),)))
            self.history.add(seq, *turns)
        self._ending = None

    def _read_message(self, run: RunState) -> Unit:
        self.leave_last_run()
        notices = "".join(map(_notice, self.render_errors.values()))
        notices += "".join(map(_undo_notice, self.undone))
        self.render_errors.clear()
        self.undone.clear()
        turn = UserTurn(notices + self._text_of(run.queued), run.queued.images)
        return self.history.add(self.seq, turn)

    def _go_on(self, run: RunState, read_at: int) -> Unit:
        """Start a retry. Returns its message, which an earlier run has put in the history."""
        units, error = self.history.units, self._ending and self._ending[1].error
        self._ending = None
        if units and isinstance(units[-1].turns[-1], AssistantTurn):  # No request may end so.
            cause = f"{error.message} " if error else ""
            self.history.add(self.seq, UserTurn(_ANSWER_AGAIN.format(cause=cause)))
        # It is missing only from a fold that began after it.
        found = next((each for each in reversed(units) if each.seq == read_at), None)
        return found or self.history.add(
            read_at, UserTurn(self._text_of(run.queued), run.queued.images)
        )

    def _text_of(self, message: ev.RunQueued) -> str:
        told = ""
        if message.tells_schema and (schema := message.output_schema) is not None:
            told = SAME_SCHEMA if schema == self._told else instruction_for_message(schema)
            self._told = schema
        return told + message.header + message.content

    def _tell_schema_again(self, run: RunState) -> None:
        """A summary may take the place of the message that spelt it out."""
        self._told = run.queued.output_schema if run.queued.tells_schema else None
        if self._told is not None and run.message:
            first, *rest = run.message.turns
            if isinstance(first, UserTurn):
                text = first.text.replace(SAME_SCHEMA, instruction_for_message(self._told), 1)
                run.message.turns = (replace(first, text=text), *rest)

    def _inherit(self, event: ev.Inherited) -> None:
        if event.summary:
            # Turns that come with a summary are those that loaded skills or set the plan.
            self.history.keep_from(event.turns)
            self.history.compact(event.summary, through=0, keep=None)
        elif event.turns:
            self.history.add(self.seq, *event.turns)
            self.history.sent = self.seq
        for turn in event.turns:
            if isinstance(turn, AssistantTurn):
                self.call_ids.update(call.id for call in turn.calls)

    def _show_notes(self, event: ev.NotesShown) -> None:
        self.history.show_notes(event.text, event.at)
        self.history.notes.update(event.versions)
        self.history.notes.keys_only = event.keys_only
        self.marks.add(event.mark)

    def _note_own_write(self, run: RunState, event: ev.DataChanged) -> None:
        if not (event.key.startswith(PREFIX) and run.reply):
            return
        call_id = (event.effect or "").rpartition("#")[0]
        if any(call.id == call_id and call.name in _PLAIN_WRITES for call in run.reply.calls):
            version = "" if event.deleted else version_of(event.value, event.mark)
            self.history.notes.update({event.key: version})

    def _after_erasure(self, cursor: int) -> None:
        """A provider refuses its reasoning once what led to it has changed."""
        self.erased_at = cursor
        self.history.drop_reasoning()
        for run in self.runs.values():
            run.reply = run.reply and run.reply.without_reasoning()

    def _read_steering(self, run: RunState) -> None:
        """An answer that was given without them is no longer the last word."""
        if run.steering and run.message:
            turns = (UserTurn(each.header + each.content, each.images) for each in run.steering)
            self.history.add(self.seq, *turns)
            run.steering, run.answer = [], None
            run.exchanges.clear()

    def _open_reply(self, run: RunState, event: ev.ModelReplied) -> None:
        self.history.measure(event.tokens.input)
        self.history.unseen, self.history.sent = None, self.seq
        turn = AssistantTurn(event.model, event.parts)
        if turn.calls:
            run.reply, run.reply_mark = turn, self.marks.sources
            run.open_calls = OpenCalls(turn.calls)
            self.call_ids.update(call.id for call in turn.calls)
        else:
            run.answer = event
            self.history.add(self.seq, turn)

    def _pause_call(self, run: RunState, event: ev.CallPaused) -> None:
        call, wait = run.call(event.call_id), event.wait
        call.phase, call.wait = "waiting", wait
        if not event.for_approval:
            call.resumed = wait
        run.running.pop(event.call_id, None)
        awaited = []
        if wait.request_id:
            awaited.append(set() if wait.request_id in run.answers else {wait.request_id})
        if wait.run_ids:
            awaited.append({each for each in wait.run_ids if each not in self.ended_children})
        run.open_calls.pause(event.call_id, wait.until, awaited)

    def _finish_call(self, run: RunState, event: ev.CallFinished, at: float) -> None:
        call = run.call(event.call_id)
        call.phase, call.finished = "finished", event
        run.running.pop(event.call_id, None)
        call.polled = bool(call.started) and is_polling(event, at - call.started_at)
        run.open_calls.finish(event.call_id)
        self.marks.add(event.mark)
        if event.outcome != "unknown":
            del run.crashes[event.name]
        self.loaded_tools |= dict.fromkeys(event.loads)
        if event.full_text:
            self.cut_results[event.call_id] = event.full_text
        if not run.open_calls:
            self._close_reply(run)

    def _close_reply(self, run: RunState) -> None:
        """Calls enter the history only with a result each, so no provider can refuse it."""
        if not run.reply:
            return
        results = tuple(_result(call, run.call(call.id)) for call in run.reply.calls)
        self.history.add(self.seq, run.reply, ResultsTurn(results))
        all_invalid = all(
            c.finished and c.finished.outcome == "invalid" for c in run.calls.values()
        )
        run.invalid_replies = run.invalid_replies + 1 if all_invalid else 0
        run.exchanges = [*run.exchanges[-_EXCHANGES_KEPT:], _exchange(run, run.reply)]
        run.nudged = False
        run.reply, run.open_calls = None, OpenCalls()
        run.calls.clear()
        run.running.clear()
        run.requests_by_call.clear()
        run.effects.clear()


def _notice(failed: ev.ArtifactFailed) -> str:
    return (
        f"[Revision {failed.revision} of your artifact {failed.title!r} failed in the browser: "
        f"{failed.message}]\n\n"
    )


def _undo_notice(event: ev.FilesUndone) -> str:
    more = event.count - len(event.paths)
    names = ", ".join(event.paths) + (f" and {more:,} more" if more else "")
    did = "brought back your undone" if event.redo else "undid your"
    return f"[A person {did} changes to these files: {names}.]\n\n"


def _model_answered(run: RunState) -> None:
    run.model_call = None
    run.requests += 1
    run.failures.clear()
    del run.crashes[MODEL_CALL]


def _cut_off(run: RunState, event: ev.CutOff) -> None:
    in_flight = {MODEL_CALL} if run.model_call else set()
    run.model_call = None
    for call in run.running_calls:
        call.phase = "cut_off"
        if call.started:
            in_flight.add(call.started.name)
    run.running.clear()
    if event.crashed:
        run.crashes.update(in_flight)


def _exchange(run: RunState, reply: AssistantTurn) -> Exchange:
    made = [(call, run.call(call.id)) for call in reply.calls]
    done = [state.finished for state in run.calls.values() if state.finished]
    return Exchange(
        run.requests,
        [content_of(call, state.started, state.finished) for call, state in made if state.finished],
        names=[call.name for call, _ in made],
        succeeded={each.name for each in done if each.outcome == "ok"},
        waited_or_acted=bool(run.effects) or any(c.wait or c.polled for c in run.calls.values()),
    )


def _result(call: Call, state: CallState) -> CallResult:
    if done := state.finished:
        text = done.text if done.text.strip() else "(empty)"
        return CallResult(call.id, call.name, text, done.outcome != "ok", done.images)
    return CallResult(call.id, call.name, _INTERRUPTED if state.started else _NEVER_RAN, True)

"""The part of a run that a fork reuses."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from uuid import uuid4

from prompt_objects.core import events as ev
from prompt_objects.core.conversation import Call
from prompt_objects.core.fold import ThreadState
from prompt_objects.core.marks import Mark, joined
from prompt_objects.core.model import Tokens

_FREE = Tokens(cost_usd=0)
_UNKNOWN = "Error: outcome unknown. This call had no result yet when the run was forked."


@dataclass
class Prefix:
    """One run, up to the cursor `cut`. The call `redone` is left without its result."""

    thread: list[ev.Entry]
    run_id: str
    cut: int
    redone: str | None = None
    delegated: ev.Delegated | None = None
    new_thread_id: str = field(default_factory=lambda: str(uuid4()))
    new_run_id: str = field(default_factory=lambda: str(uuid4()))

    def __post_init__(self) -> None:
        self.own = [each for each in self.thread if each.place.run_id == self.run_id]
        first = self.own[0]
        assert isinstance(first.event, ev.RunQueued)
        self.queued, self.po_name = first.event, first.place.po_name
        self.start = next((e for e in self.own if isinstance(e.event, ev.RunStarted)), first)
        self.calls = {
            part.id: part
            for each in self.own
            if isinstance(each.event, ev.ModelReplied) and each.cursor < self.cut
            for part in each.event.parts
            if isinstance(part, Call)
        }
        self._finished = {
            each.event.call_id
            for each in self.own
            if isinstance(each.event, ev.CallFinished) and each.cursor < self.cut
        }

    def keeps(self, call_id: str) -> bool:
        """Every call of a kept reply keeps its result, wherever in the reply the cut falls."""
        outer = call_id.partition("/")[0]
        if not self.redone or outer != self.redone.partition("/")[0]:
            return outer in self.calls
        return call_id in self._finished

    def before(self) -> ThreadState:
        state = ThreadState()
        state.apply(each for each in self.thread if each.seq < self.start.seq)
        if not self.queued.read_at:
            state.leave_last_run()
        # If the run is a fork itself, this names what it took over from its forebears.
        state.apply(each for each in self.own if isinstance(each.event, ev.Forked))
        return state

    def earlier_notes(self) -> list[ev.Entry]:
        """The notes that earlier runs were shown, and that no summary has displaced."""
        shown: list[ev.Entry] = []
        for entry in takewhile(lambda each: each.seq < self.start.seq, self.thread):
            if isinstance(entry.event, ev.Compacted):
                shown.clear()
            elif isinstance(entry.event, ev.NotesShown):
                shown.append(entry)
        return shown

    def notes_seen(self) -> dict[str, str]:
        """With those that the kept calls wrote, whose events a fork does not copy."""

        def counts(entry: ev.Entry) -> bool:
            if isinstance(entry.event, ev.DataChanged) and entry.place.run_id == self.run_id:
                return self.keeps((entry.event.effect or "").rpartition("#")[0])
            return entry.cursor < self.cut or entry.seq < self.start.seq

        state = ThreadState()
        state.apply(filter(counts, self.thread))
        return state.history.notes.versions

    def reused(self) -> Iterator[tuple[ev.Entry, ev.Event]]:
        unseen = {e.event.call_id for e in self.own if isinstance(e.event, ev.CallFinished)}
        for entry in self.own:
            match event := entry.event:
                case ev.CallStarted() if event.call_id in unseen:
                    unseen.remove(event.call_id)
                    if self.keeps(event.call_id):
                        yield entry, event.model_copy(update={"resumed": True})
                case ev.CallFinished() if self.keeps(event.call_id):
                    yield entry, event
                case _ if entry.cursor >= self.cut:
                    pass
                case ev.ModelReplied() | ev.Compacted():
                    yield entry, event.model_copy(update={"tokens": _FREE})
                case (
                    ev.RunQueued()
                    | ev.RunStarted()
                    | ev.Steered()
                    | ev.SteeringRead()
                    | ev.AnswerRejected()
                    | ev.Nudged()
                    | ev.ResultsCut()
                    | ev.ResultsDropped()
                    | ev.SkillsKept()
                    | ev.FilesShown()
                    | ev.NotesShown()
                    | ev.ReasoningDropped()
                ):
                    yield entry, event

    def start_of_redone(self) -> Iterator[ev.CallStarted]:
        """For the arguments that a view shows."""
        for entry in self.own:
            if isinstance(event := entry.event, ev.CallStarted) and event.call_id == self.redone:
                yield event.model_copy(update={"resumed": True})
                return

    def mark_of_redone(self) -> Mark:
        """Another result stands in for the call's own, so it comes from the same place."""
        finished = (each.event for each in self.own if isinstance(each.event, ev.CallFinished))
        return joined(each.mark.sources for each in finished if each.call_id == self.redone)

    def cut_short(self) -> Iterator[ev.CallFinished]:
        """A kept call that had begun to act and has no result must not act again."""
        unfinished = set()
        for entry in self.own:
            match event := entry.event:
                case ev.CallStarted(resumable=False):
                    unfinished.add(event.call_id)
                case ev.Delegated():
                    unfinished.add(event.effect.rpartition("#")[0])
                case ev.ChangeIntended():
                    unfinished.add(event.call_id)
                case ev.CallFinished():
                    unfinished.discard(event.call_id)
        for call in self.calls.values():
            if call.id in unfinished and self.keeps(call.id):
                yield ev.CallFinished(
                    call_id=call.id,
                    name=call.name,
                    capability_kind=None,
                    outcome="unknown",
                    text=_UNKNOWN,
                )

"""What a model is shown of a thread. It is a valid conversation at every moment."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from prompt_objects.core.conversation import AssistantTurn, Call, ResultsTurn, Turn, UserTurn
from prompt_objects.core.cuts import drop_results
from prompt_objects.core.kept_skills import KeptSkills
from prompt_objects.core.notes_shown import SeenNotes
from prompt_objects.core.plans import UPDATE_PLAN, PlanStep, as_result, plan_in

CHARACTERS_PER_TOKEN = 4
IMAGE_CHARACTERS = 1500 * CHARACTERS_PER_TOKEN
_TURN_CHARACTERS = 16


def size_of(turn: Turn) -> int:
    """In characters."""
    if isinstance(turn, UserTurn):
        size = len(turn.text) + IMAGE_CHARACTERS * len(turn.images)
    elif isinstance(turn, AssistantTurn):
        size = sum(
            len(part.name) + len(part.arguments) if isinstance(part, Call) else len(part.text)
            for part in turn.parts
        )
    else:
        size = sum(len(each.text) + IMAGE_CHARACTERS * len(each.images) for each in turn.results)
    return size + _TURN_CHARACTERS


def _last_plan_call(turns: Sequence[Turn]) -> tuple[AssistantTurn, ResultsTurn] | None:
    """The last call that set the plan and its result, without the other calls of that reply."""
    found = None
    for reply, answer in pairwise(turns):
        if isinstance(reply, AssistantTurn) and isinstance(answer, ResultsTurn):
            for call, result in zip(reply.calls, answer.results, strict=False):
                if plan_in(result.name, result.text) is not None:
                    found = AssistantTurn("", (call,)), ResultsTurn((result,))
    return found


def plan_after(turns: Sequence[Turn]) -> list[PlanStep] | None:
    if not (update := _last_plan_call(turns)):
        return None
    return plan_in(UPDATE_PLAN, update[1].results[0].text)


@dataclass(eq=False)
class Unit:
    """The turns that the event `seq` added, such as calls with their results. They go together."""

    seq: int
    turns: tuple[Turn, ...]
    size: int
    # Its results, which may yet be cut. In `turns`, the note follows the last of them.
    results: ResultsTurn | None
    note: str = ""
    # What the model was told of the workspace's notes. It counts in `size`, but no summary has it.
    notes_before: tuple[UserTurn, ...] = ()
    notes_in_result: str = ""
    notes_after: tuple[UserTurn, ...] = ()
    # Its turns with those notes.
    shown: tuple[Turn, ...] = ()

    def lay_out(self) -> int:
        """Call it after any change. Returns by how much the unit has grown."""
        turns, was = self.turns, self.size
        if self.notes_in_result:
            turns = tuple(
                _ending_with(t, self.notes_in_result) if isinstance(t, ResultsTurn) else t
                for t in turns
            )
        self.shown = self.notes_before + turns + self.notes_after
        self.size = sum(map(size_of, self.shown))
        return self.size - was


def _ending_with(turn: ResultsTurn, text: str) -> ResultsTurn:
    *others, last = turn.results
    return ResultsTurn((*others, replace(last, text=last.text + text)))


@dataclass
class ModelHistory:
    units: list[Unit] = field(default_factory=list)
    summary: str = ""
    # The last event that the summary stands for.
    summarised: int = 0
    size: int = 0
    skills: KeptSkills = field(default_factory=KeptSkills)
    # The latest calls with their results, until the model has replied to them.
    unseen: Unit | None = None
    notes: SeenNotes = field(default_factory=SeenNotes)
    # The last event by which a request had gone out, since the thread began or was summarised.
    sent: int = 0
    _summary_turn: UserTurn | None = None
    _opening_notes: tuple[UserTurn, ...] = ()
    # The last call that set the plan, among the turns that the summary stands for.
    _plan: tuple[Turn, ...] = ()
    # The provider's own count of the last request, and our size of it at the time.
    _measured: tuple[int, int] = (0, 0)

    def add(self, seq: int, *turns: Turn) -> Unit:
        if self.units and self.units[-1].seq == seq:  # summaries and forks know a unit by `seq`
            earlier = self.units.pop()
            self.size -= earlier.size
            turns = earlier.turns + turns
        results = next((each for each in turns if isinstance(each, ResultsTurn)), None)
        unit = Unit(seq, turns, 0, results)
        self.units.append(unit)
        self.size += unit.lay_out()
        if any(isinstance(each, AssistantTurn) for each in turns):
            self.unseen = unit if unit.results else None
        return unit

    def measure(self, input_tokens: int) -> None:
        self._measured = (input_tokens, self.size)

    def compact(self, summary: str, through: int, keep: Unit | None) -> None:
        self.summary, self.summarised = summary, through
        self.keep_from([t for unit in self.units if unit.seq <= through for t in unit.turns])
        self.units = [unit for unit in self.units if unit.seq > through or unit is keep]
        if self.unseen not in self.units:
            self.unseen = None
        self._measured = (0, 0)
        # The request begins anew, so the notes are shown afresh, in place of all their changes.
        self.notes, self.sent, self._opening_notes = SeenNotes(), 0, ()
        for unit in self.units:
            unit.notes_before, unit.notes_in_result, unit.notes_after = (), "", ()
            unit.lay_out()
        self.keep_skills(self.skills.room)

    def place_for_notes(self) -> int | None:
        """After all that was sent, but before a new message, which is what the model answers.

        Amid calls they end a result, as some providers drop a model's reasoning at a user's turn.
        """
        if not self.sent:
            return 0
        unsent = list(takewhile(lambda unit: unit.seq > self.sent, reversed(self.units)))
        messages = [unit.seq for unit in unsent if isinstance(unit.turns[0], UserTurn)]
        return min(messages or [unit.seq for unit in unsent if unit.results], default=None)

    def show_notes(self, text: str, at: int | None) -> None:
        turn = UserTurn(text)
        if at == 0 or not self.units:
            self._opening_notes += (turn,)
            self.size += size_of(turn)
            return
        unit = next((each for each in reversed(self.units) if each.seq == at), self.units[-1])
        if unit.seq != at:
            unit.notes_after += (turn,)
        elif unit.results:
            unit.notes_in_result += f"\n\n{text}"
        else:
            unit.notes_before += (turn,)
        self.size += unit.lay_out()

    def keep_from(self, turns: Sequence[Turn]) -> None:
        """Loaded skills and the plan follow a summary word for word."""
        self.skills.take_from(turns)
        self._plan = _last_plan_call(turns) or self._plan

    def kept_turns(self) -> tuple[Turn, ...]:
        """From which `keep_from` gets them back."""
        return (*self.skills.as_turns(), *self._plan)

    def keep_skills(self, room: int | None) -> None:
        self.skills.room = room
        if self.summary:
            text = f"Summary of the earlier conversation:\n\n{self.summary}{self.skills.text(room)}"
            if plan := plan_after(self._plan):
                text += f"\n\n{as_result(plan)}"
            self._summary_turn = UserTurn(text)
            opening = sum(map(size_of, (self._summary_turn, *self._opening_notes)))
            self.size = opening + sum(unit.size for unit in self.units)

    def replace_results(self, unit: Unit, results: ResultsTurn) -> None:
        unit.results, shown = results, _ending_with(results, unit.note)
        unit.turns = tuple(shown if isinstance(t, ResultsTurn) else t for t in unit.turns)
        self.size += unit.lay_out()

    def drop_results(self, call_ids: Collection[str]) -> None:
        for unit in self.units:
            if unit.results:
                unit.results = drop_results(unit.results, call_ids)
                unit.turns = tuple(
                    drop_results(each, call_ids) if isinstance(each, ResultsTurn) else each
                    for each in unit.turns
                )
                self.size += unit.lay_out()

    def drop_reasoning(self) -> None:
        """Units keep their identity, by which a run knows its message."""
        for unit in self.units:
            unit.turns = tuple(
                each.without_reasoning() if isinstance(each, AssistantTurn) else each
                for each in unit.turns
            )
            self.size += unit.lay_out()

    def turns(self) -> list[Turn]:
        opening: list[Turn] = [self._summary_turn] if self._summary_turn else []
        return [*opening, *self._opening_notes, *(t for unit in self.units for t in unit.shown)]

    def tokens(self, overhead: int) -> int:
        """An estimate for a request that adds `overhead` characters of prompt and tools."""
        measured_tokens, measured_size = self._measured
        return max(
            (self.size + overhead) // CHARACTERS_PER_TOKEN,
            measured_tokens + (self.size - measured_size) // CHARACTERS_PER_TOKEN,
        )

"""What a model is shown of a thread. It is a valid conversation at every moment."""

from dataclasses import dataclass, field

from prompt_objects.core.conversation import AssistantTurn, Call, Turn, UserTurn

CHARACTERS_PER_TOKEN = 4
_IMAGE_CHARACTERS = 1500 * CHARACTERS_PER_TOKEN
_TURN_CHARACTERS = 16


def size_of(turn: Turn) -> int:
    """In characters."""
    if isinstance(turn, UserTurn):
        size = len(turn.text) + _IMAGE_CHARACTERS * len(turn.images)
    elif isinstance(turn, AssistantTurn):
        size = sum(
            len(part.name) + len(part.arguments) if isinstance(part, Call) else len(part.text)
            for part in turn.parts
        )
    else:
        size = sum(len(each.text) + _IMAGE_CHARACTERS * len(each.images) for each in turn.results)
    return size + _TURN_CHARACTERS


@dataclass(eq=False)
class Unit:
    """The turns that the event `seq` added, such as calls with their results. They go together."""

    seq: int
    turns: tuple[Turn, ...]
    size: int


@dataclass
class ModelHistory:
    units: list[Unit] = field(default_factory=list)
    summary: str = ""
    size: int = 0
    _summary_turn: UserTurn | None = None
    # The provider's own count of the last request, and our size of it at the time.
    _measured: tuple[int, int] = (0, 0)

    def add(self, seq: int, *turns: Turn) -> Unit:
        if self.units and self.units[-1].seq == seq:  # summaries and forks know a unit by `seq`
            earlier = self.units.pop()
            self.size -= earlier.size
            turns = earlier.turns + turns
        unit = Unit(seq, turns, sum(map(size_of, turns)))
        self.units.append(unit)
        self.size += unit.size
        return unit

    def measure(self, input_tokens: int) -> None:
        self._measured = (input_tokens, self.size)

    def compact(self, summary: str, through: int, keep: Unit | None) -> None:
        self.summary = summary
        self._summary_turn = UserTurn(f"Summary of the earlier conversation:\n\n{summary}")
        self.units = [unit for unit in self.units if unit.seq > through or unit is keep]
        self.size = size_of(self._summary_turn) + sum(unit.size for unit in self.units)
        self._measured = (0, 0)

    def drop_reasoning(self) -> None:
        """Units keep their identity, by which a run knows its message."""
        for unit in self.units:
            unit.turns = tuple(
                each.without_reasoning() if isinstance(each, AssistantTurn) else each
                for each in unit.turns
            )

    def turns(self) -> list[Turn]:
        opening: list[Turn] = [self._summary_turn] if self._summary_turn else []
        return opening + [turn for unit in self.units for turn in unit.turns]

    def tokens(self, overhead: int) -> int:
        """An estimate for a request that adds `overhead` characters of prompt and tools."""
        measured_tokens, measured_size = self._measured
        return max(
            (self.size + overhead) // CHARACTERS_PER_TOKEN,
            measured_tokens + (self.size - measured_size) // CHARACTERS_PER_TOKEN,
        )

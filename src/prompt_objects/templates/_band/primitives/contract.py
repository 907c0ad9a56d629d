"""What the conductor lays down for everyone: key, scale, tempo, metre and form."""

from itertools import pairwise
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from prompt_objects import PromptObjectsError

from .style import Style

MOST_BARS = 32
_STEEPEST = 0.3
_LETTERS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
_SCALES = {
    "major": (0, 2, 4, 5, 7, 9, 11),
    "minor": (0, 2, 3, 5, 7, 8, 10),
    "dorian": (0, 2, 3, 5, 7, 9, 10),
    "phrygian": (0, 1, 3, 5, 7, 8, 10),
    "lydian": (0, 2, 4, 6, 7, 9, 11),
    "mixolydian": (0, 2, 4, 5, 7, 9, 10),
    "harmonic_minor": (0, 2, 3, 5, 7, 8, 11),
}

Key = Annotated[
    str,
    Field(pattern=r"^[A-G][#b]?$"),
    BeforeValidator(lambda key: str(key).strip().capitalize().replace("♯", "#").replace("♭", "b")),
]
Scale = Annotated[
    Literal["major", "minor", "dorian", "phrygian", "lydian", "mixolydian", "harmonic_minor"],
    BeforeValidator(lambda scale: "_".join(str(scale).lower().split())),
]


class Section(BaseModel, frozen=True, extra="forbid"):
    name: str = Field(max_length=40)
    chords: list[Annotated[int, Field(ge=1, le=7)]] = Field(
        min_length=1, max_length=MOST_BARS, description="The root's scale degree, for each bar"
    )
    energy: float = Field(0.7, ge=0, le=1)
    resting: list[str] = Field([], max_length=8, description="Voices that sit this section out")


class Contract(BaseModel, frozen=True, extra="forbid"):
    title: str = Field(max_length=80)
    brief: str = Field(max_length=1000)
    key: Key
    scale: Scale
    tempo: int = Field(ge=30, le=300)
    beats_per_bar: int = Field(ge=2, le=7)
    form: list[Section] = Field(min_length=1, max_length=8)

    @property
    def tonic(self) -> int:
        return _LETTERS[self.key[0]] + self.key[1:].count("#") - self.key[1:].count("b")

    def semitones(self, steps: int) -> int:
        octaves, step = divmod(steps, 7)
        return 12 * octaves + _SCALES[self.scale][step]

    def check(self, style: Style) -> None:
        check_tempo(self.tempo, style)
        if (bars := sum(len(section.chords) for section in self.form)) > MOST_BARS:
            raise PromptObjectsError(f"The form has {bars} bars. Give it {MOST_BARS} or fewer.")
        for one, other in pairwise([*self.form, self.form[0]]) if style.smooth else ():
            if round(abs(one.energy - other.energy), 6) > _STEEPEST:
                raise PromptObjectsError(
                    f"From {one.name!r} to {other.name!r} the energy jumps by more than "
                    f"{_STEEPEST}. Bring them closer, or put a section between them."
                )


def check_tempo(tempo: int, style: Style) -> None:
    low, high = style.tempo
    if not low <= tempo <= high:
        raise PromptObjectsError(f"This band plays at a tempo from {low} to {high}.")

"""One musician's part, and the rules that it must keep before it is heard."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from prompt_objects import PromptObjectsError

from .notation import CYCLES, Degree, Group, Hit, hits, parse
from .sounds import Patch
from .style import Style, checked

_WIDEST_LEAP, _LARGEST_CHORD = 4, 5
_SHORTEST = 1 / 16

Bars = Annotated[list[Annotated[str, Field(max_length=400)]], Field(min_length=1, max_length=8)]
Share = Annotated[float, Field(ge=0.1, le=1)]
Follow = Literal["chord", "key"]


class Transform(BaseModel, frozen=True, extra="forbid"):
    op: Literal["reverse", "rotate", "double", "thin", "transpose", "invert"]
    by: int = Field(1, ge=-14, le=14, description="Beats for rotate, scale steps for transpose")
    every: int = Field(1, ge=1, le=4, description="Only in every nth bar")

    def applied(self, bar: list[Hit], beats: int) -> list[Hit]:
        match self.op:
            case "reverse":
                bar = [replace(hit, at=beats - hit.at - hit.length) for hit in bar]
            case "rotate":
                bar = [replace(hit, at=round(hit.at + self.by, 6) % beats) for hit in bar]
            case "double":
                bar = [
                    replace(hit, at=(start + hit.at) / 2, length=hit.length / 2)
                    for start in (0, beats)
                    for hit in bar
                ]
            case "thin":
                bar = bar[::2]
            case _:
                bar = [replace(hit, sounds=tuple(map(self._moved, hit.sounds))) for hit in bar]
        return sorted(bar, key=lambda hit: hit.at)

    def _moved(self, sound: Degree | str) -> Degree | str:
        if isinstance(sound, str):
            return sound
        if self.op == "invert":
            return Degree(-sound.steps, -sound.semitones)
        return replace(sound, steps=sound.steps + self.by)


class Part(BaseModel, frozen=True, extra="forbid"):
    bars: Bars
    beats: int = Field(ge=2, le=7)
    """The metre that it was written in."""
    instrument: str | None = None
    follow: Follow = "chord"
    volume: Share = 0.7
    idea: str = Field("", max_length=300)
    gate: Share | None = None
    params: dict[str, float] = {}
    transforms: list[Transform] = Field([], max_length=4)

    def bar(self, index: int, cycle: int) -> list[Hit]:
        return hits(parse(self.bars[index]), self.beats, cycle)

    def transformed(self, bar: list[Hit], number: int) -> list[Hit]:
        for each in self.transforms:
            if (number + 1) % each.every == 0:
                bar = each.applied(bar, self.beats)
        return bar

    def line(self) -> list[int]:
        """Its degrees in order, as scale steps."""
        bars = (self.bar(index, 0) for index in range(len(self.bars)))
        sounds = (sound for bar in bars for hit in bar for sound in hit.sounds)
        return [sound.steps for sound in sounds if isinstance(sound, Degree)]


@dataclass(frozen=True)
class Playable:
    """A part that has passed, with the sounds that it passed with."""

    part: Part
    patches: Mapping[str, Patch]


def playable(part: Part, style: Style, patches: Mapping[str, Patch]) -> Playable:
    if not style.expressive and (part.gate or part.params or part.transforms):
        raise PromptObjectsError("This band has no gate, params or transforms.")
    names: set[str | None] = set()
    for index, text in enumerate(part.bars):
        try:
            _check_steps(parse(text), part.beats, style)
            for bar in dict.fromkeys(tuple(part.bar(index, cycle)) for cycle in range(CYCLES)):
                names |= {s if isinstance(s, str) else None for hit in bar for s in hit.sounds}
                for number in range(CYCLES if part.transforms else 1):
                    _check_hits(part.transformed([*bar], number), part.beats, style)
        except PromptObjectsError as error:
            raise PromptObjectsError(f"Bar {index + 1}: {error}") from None
    if not names:
        raise PromptObjectsError("It has only rests. Play at least one note.")
    used = dict(_patch(name, part, patches) for name in sorted(names, key=str))
    line = part.line() if style.smooth else []
    for one, other in pairwise(line + line[:1]):
        check_leap(one, other, "In the part, or where it loops round,")
    return Playable(part, used)


def check_leap(one: int, other: int, where: str) -> None:
    if abs(one - other) > _WIDEST_LEAP:
        raise PromptObjectsError(
            f"{where} {_written(one)} leaps to {_written(other)}. Keep within {_WIDEST_LEAP} "
            "scale steps of the note before."
        )


def _written(steps: int) -> str:
    return f"{'v' * -(steps // 7)}{steps % 7 + 1}" if steps < 0 else str(steps + 1)


def _patch(drum: str | None, part: Part, patches: Mapping[str, Patch]) -> tuple[str, Patch]:
    name = drum or part.instrument or ""
    fitting = [key for key, patch in patches.items() if patch.is_drum == bool(drum)]
    if name not in fitting:
        raise PromptObjectsError(
            f"There is no drum {name[:40]!r}. Write pitches as scale degrees, such as 1 3 5. "
            f"The drums are {', '.join(fitting)}."
            if drum
            else f"Degrees need an `instrument`, one of {', '.join(fitting)}."
        )
    patch = patches[name]
    return name, checked(Patch, dict(patch) | {"params": patch.params | part.params})


def _check_steps(bar: Group, beats: int, style: Style) -> None:
    if not style.expressive and any(isinstance(step, Group) for step in bar.steps):
        raise PromptObjectsError("This band uses no brackets. Write out every step.")
    count = len(bar.steps)
    if beats % count and (count % beats or count // beats not in (2, 3, 4, 6, 8)):
        raise PromptObjectsError(
            f"Its {count} steps do not fit {beats} beats. Write {beats}, {beats * 2}, "
            f"{beats * 3} or {beats * 4}, counting each `.` and `_`."
        )


def _check_hits(bar: list[Hit], beats: int, style: Style) -> None:
    if len(bar) > (most := style.notes_per_beat * beats):
        raise PromptObjectsError(f"It has {len(bar)} notes. This band plays {most} at most.")
    for hit in bar:
        degrees = [sound for sound in hit.sounds if isinstance(sound, Degree)]
        if len(degrees) > 1 and not style.expressive:
            raise PromptObjectsError("This band writes one degree at a time, with no `+`.")
        if len(hit.sounds) > _LARGEST_CHORD:
            raise PromptObjectsError(f"Join at most {_LARGEST_CHORD} sounds with `+`.")
        if style.smooth and any(degree.semitones for degree in degrees):
            raise PromptObjectsError("This band stays in the scale: leave out `#` and `b`.")
        if hit.length < _SHORTEST - 1e-9:
            raise PromptObjectsError("A note is under a sixteenth of a beat. Divide it less.")

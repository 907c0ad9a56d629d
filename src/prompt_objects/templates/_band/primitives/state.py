"""The band as `env_data` has it. Any object can write there, so every value is checked as read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import JsonValue

from prompt_objects import Context, PromptObjectsError

from .contract import Contract
from .part import Part, Playable, playable
from .sounds import SAMPLES, Patch
from .style import Style, checked

CONTRACT, PART, PATCH = "band:contract", "band:part:", "band:patch:"
# The artifact sets these.
PLAYING, TEMPO, MUTE = "ui:playing", "ui:tempo", "ui:mute:"
# The service writes these.
STAGE, SCORE, TRACK, TURN = "stage", "score", "score:", "turn:"
MOST_VOICES, MOST_PATCHES = 8, 32

Values = dict[str, JsonValue]
T = TypeVar("T")


@dataclass
class Band:
    style: Style
    contract: Contract | None = None
    patches: dict[str, Patch] = field(default_factory=dict)
    parts: dict[str, Playable] = field(default_factory=dict)
    playing: bool = False
    tempo: int = 0
    muted: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)

    @property
    def sounds(self) -> dict[str, Patch]:
        samples = {name: Patch(sample=name) for name in SAMPLES if self.style.expressive}
        return samples | self.style.instruments | self.patches


async def stored(ctx: Context) -> Values:
    entries = [*await ctx.env_data.list("band:"), *await ctx.env_data.list("ui:")]
    return {entry.key: entry.value for entry in entries}


def under(prefix: str, values: Values) -> Values:
    return {key[len(prefix) :]: value for key, value in values.items() if key.startswith(prefix)}


def read_band(values: Values, style: Style, before: Band | None = None) -> Band:
    """In place of a bad value it keeps the one from `before`, and notes the problem."""
    band, before = Band(style), before or Band(style)

    def good(key: str, read: Callable[[JsonValue], T], otherwise: T | None) -> T | None:
        try:
            return read(values[key]) if key in values else None
        except PromptObjectsError as error:
            band.problems.append(f"{key} is ignored. {error}")
            return otherwise

    def read_contract(value: JsonValue) -> Contract:
        (contract := checked(Contract, value)).check(style)
        return contract

    def read_part(value: JsonValue) -> Playable:
        return playable(checked(Part, value), style, band.sounds)

    band.contract = good(CONTRACT, read_contract, before.contract)
    for name in [*under(PATCH, values)][: MOST_PATCHES if style.expressive else 0]:
        if patch := good(PATCH + name, lambda v: checked(Patch, v), before.patches.get(name)):
            band.patches[name] = patch
    for voice in [*under(PART, values)][:MOST_VOICES]:
        if part := good(PART + voice, read_part, before.parts.get(voice)):
            band.parts[voice] = part
    if band.contract:
        band.playing = values.get(PLAYING) is True
        tempo, (low, high) = values.get(TEMPO), style.tempo
        wanted = tempo if isinstance(tempo, int | float) else band.contract.tempo
        band.tempo = round(min(max(wanted, low), high))
    band.muted = {voice for voice, value in under(MUTE, values).items() if value is True}
    return band

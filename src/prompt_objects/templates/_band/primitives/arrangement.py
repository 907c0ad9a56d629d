"""Laying the parts over the form: from degrees to pitches, times and levels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from .contract import MOST_BARS, Contract, Section
from .notation import Degree
from .part import Playable
from .sounds import Patch
from .state import Band

CONNECTING_LAYER = "connecting layer"
_LAYER_LEVEL, _DEFAULT_GATE = 0.25, 0.85
# The band is never louder than this many voices at full volume.
_FULL_VOICES = 2


@dataclass(frozen=True)
class Note:
    at: float
    length: float
    """How long it is held before its release, in beats."""
    pitch: int | None
    level: float
    name: str
    patch: Patch


@dataclass(frozen=True)
class Bar:
    section: Section
    number: int
    """Within its section."""

    @property
    def chord(self) -> int:
        return self.section.chords[self.number]


@dataclass(frozen=True)
class Score:
    bars: list[Bar]
    tracks: dict[str, list[list[Note]]]
    """For each voice, the notes of each bar."""


def arrange(band: Band, contract: Contract) -> Score:
    bars = [Bar(each, number) for each in contract.form for number in range(len(each.chords))]
    if band.style.expressive:  # long enough for alternatives to come round
        bars *= math.ceil(MOST_BARS / len(bars))
    # Muted voices count too, so that muting one does not turn up the others.
    volumes = sum(each.part.volume for each in band.parts.values())
    level = band.style.loudness * _FULL_VOICES / max(volumes, _FULL_VOICES)
    tracks = {
        voice: list(_track(voice, part, bars, contract, level))
        for voice, part in band.parts.items()
    }
    if layer := band.style.connecting_layer:
        held, level = contract.beats_per_bar, _LAYER_LEVEL * layer.gain
        tracks[CONNECTING_LAYER] = [
            [
                Note(0, held, pitch, level, "", layer)
                for pitch in _pitches(Degree(0), bar.chord, layer, contract)
            ]
            for bar in bars
        ]
    return Score(bars, tracks)


def _track(
    voice: str, playable: Playable, bars: list[Bar], contract: Contract, level: float
) -> Iterator[list[Note]]:
    part, beats = playable.part, contract.beats_per_bar
    times_played = [0] * len(part.bars)
    for position, bar in enumerate(bars):
        if voice in bar.section.resting:
            yield []
            continue
        index = bar.number % len(part.bars)
        written = part.transformed(part.bar(index, times_played[index]), position)
        times_played[index] += 1
        chord = bar.chord if part.follow == "chord" else 1
        loudness = level * part.volume * (0.5 + bar.section.energy / 2)
        notes = []
        # A part in another metre is cut or padded to the bar, and so stays in step.
        for hit in (each for each in written if each.at < beats - 1e-6):
            sounds: list[tuple[str, int | None]] = []
            for sound in hit.sounds:
                if isinstance(sound, str):
                    sounds.append((sound, None))
                elif name := part.instrument:
                    pitches = _pitches(sound, chord, playable.patches[name], contract)
                    sounds += [(name, pitch) for pitch in pitches]
            for name, pitch in sounds:
                patch = playable.patches[name]
                # A drum with no gate is struck and left to ring.
                gate = part.gate or (0 if patch.is_drum else _DEFAULT_GATE)
                length = min(hit.length, beats - hit.at) * gate
                strength = loudness * hit.strength * patch.gain / math.sqrt(len(sounds))
                notes.append(Note(max(hit.at, 0), length, pitch, strength, name, patch))
        yield notes


def _pitches(degree: Degree, chord: int, patch: Patch, contract: Contract) -> Iterator[int]:
    low, high = patch.range
    home = low + (high - low - 12) // 3
    tonic = home + (contract.tonic - home) % 12
    # The nearer root, so that a chord change moves a line by three steps at most.
    root = (chord + 2) % 7 - 3
    for above in patch.stack:
        pitch = tonic + contract.semitones(root + degree.steps + above) + degree.semitones
        while not low <= pitch <= high:
            pitch += 12 if pitch < low else -12
        yield pitch

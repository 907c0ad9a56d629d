"""All that a musician needs for a turn, in one result: a tick starts with no memory."""

import json
from collections.abc import Iterator

from prompt_objects import Context

from .sounds import SAMPLES, catalogue
from .state import STAGE, TURN, Band
from .style import Style

_NOT_SERVED = (
    "Nothing is audible: the band plays only while `prompt_objects serve` runs, and in the "
    "default workspace. Its Band artifact then shows how to connect Sonic Pi, and has a preview."
)
_NOTATION = """\
A part is 1, 2, 4 or 8 bars, each a string of steps that share the bar equally.
1 to 15: a scale degree, so 8 is the octave. v5 is an octave lower, ^5 higher.
With follow=chord, 1 is the root of the bar's chord, so 1 3 5 always fit. With key, it is the tonic.
`.` rests. `_` holds the note before, within its bar. 5! is accented and 5? soft.
A drum is written by its name; kick+hat strikes both."""
_EXPRESSIVE = """\
1+3+5 is a chord. [1 2 3] divides one step. <3 5 6> plays the next choice each time round."""


async def briefing(ctx: Context, band: Band) -> str:
    stage = await ctx.env_data.get(STAGE)
    lines = [f"Sound: {stage.get('text') if isinstance(stage, dict) else _NOT_SERVED}"]
    if isinstance(stage, dict) and stage.get("listener"):
        lines.append(str(stage["listener"]))
    if turns := await ctx.env_data.list(TURN):
        lines.append(f"Latest turn: {max(turns, key=lambda t: t.updated_at).key[len(TURN) :]}")
    return "\n".join([*lines, *band.problems, *_music(band, ctx.source), *_rules(band)])


def _music(band: Band, caller: str) -> Iterator[str]:
    if not band.contract:
        yield "\nThere is no contract yet."
        return
    yield f"\nContract: {band.contract.model_dump_json()}"
    if band.tempo != band.contract.tempo:
        yield f"The listener has moved the tempo to {band.tempo}."
    yield "\nParts:" if band.parts else "\nNobody has a part yet."
    for voice, each in band.parts.items():
        marks = " (you)" * (voice == caller) + " (muted)" * (voice in band.muted)
        fields = each.part.model_dump(exclude_defaults=True, exclude={"beats"})
        stale = " It is in the old metre." * (each.part.beats != band.contract.beats_per_bar)
        yield f"- {voice}{marks}: {json.dumps(fields, ensure_ascii=False)}{stale}"


def _rules(band: Band) -> Iterator[str]:
    style = band.style
    for title, is_drum in (("Instruments", False), ("Drums", True)):
        yield f"\n{title}:"
        for name, patch in (style.instruments | band.patches).items():
            if patch.is_drum == is_drum:
                yield f"- {name}: {patch.about or patch.synth or patch.sample}"
    if style.expressive:
        yield f"These samples are drums too: {' '.join(SAMPLES)}\n\n{catalogue()}"
    yield f"\n{_NOTATION}"
    yield from _limits(style)


def _limits(style: Style) -> Iterator[str]:
    if style.expressive:
        yield _EXPRESSIVE
    if style.smooth:
        yield "Leap 4 steps at most, also round the loop and from the end of your last part."
    else:
        yield "#4 and b7 leave the scale by a semitone."
    low, high = style.tempo
    yield f"At most {style.notes_per_beat} notes for each beat of a bar. Tempo: {low} to {high}."

"""What the conductor and the musicians call. These only write `env_data`; the service plays it."""

from pathlib import Path
from typing import Any

from prompt_objects import Context, PromptObjectsError, primitive

from . import state
from .briefing import briefing
from .contract import Contract, Key, Scale, Section, check_tempo
from .part import Bars, Follow, Part, Share, Transform, check_leap, playable
from .sounds import Name, Patch, Pitch
from .state import Band, read_band, stored
from .style import checked, current_style

_SHOWN = "band_shown"
changes_the_band = primitive(guarded=False, resource="band")


async def _band(ctx: Context) -> Band:
    return read_band(await stored(ctx), current_style())


@primitive(repeatable=True)
async def listen(ctx: Context) -> str:
    """Get the contract, everyone's part, the instruments, the notation, and what is audible."""
    return await briefing(ctx, await _band(ctx))


@changes_the_band
async def set_contract(
    ctx: Context,
    title: str,
    brief: str,
    key: Key,
    scale: Scale,
    tempo: int,
    form: list[Section],
    beats_per_bar: int = 4,
) -> str:
    """Set what the whole band follows, from the next bar. `brief` tells the musicians the style
    and mood. The form loops. Parts move to the new key and chords by themselves.
    """
    words = {"title": title, "brief": brief, "key": key, "scale": scale, "form": form}
    contract = checked(Contract, words | {"tempo": tempo, "beats_per_bar": beats_per_bar})
    band = await _band(ctx)
    contract.check(band.style)
    await ctx.env_data.put(state.CONTRACT, contract.model_dump(), "What the whole band follows")
    if not band.contract or tempo != band.contract.tempo:
        await ctx.env_data.delete(state.TEMPO)
    if not await ctx.env_data.get(_SHOWN):
        await show_band(ctx)
    # Only the first starts the band, so that a timer's tick cannot undo a person's Stop.
    if not band.contract:
        await ctx.env_data.put(state.PLAYING, True)
    elif not band.playing:
        return "Set. The band is stopped: if the listener asked for music, start it with control."
    return "Set."


@changes_the_band
async def play_part(
    ctx: Context,
    bars: Bars,
    instrument: str | None = None,
    follow: Follow = "chord",
    volume: Share = 0.7,
    idea: str = "",
) -> str:
    """Replace your part from the next bar. It loops. Each of `bars` is one bar, such as
    "1 . 3 _ 5 3 1 ." or "kick hat snare hat". `idea` tells the band what you are doing.
    """
    return await _play(
        ctx, bars=bars, instrument=instrument, follow=follow, volume=volume, idea=idea
    )


@changes_the_band
async def play_pattern(
    ctx: Context,
    bars: Bars,
    instrument: str | None = None,
    follow: Follow = "chord",
    volume: Share = 0.7,
    gate: Share | None = None,
    params: dict[str, float] | None = None,
    transforms: list[Transform] | None = None,
    idea: str = "",
) -> str:
    """Replace your part from the next bar. It loops. Each of `bars` is one bar, such as
    "1+3+5 _ [5 6] <8 7>". `gate` is the share of its length for which a note or sample is held.
    `params` go to the synth or samples. `idea` tells the band what you are doing.
    """
    plain = {"bars": bars, "instrument": instrument, "follow": follow, "volume": volume}
    return await _play(
        ctx, **plain, gate=gate, params=params or {}, transforms=transforms or [], idea=idea
    )


async def _play(ctx: Context, **fields: Any) -> str:
    band, voice = await _band(ctx), ctx.source
    if not band.contract:
        raise PromptObjectsError("There is no contract yet. The conductor sets one first.")
    if voice not in band.parts and len(band.parts) >= state.MOST_VOICES:
        raise PromptObjectsError(f"{state.MOST_VOICES} voices are playing. One must leave first.")
    last = band.parts.get(voice)
    try:
        part = checked(Part, fields | {"beats": band.contract.beats_per_bar})
        playable(part, band.style, band.sounds)
        if band.style.smooth and last and (old := last.part.line()) and (new := part.line()):
            check_leap(old[-1], new[0], "From the end of your last part,")
    except PromptObjectsError as error:
        outcome = "Your last part stays" if last else "You have no part yet"
        raise PromptObjectsError(f"{error} {outcome}; mend this one and send it again.") from None
    await ctx.env_data.put(state.PART + voice, part.model_dump(exclude_defaults=True))
    return "It comes in at the next bar." if band.playing else "Kept for when the band plays."


@changes_the_band
async def define_patch(
    ctx: Context,
    name: Name,
    synth: str | None = None,
    sample: str | None = None,
    params: dict[str, float] | None = None,
    lowest: Pitch = 48,
    highest: Pitch = 84,
    about: str = "",
) -> str:
    """Make or change a sound for the whole band, from a synth or a sample. A synth's patch is an
    instrument, with a range of MIDI notes; a sample's is a drum, written in bars by its name.
    """
    band = await _band(ctx)
    if not band.style.expressive:
        raise PromptObjectsError("This band plays only the instruments in band.yml.")
    if name not in band.patches and len(band.patches) >= state.MOST_PATCHES:
        raise PromptObjectsError(f"There are {state.MOST_PATCHES} patches. Redefine one of them.")
    sound = {"synth": synth, "sample": sample, "params": params or {}}
    patch = checked(Patch, sound | {"range": (lowest, highest), "about": about})
    for voice, each in band.parts.items():
        try:
            playable(each.part, band.style, band.sounds | {name: patch})
        except PromptObjectsError as error:
            raise PromptObjectsError(
                f"That would break the part of {voice}, so choose another name. {error}"
            ) from None
    await ctx.env_data.put(state.PATCH + name, patch.model_dump(mode="json", exclude_defaults=True))
    return f"{name} is ready."


@changes_the_band
async def control(
    ctx: Context,
    playing: bool | None = None,
    tempo: int | None = None,
    mute: list[str] | None = None,
    unmute: list[str] | None = None,
    dismiss: list[str] | None = None,
) -> str:
    """Start or stop the band, change its tempo, mute voices, or `dismiss` them with their parts."""
    band = await _band(ctx)
    if not band.contract:
        raise PromptObjectsError("Nothing is playing. Call set_contract first.")
    if tempo is not None:
        check_tempo(tempo, band.style)
    if unknown := {*(mute or ()), *(unmute or ()), *(dismiss or ())} - set(band.parts):
        raise PromptObjectsError(
            f"{min(unknown)[:64]!r} has no part. These have: {', '.join(band.parts) or 'none'}."
        )
    for key, value in ((state.PLAYING, playing), (state.TEMPO, tempo)):
        if value is not None:
            await ctx.env_data.put(key, value)
    for voice in mute or ():
        await ctx.env_data.put(state.MUTE + voice, True)
    for voice in (*(unmute or ()), *(dismiss or ())):
        await ctx.env_data.delete(state.MUTE + voice)
    for voice in dismiss or ():
        await ctx.env_data.delete(state.PART + voice)
    return "Done."


@changes_the_band
async def show_band(ctx: Context) -> str:
    """Show the band's artifact again: the parts, with mute, tempo, stop and a preview."""
    files = (Path(__file__).with_name(name) for name in ("preview.js", "desk.jsx"))
    page = "\n".join(file.read_text(encoding="utf-8") for file in files)
    await ctx.render_artifact("Band", page, data_keys=[state.STAGE, f"{state.SCORE}*", "ui:*"])
    await ctx.env_data.put(_SHOWN, True)
    return "It is among the artifacts, as Band."

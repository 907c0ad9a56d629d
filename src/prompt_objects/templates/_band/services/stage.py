"""The service that plays what is in `env_data`, shows it to the artifact, and hands out turns."""

import asyncio
import time
from typing import Any

from prompt_objects import Context, PromptObjectsError, service

from ..primitives.arrangement import Score, arrange
from ..primitives.contract import Contract
from ..primitives.state import PLAYING, SCORE, STAGE, TRACK, TURN, Band, read_band, stored
from ..primitives.style import ROOT, current_style
from .ruby import program
from .sonic_pi import SonicPi

CONDUCTOR = "conductor"
_POLL_SECONDS = 0.2
_TEXTS = {
    "stopped": "Stopped.",
    "lost": "Stopped, because Sonic Pi stopped.",
    "playing": "Playing on Sonic Pi.",
    "searching": "Sonic Pi has not answered. Get it at sonic-pi.net and open it; until then, "
    "Preview in the Band artifact plays a sketch. Version 3 connects by itself. In version 4, "
    "paste this into a buffer and press Run:",
}


@service
async def stage(ctx: Context) -> None:
    """Play the band on Sonic Pi for as long as the server runs."""
    sonic_pi = SonicPi(ROOT / ".state" / "band")
    performance = Performance(ctx, sonic_pi)
    await sonic_pi.open()
    try:
        while True:
            await performance.attend()
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        sonic_pi.close()
        if await ctx.env_data.get(PLAYING):
            await ctx.env_data.put(PLAYING, False)
        await ctx.env_data.delete(STAGE)


class Performance:
    def __init__(self, ctx: Context, sonic_pi: SonicPi) -> None:
        self._ctx, self._sonic_pi = ctx, sonic_pi
        self._band = Band(current_style())
        self._seen: object = None
        self._was_lost = False
        self._turns, self._turn_at = 0, time.monotonic()

    async def attend(self) -> None:
        ctx, sonic_pi = self._ctx, self._sonic_pi
        if sonic_pi.has_stopped:  # most likely by its own Stop button, which we respect
            self._was_lost = True
            await ctx.env_data.put(PLAYING, False)
        try:
            style, problems = current_style(), []
        except PromptObjectsError as error:
            style, problems = self._band.style, [str(error)]
        values = await stored(ctx)
        if (values, style) != self._seen:
            self._seen = values, style
            self._band = await asyncio.to_thread(read_band, values, style, self._band)
            await self._rearrange(self._band)
        if self._band.playing:
            self._was_lost = False
            sonic_pi.keep_playing()
            await self._hand_out_turn()
            state = "playing" if sonic_pi.anchor else "searching"
        else:
            self._turn_at = time.monotonic()
            state = "lost" if self._was_lost else "stopped"
        status: dict[str, Any] = {
            "state": state,
            "text": _TEXTS[state],
            "listener": sonic_pi.listener if state == "searching" else None,
            "anchor": sonic_pi.anchor,
            "problems": problems + self._band.problems,
        }
        await ctx.env_data.put(STAGE, status, "Whether the band is audible")

    async def _rearrange(self, band: Band) -> None:
        sonic_pi, data = self._sonic_pi, self._ctx.env_data
        shown = {}
        if not band.playing:
            sonic_pi.stop()
        if contract := band.contract:
            score = await asyncio.to_thread(arrange, band, contract)
            shown = _for_the_artifact(band, contract, score)
            if band.playing:
                link = sonic_pi.take, sonic_pi.pulse, sonic_pi.port
                sonic_pi.load(await asyncio.to_thread(program, band, contract, score, *link))
        for key, value in shown.items():
            await data.put(key, value)
        for entry in [*await data.list(TRACK), await data.entry(SCORE)]:
            if entry and entry.key not in shown:
                await data.delete(entry.key)

    async def _hand_out_turn(self) -> None:
        """Timers watch these keys, so one object changes at a time, and silence costs nothing."""
        band = self._band
        if time.monotonic() < self._turn_at + band.style.turn_seconds:
            return
        voices = [each for each in band.style.voices or band.parts if each not in band.muted]
        order = [*voices, *voices, CONDUCTOR]
        await self._ctx.env_data.put(TURN + order[self._turns % len(order)], time.time())
        self._turns, self._turn_at = self._turns + 1, time.monotonic()


def _for_the_artifact(band: Band, contract: Contract, score: Score) -> dict[str, Any]:
    shown: dict[str, Any] = {
        SCORE: contract.model_dump(exclude={"form"})
        | {
            "tempo": band.tempo,
            "tempo_range": band.style.tempo,
            "bars": [{"section": bar.section.name, "chord": bar.chord} for bar in score.bars],
            "voices": list(score.tracks),
        }
    }
    for voice, track in score.tracks.items():
        part = band.parts[voice].part if voice in band.parts else None
        # Bars repeat, so each is stored once.
        phrases: dict[tuple[object, ...], int] = {}
        notes = (
            tuple(
                (round(n.at, 3), round(n.length, 3), n.pitch or n.name, round(n.level, 3))
                for n in bar
            )
            for bar in track
        )
        shown[TRACK + voice] = {
            "part": part and part.model_dump(include={"bars", "instrument", "idea"}),
            "synth": next((n.patch.synth for bar in track for n in bar if n.pitch), None),
            "bars": [phrases.setdefault(bar, len(phrases)) for bar in notes],
            "phrases": list(phrases),
        }
    return shown

"""The bands from outside: what their calls accept, and the code that Sonic Pi is given."""

import asyncio
import re
import time
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from pythonosc.osc_message import OscMessage
from support.band import PIECES, contract, create, opening, play, steps
from support.project import InspectedEnvironment
from support.waiting import Clock, until

pytestmark = pytest.mark.usefixtures("sockets")
ONE_BAR = [{"name": "only", "chords": [1]}]


class Band:
    def __init__(self, env, root):
        self.env, self.root = env, root

    async def tell(self, po_name, *calls):
        return (await self.env.send(po_name, steps(*calls))).response

    def value(self, key):
        entry = self.env.journal.read.data_entry("default", key)
        return entry and entry.value

    @property
    def code(self):
        file = self.root / ".state" / "band" / "score.rb"
        return file.read_text() if file.exists() else ""

    @property
    def is_sounding(self):
        return any((self.root / ".state" / "band").glob("pulse-*"))

    async def bars(self, voice):
        """For each bar, the (beat, length, pitch) of its notes."""
        track = await until(lambda: self.value(f"score:{voice}"))
        return [[tuple(note[:3]) for note in track["phrases"][each]] for each in track["bars"]]


@asynccontextmanager
async def served(template, clock=time.time, **settings):
    root = create(template).root
    for key, value in settings.items():
        style = root / "band.yml"
        style.write_text(re.sub(rf"(?m)^{key}:.*", f"{key}: {value}", style.read_text()))
    async with InspectedEnvironment(root, background=True, clock=clock) as env:
        band = Band(env, root)
        await until(lambda: band.value("stage"))
        yield band


@pytest.mark.parametrize("template", PIECES)
async def test_a_band_calls_both_versions_of_sonic_pi_and_stops_with_its_server(template, sockets):
    async with served(template) as band:
        await band.env.send("conductor", opening(template))
        await until(lambda: band.value("score"))
        await until(lambda: set(PIECES[template][1]) <= set(band.value("score")["voices"]))
        run, cue = [OscMessage(await asyncio.to_thread(each.recv, 4096)) for each in sockets]
        command = f"run_file '{band.root}/.state/band/score.rb'"
        assert (run.address, run.params[1], cue.address) == ("/run-code", command, "/po/band")
        assert band.is_sounding and f"use_bpm {PIECES[template][0]}" in band.code
        advice = await band.tell("conductor", ("listen", {}))
        assert "Sonic Pi has not answered" in advice and command in advice
    assert not band.is_sounding
    async with InspectedEnvironment(band.root) as env:
        assert await env.env_data.get("ui:playing") is False
        assert "`prompt_objects serve`" in await Band(env, None).tell("conductor", ("listen", {}))


@pytest.mark.parametrize("template", PIECES)
async def test_the_examples_in_the_prompts_are_playable(template):
    root = create(template).root
    async with InspectedEnvironment(root) as env:
        band, tried = Band(env, root), 0
        await band.tell("conductor", contract())
        for file in (root / "objects").glob("*.md"):
            body = file.read_text().split("---")[2]
            quoted = body.split('"')[1::2]
            bars = [each for each in quoted if re.match(r"[\[.\d]|kick|thump", each)]
            pitched = {"chiptune": "triangle", "music": "piano", "music-pro": "acid"}
            part = {"bars": bars, "instrument": pitched.get(template, "nylon")}
            if bars:
                if template == "music":
                    await band.tell("conductor", ("create_capability", VOICE))
                voice = "voice" if template == "music" else file.stem
                assert "next bar" in await band.tell(voice, play(template, part)), file.name
                tried += 1
        assert tried == (1 if template == "music" else 4)


VOICE = {"type": "object", "name": "voice", "description": "A", "capabilities": ["play_part"]}
REFUSED = {
    "chiptune": [
        ({"bars": ["1 2 3 4 5"]}, "5 steps do not fit 4 beats"),
        ({"bars": ["1", "1, 3, 5, 8"]}, "Bar 2: '1,' is not a step"),
        ({"bars": ["C4 E4"]}, "Write pitches as scale degrees"),
        ({"bars": ["1; puts(2)"]}, "is not a step"),
        ({"bars": ["1"], "instrument": "saw, amp: 9"}, "one of pulse_thin"),
        ({"bars": ["1+3"]}, "one degree at a time"),
        ({"bars": ["[1 2] 3"]}, "no brackets"),
        ({"bars": ["_ 1"]}, "ends with its bar"),
        ({"bars": [". ."]}, "only rests"),
        ({"bars": [" "]}, "empty"),
    ],
    "music-beginner": [
        ({"bars": ["1 2 " * 8]}, "16 notes. This band plays 8 at most"),
        ({"bars": ["1 8"]}, "1 leaps to 8"),
        ({"bars": ["1 3 5 7"]}, "7 leaps to 1"),
        ({"bars": ["5 6"]}, "end of your last part, v5 leaps to 5"),
        ({"bars": ["1 #1"]}, "stays in the scale"),
    ],
    "music-pro": [
        ({"bars": ["[1 2"]}, "do not match"),
        ({"bars": ["[" * 300]}, "at most 3 deep"),
        ({"bars": ["1"], "params": {"amp": 9}}, "tb303 has no 'amp'"),
        ({"bars": ["1"], "params": {"res": 1}}, "res must be a number from 0 to 0.9"),
        ({"bars": ["1"], "params": {"wave": 0.5}}, "whole number"),
        ({"bars": ["1 " * 32], "transforms": [{"op": "double", "every": 3}]}, "64 notes"),
        ({"bars": ["1 <2 no_such_drum>"]}, "no drum 'no_such_drum'"),
    ],
}


@pytest.mark.parametrize("template", REFUSED)
async def test_a_bad_part_is_explained_and_the_last_good_one_stays(template):
    good = PIECES[template][1]["bass"]
    async with served(template) as band:
        await band.tell("conductor", contract())
        await band.tell("bass", play(template, good))
        bars, stored = await band.bars("bass"), band.value("band:part:bass")
        for change, cause in REFUSED[template]:
            answer = await band.tell("bass", play(template, good | change))
            assert cause in answer and "Your last part stays" in answer
        assert band.value("band:part:bass") == stored

        code = band.code
        await band.env.env_data.put("band:part:bass", stored | {"bars": ["1; puts(2)"]})
        await band.env.env_data.put("band:contract", "fast")
        (band.root / "band.yml").write_text("tempo: [")
        await until(lambda: len(band.value("stage")["problems"]) == 3)
        assert (await band.bars("bass"), band.code, band.is_sounding) == (bars, code, True)


async def test_parts_follow_the_key_the_chords_and_the_metre():
    form = [{"name": "a", "chords": [1, 5]}, {"name": "b", "chords": [1], "resting": ["lead"]}]
    part = {"bars": ["1 3 5 _"], "instrument": "pulse_reedy", "idea": "words of a model"}
    async with served("chiptune") as band:
        await band.tell("conductor", contract(key="c", scale="Major", form=form))
        await band.tell("lead", ("play_part", part))
        c_major, g_major, rest = await band.bars("lead")
        assert c_major == [(0, 0.85, 72), (1, 0.85, 76), (2, 1.7, 79)]
        assert ([note[2] for note in g_major], rest) == ([67, 71, 74], [])
        assert "synth :chiplead, note: 72" in band.code
        assert not re.search("words of a model|Test card|lead\\b(?<!chiplead)", band.code)

        await band.tell("conductor", contract(key="Eb", beats_per_bar=2, form=ONE_BAR))
        await until(lambda: len(band.value("score:lead")["bars"]) == 1)
        assert await band.bars("lead") == [[(0, 0.85, 75), (1, 0.85, 78)]]


async def test_pro_has_chords_subdivisions_alternation_transforms_patches_and_gates():
    patch = {"name": "wire", "synth": "pulse", "params": {"pulse_width": 0.2, "cutoff": 70}}
    part = {"bars": ["1+5 [2 3] <4 6> ."], "instrument": "wire", "gate": 0.5}
    part |= {"params": {"cutoff": 99}, "transforms": [{"op": "reverse", "every": 3}]}
    async with served("music-pro") as band:
        await band.tell("conductor", contract(key="C", scale="major", form=ONE_BAR))
        await band.tell("drums", ("play_pattern", {"bars": ["loop_amen . . ."], "gate": 0.5}))
        await band.tell("lead", ("define_patch", patch), ("play_pattern", part))
        first, second, third, *_ = await band.bars("lead")
        assert first == [(0, 0.5, 60), (0, 0.5, 67), (1, 0.25, 62), (1.5, 0.25, 64), (2, 0.5, 65)]
        assert second[-1] == (2, 0.5, 69)
        assert third == [(1, 0.5, 65), (2, 0.25, 64), (2.5, 0.25, 62), (3, 0.5, 60), (3, 0.5, 67)]
        assert "pulse_width: 0.2, cutoff: 99, attack: 0, sustain: 0.25" in band.code
        assert re.search(r"sample :loop_amen, .*sustain: 0.5,", band.code)
        as_a_drum = ("define_patch", {"name": "wire", "sample": "bd_808"})
        assert "break the part of lead" in await band.tell("bass", as_a_drum)

        await band.env.env_data.put("ui:mute:connecting layer", True)
        await band.tell("conductor", ("control", {"mute": ["lead"], "dismiss": ["drums"]}))
        await until(lambda: set(re.findall(r"(?:synth|sample) :(\w+)", band.code)) == {"dtri"})
        assert all(await band.bars("connecting layer"))


async def test_beginner_keeps_its_model_range_loudness_and_pace(model, monkeypatch):
    monkeypatch.delenv("PROMPT_OBJECTS_MODEL")
    async with served("music-beginner") as band:
        assert "from 56 to 100" in await band.tell("conductor", contract(tempo=140))
        steep = [{"name": "a", "chords": [1], "energy": 0.2}, {"name": "b", "chords": [1]}]
        assert "energy jumps" in await band.tell("conductor", contract(form=steep))
        await band.tell("conductor", contract(tempo=70))
        for voice in ("pad", "bass", "brushes", "keys"):
            part = {"bars": ["^^15!"], "instrument": "felt_keys", "volume": 1}
            await band.tell(voice, ("play_part", part))
        assert all(53 <= bar[0][2] <= 79 for bar in await band.bars("keys"))
        assert max(map(float, re.findall(r"note: \d+, amp: ([\d.]+)", band.code))) == 0.125
        await band.env.env_data.put("ui:tempo", 999)
        await until(lambda: "use_bpm 100" in band.code)
    assert {seen.model for seen in model.requests} == {"gemini-3.8-flash"}


@pytest.mark.parametrize(("template", "ticking"), [("chiptune", "lead"), ("music", "conductor")])
async def test_timers_take_turns_only_while_it_plays(template, ticking):
    async with served(template, clock := Clock(), turn_seconds=1) as band:
        stage, readings = band.env.registry.definitions.services["stage"].function.__globals__, []

        def read_clock():
            """The stage reads it in every round, and each time more than a turn has passed."""
            readings.append(clock.advance(2))
            return clock()

        stage |= {"time": SimpleNamespace(monotonic=read_clock, time=clock), "_POLL_SECONDS": 0.02}

        async def let_turns_pass():
            for _ in range(3):
                await until(lambda enough=len(readings) + 2: len(readings) >= enough)  # noqa: B008
                await band.env.timers.fire_due()

        def ticked():
            runs = band.env.journal.read.runs()
            return {run.po_name for run in runs if run.source.startswith("timer:")}

        await let_turns_pass()
        assert ticked() == set()
        await band.env.send("conductor", opening(template))
        await until(lambda: ticking in ticked())

        await band.tell("conductor", ("control", {"playing": False}))
        assert "stopped" in await band.tell("conductor", contract())
        await until(lambda: band.value("stage")["state"] == "stopped")
        turns = await band.env.env_data.list("turn:")
        await let_turns_pass()
        assert await band.env.env_data.list("turn:") == turns and not band.is_sounding

"""The bands on a real Sonic Pi 3. The notes are scripted."""

import signal
import time

import pytest
from support.band import PIECES, create, opening, perform, play, steps, udp_socket
from support.server import Server
from support.sonic_pi import headless
from support.waiting import wait_until

from prompt_objects.templates._band.primitives.arrangement import Note
from prompt_objects.templates._band.primitives.sounds import (
    EVERY_SOUND,
    SAMPLE_PARAMETERS,
    SAMPLES,
    SYNTHS,
    Patch,
)
from prompt_objects.templates._band.services.ruby import sound

pytestmark = pytest.mark.slow
SILENCE = 0.001


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with headless(tmp_path_factory.mktemp("sonic-pi")) as sonic_pi:
        yield sonic_pi


@pytest.fixture
def sonic_pi(running, model, monkeypatch):
    model.respond(perform)
    monkeypatch.setenv("SONIC_PI_PORT", str(running.port))
    monkeypatch.setenv("SONIC_PI_CUE_PORT", str(running.cue_port))
    running.heard.clear()
    yield running
    running.send("/stop-all-jobs")
    assert running.errors == []


def stage(server, state):
    def now():
        entries = server.get("/env_data", prefix="stage")["entries"]
        return next((e["value"] for e in entries if e["value"]["state"] == state), None)

    return wait_until(now)


def after_a_pause(sonic_pi, seconds):
    """A sound of our own keeps Sonic Pi's audio running, which it pauses when all runs end."""
    sonic_pi.send("/run-code", f"play 60, amp: 0; sleep {seconds + 5}")
    time.sleep(seconds)
    return sonic_pi.record(2)


@pytest.mark.parametrize("template", PIECES)
def test_a_band_plays_in_time_through_a_rewrite_and_stops_with_the_server(sonic_pi, template):
    tempo, parts = PIECES[template]
    with Server(create(template).root) as server:
        server.send("conductor", opening(template))
        assert stage(server, "playing")["problems"] == []
        time.sleep(4)

        def rewrite():
            part = parts["bass"] | {"bars": ["1 . 1 2"]}
            assert "next bar" in server.send("bass", steps(play(template, part)))["response"]

        heard = sonic_pi.record(16, rewrite)
    eighth = 30 / tempo
    on_grid, off_grid = heard.share_on_grid(eighth), heard.share_on_grid(eighth * 1.03)
    print(f"{heard.peak=:.2f} {heard.rms=:.3f} {len(heard.onsets())=} {on_grid=} {off_grid=}")
    assert heard.rms > 5 * SILENCE and heard.peak < 0.9
    assert len(heard.onsets()) >= 10 and on_grid >= 0.9 and off_grid < 0.5
    assert after_a_pause(sonic_pi, 2).peak < SILENCE


def test_the_listener_for_version_4_plays_and_a_killed_server_falls_silent(sonic_pi):
    with udp_socket() as deaf:
        port = str(deaf.getsockname()[1])
        with Server(create("chiptune").root, SONIC_PI_PORT=port) as server:
            server.send("conductor", opening("chiptune"))
            sonic_pi.send("/cue-port-start")
            sonic_pi.send("/run-code", stage(server, "searching")["listener"])
            stage(server, "playing")
            assert sonic_pi.record(3).rms > 5 * SILENCE
            server.stop(signal.SIGKILL)
            assert after_a_pause(sonic_pi, 7).peak < SILENCE
            server.start()
            assert after_a_pause(sonic_pi, 8).rms > 5 * SILENCE


def test_the_connecting_layer_outlasts_every_mute_but_not_sonic_pis_stop(sonic_pi):
    with Server(create("music-pro").root) as server:
        server.send("conductor", opening("music-pro"))
        server.send("conductor", steps(("control", {"mute": [*PIECES["music-pro"][1]]})))
        stage(server, "playing")
        assert after_a_pause(sonic_pi, 5).rms > 5 * SILENCE
        sonic_pi.send("/stop-all-jobs")
        stage(server, "lost")


def test_sonic_pi_takes_every_sound_at_both_ends_of_every_range(sonic_pi):
    sounds = [("synth", name, bounds) for name, bounds in SYNTHS.items()]
    sounds += [("sample", name, SAMPLE_PARAMETERS) for name in SAMPLES]
    lines = ["use_sched_ahead_time 2"]
    for kind, name, bounds in sounds:
        for end in (0, 1):
            params = {key: ends[end] for key, ends in (EVERY_SOUND | bounds).items()}
            patch = Patch(**{kind: name}, params=params)
            lines += [sound(Note(0, 0.1, (24, 108)[end], 0.1, name, patch)), "sleep 0.1"]
    file = sonic_pi.folder / "sounds.rb"
    file.write_text("\n".join([*lines, "puts :all_were_played"]))
    sonic_pi.send("/run-code", f"run_file '{file}'")
    wait_until(lambda: sonic_pi.errors or "all_were_played" in str(sonic_pi.heard))
    assert "skipping" not in str(sonic_pi.heard), "a sample is missing"

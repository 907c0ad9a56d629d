"""Debian's Sonic Pi 3 with no window or sound card, and what can be measured in its recordings."""

import array
import math
import os
import shutil
import signal
import subprocess
import threading
import time
import wave
from contextlib import ExitStack, contextmanager, suppress
from itertools import dropwhile
from operator import not_
from pathlib import Path

from pythonosc.osc_message_builder import build_msg
from pythonosc.osc_packet import OscPacket
from support.band import free_ports, udp_socket
from support.hub import unavailable
from support.waiting import wait_until

SERVER = Path("/usr/lib/sonic-pi/app/server/ruby/bin/sonic-pi-server.rb")
_WINDOW_SECONDS = 0.005


class SonicPi:
    """We stand where its window would, and so get its log."""

    def __init__(self, window, port, cue_port, folder):
        self._window, self.folder = window, folder
        self.port, self.cue_port = port, cue_port
        self.heard = []
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with suppress(OSError):
            while True:
                for each in OscPacket(self._window.recv(65536)).messages:
                    self.heard.append((each.message.address, each.message.params))

    def send(self, address, *arguments):
        self._window.sendto(
            build_msg(address, ["test", *arguments]).dgram, ("127.0.0.1", self.port)
        )

    def answers(self):
        self.send("/ping", "hello")
        time.sleep(0.5)
        return any(address == "/ack" for address, _ in self.heard)

    @property
    def errors(self):
        return [each for each in self.heard if "error" in each[0] or "Timing error" in str(each)]

    def record(self, seconds, meanwhile=lambda: None):
        file = self.folder / f"{time.time_ns()}.wav"
        self.send("/start-recording")
        time.sleep(seconds / 2)
        meanwhile()
        time.sleep(seconds / 2)
        self.send("/stop-recording")
        time.sleep(1)
        self.send("/save-recording", str(file))
        wait_until(file.exists)
        time.sleep(0.5)
        return Recording(file)


@contextmanager
def headless(folder):
    if not (SERVER.exists() and shutil.which("jackd")):
        unavailable("Install Sonic Pi: apt install sonic-pi-server sonic-pi-samples jackd2")
    (folder / ".sonic-pi").mkdir()
    (folder / ".sonic-pi" / "settings.json").write_text('{"no_update_checking": true}')
    variables = os.environ | {
        "SONIC_PI_HOME": str(folder),
        "JACK_NO_AUDIO_RESERVATION": "1",
        "JACK_DEFAULT_SERVER": "band-test",
    }
    with ExitStack() as stack:
        log = stack.enter_context((folder / "output.log").open("w"))
        options = {"env": variables, "stdout": log, "stderr": log, "start_new_session": True}

        def start(*command):
            # Where it may not raise the priority, `nice` says so and runs the command anyway.
            process = subprocess.Popen(["nice", "-n", "-15", *map(str, command)], **options)
            stack.callback(process.wait)
            stack.callback(os.killpg, process.pid, signal.SIGTERM)

        start("jackd", "-r", "-d", "dummy", "-r", 44100, "-p", 2048)
        subprocess.run(["jack_wait", "-w", "-t", "30"], check=True, **options)
        window = stack.enter_context(udp_socket())
        port, synth, cues, *others = free_ports(7)
        start("ruby", SERVER, "-u", port, window.getsockname()[1], synth, synth, cues, *others)
        sonic_pi = SonicPi(window, port, cues, folder)
        wait_until(sonic_pi.answers)
        yield sonic_pi


class Recording:
    def __init__(self, file):
        with wave.open(str(file)) as sound:
            assert (sound.getsampwidth(), sound.getnchannels()) == (2, 2)
            self._rate = sound.getframerate()
            both = array.array("h", sound.readframes(sound.getnframes()))
        self.peak = max(map(abs, both)) / 32768
        # The recorder begins with digital silence, and its end would pass for an onset.
        self._left = [*dropwhile(not_, both[::2])] or [0]
        self.rms = math.hypot(*self._left) / math.sqrt(len(self._left)) / 32768

    def onsets(self):
        """The times at which the treble rises well above all of the 40 ms before."""
        size = round(self._rate * _WINDOW_SECONDS)
        edges = [b - a for a, b in zip(self._left, self._left[1:], strict=False)]
        levels = [math.hypot(*edges[at : at + size]) for at in range(0, len(edges), size)]
        floor, found = max(levels) / 8, [-1]
        for index in range(8, len(levels)):
            at = index * size / self._rate
            rises = levels[index] > max(floor, 1.6 * max(levels[index - 8 : index - 1]))
            if rises and at > found[-1] + 0.06:
                found.append(at)
        return found[1:]

    def share_on_grid(self, step, within=0.015):
        """Of the onsets, on the best-placed grid of `step` seconds."""
        onsets = self.onsets()
        return max(
            sum(abs(math.remainder(at - origin, step)) <= within for at in onsets)
            for origin in onsets
        ) / len(onsets)

"""The OSC link to Sonic Pi on this machine.

Code travels as a file, since a large datagram is dropped. Version 3 runs it when asked. Version 4
keeps its port and token to itself, so there a listener that the user starts runs it on a cue.
The code answers us, which is how we know that it plays.
"""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from zlib import crc32

from pythonosc.osc_message_builder import build_msg
from pythonosc.osc_packet import OscPacket, ParseError

from prompt_objects import PromptObjectsError

from .ruby import quoted

_HOST = "127.0.0.1"
_RESEND_SECONDS, _LATE_SECONDS = 2, 8


def _port(variable: str, default: int) -> int:
    text = os.environ.get(variable, "").strip() or str(default)
    if not (text.isdecimal() and 0 < int(text) < 65536):
        raise PromptObjectsError(f"Set {variable} to a port number, such as {default}.")
    return int(text)


class SonicPi(asyncio.DatagramProtocol):
    """A take is one stretch of playing. It lasts while its pulse file is kept fresh."""

    def __init__(self, folder: Path) -> None:
        self._ports = _port("SONIC_PI_PORT", 4557), _port("SONIC_PI_CUE_PORT", 4560)
        self._folder, self._file = folder, folder / "score.rb"
        self._new_take()

    async def open(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        for left_by_a_crash in self._folder.glob("pulse-*"):
            left_by_a_crash.unlink()
        loop = asyncio.get_running_loop()
        self._socket, _ = await loop.create_datagram_endpoint(lambda: self, local_addr=(_HOST, 0))
        self.port: int = self._socket.get_extra_info("sockname")[1]

    def close(self) -> None:
        self.stop()
        self._socket.close()

    def _new_take(self) -> None:
        self.take = token_hex(4)
        self.pulse = self._folder / f"pulse-{self.take}"
        self.anchor: dict[str, float] | None = None
        """A bar, when it began and how long bars last: enough for the artifact's playhead."""
        self._written = self._loaded = ""
        self._sent_at, self._due_at = 0.0, float("inf")

    @property
    def listener(self) -> str:
        return (
            "live_loop :po_listener do\n  use_real_time\n"
            f'  sync "/osc*/po/band"\n  run_file {quoted(self._file)}\nend'
        )

    @property
    def has_stopped(self) -> bool:
        """Whether it played, and the next bar has not come."""
        return time.monotonic() > self._due_at

    def stop(self) -> None:
        self.pulse.unlink(missing_ok=True)
        self._new_take()

    def load(self, code: str) -> None:
        if (version := f"{crc32(code.encode()):x}") == self._written:
            return
        receipt = f'osc_send "{_HOST}", {self.port}, "/po/loaded", "{self.take}", "{version}"\n'
        draft = self._file.with_suffix(".new")
        draft.write_text(code + receipt, encoding="utf-8")
        draft.replace(self._file)
        self._written, self._sent_at = version, 0

    def keep_playing(self) -> None:
        self.pulse.touch()
        if self._loaded != self._written and time.monotonic() > self._sent_at + _RESEND_SECONDS:
            self._sent_at = time.monotonic()
            run = build_msg("/run-code", ["band", f"run_file {quoted(self._file)}"])
            for message, port in zip((run, build_msg("/po/band", 1)), self._ports, strict=True):
                self._socket.sendto(message.dgram, (_HOST, port))

    def datagram_received(self, data: bytes, _: object) -> None:
        with suppress(ParseError):
            for each in OscPacket(data).messages:
                match each.message.address, *each.message.params:
                    case "/po/loaded", self.take, str(version):
                        self._loaded = version
                    case "/po/bar", self.take, int(bar), float(seconds):
                        self._due_at = time.monotonic() + seconds + _LATE_SECONDS
                        if not self.anchor or bar == 0 or seconds != self.anchor["seconds"]:
                            self.anchor = {"bar": bar, "at": time.time(), "seconds": seconds}

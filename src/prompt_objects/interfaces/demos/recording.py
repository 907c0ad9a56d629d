"""A backup of a run: all that is written to the terminal, as an asciicast (version 2)."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from textual.driver import Driver

if sys.platform == "win32":
    from textual.drivers.windows_driver import WindowsDriver as TerminalDriver
else:
    from textual.drivers.linux_driver import LinuxDriver as TerminalDriver


@contextmanager
def recording(path: Path) -> Iterator[type[Driver]]:
    """Gives a driver for Textual. Each line is flushed, so a run that is cut off still plays."""
    columns, lines = os.get_terminal_size(sys.stderr.fileno())
    with path.open("x", encoding="utf-8", buffering=1) as file:
        began = time.monotonic()
        file.write(f"{json.dumps({'version': 2, 'width': columns, 'height': lines})}\n")

        class Recorder(TerminalDriver):
            def write(self, data: str) -> None:
                super().write(data)
                event = [round(time.monotonic() - began, 3), "o", data]
                file.write(f"{json.dumps(event)}\n")

        yield Recorder

"""A small program that runs one spawned command, and outlives whoever started it.

Run as `keeper.py FOLDER PROGRAM ARGUMENT...`. It keeps the end of the output in FOLDER/output and
at last writes FOLDER/ending. Its input is the named pipe FOLDER/control: that pipe has a reader
for just as long as the command runs, and a byte on it stops the command: `k` at once, any other
after a moment to clean up. So nobody else needs a process id, which might by then be another's.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

KEPT_OUTPUT = 500_000
_GRACE_SECONDS = 3


def tell(folder: Path, order: bytes = b"") -> bool:
    """Write to the keeper. False if there is none, which means that the command has ended."""
    try:
        with os.fdopen(os.open(folder / "control", os.O_WRONLY | os.O_NONBLOCK), "wb") as control:
            control.write(order)
    except OSError:
        return False
    return True


def _keep_output(pipe: int, log: Path) -> None:
    size = 0
    while chunk := os.read(pipe, 65536):
        with log.open("ab") as file:
            size += file.write(chunk)
        if size > 2 * KEPT_OUTPUT:
            shorter = log.with_suffix(".new")
            size = shorter.write_bytes(log.read_bytes()[-KEPT_OUTPUT:])
            shorter.replace(log)


def _keep(folder: Path, arguments: list[str]) -> None:
    process = subprocess.Popen(
        arguments,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    ended, stopped = threading.Event(), threading.Event()

    def signal_group(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)

    def follow() -> None:
        assert process.stdout
        try:
            _keep_output(process.stdout.fileno(), folder / "output")
            process.wait()
        finally:
            ended.set()

    def await_stop() -> None:
        order = os.read(0, 1)
        stopped.set()
        signal_group(signal.SIGKILL if order == b"k" else signal.SIGTERM)
        ended.wait(_GRACE_SECONDS)
        ended.set()

    for job in (follow, await_stop):
        threading.Thread(target=job, daemon=True).start()
    ended.wait()
    signal_group(signal.SIGKILL)
    ending = "was stopped" if stopped.is_set() else f"ended with exit code {process.wait()}"
    (folder / "ending").write_text(ending)


# The parent ends at once, so our starter has no child to collect later.
if __name__ == "__main__" and os.fork() == 0:
    _keep(Path(sys.argv[1]), sys.argv[2:])

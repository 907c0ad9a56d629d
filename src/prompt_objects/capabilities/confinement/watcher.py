"""A small program that cleans up after one sandboxed process in the background, while it runs.

Its input is the locked file of the process's record. It stops the process as soon as a protected
file is made or replaced, as no mount covers the new one.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

from prompt_objects.capabilities.confinement.cleanup import Cleanup, leave_signs
from prompt_objects.capabilities.confinement.denials import note_on, note_on_moved
from prompt_objects.capabilities.keeper import tell
from prompt_objects.core.definitions import Manifest
from prompt_objects.core.text import storable
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import locate

_PERIOD_SECONDS = 0.5


def start_watcher(cleanup: Cleanup, process: Path, root: Path, manifest: Manifest) -> None:
    """It has no mark, so a cancel that kills the process leaves it to finish."""
    (cleanup.folder / "manifest").write_text(manifest.model_dump_json(exclude_unset=True))
    (process / "watched").touch()
    module = f"{__package__}.watcher"
    line = [sys.executable, "-P", "-m", module, cleanup.folder, process, root, cleanup.home.path]
    passed = ("PATH", "HOME", "XDG_CONFIG_HOME", "PYTHONPATH")
    with cleanup.lock:
        subprocess.run(
            ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 &', "sh", *map(str, line)],
            stdin=cleanup.lock,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={name: os.environ[name] for name in passed if name in os.environ},
            start_new_session=True,
            check=True,
        )


def _watch(folder: Path, process: Path, root: Path, home: Home) -> None:
    manifest = Manifest.model_validate_json((folder / "manifest").read_bytes())
    cleanup = Cleanup(folder, locate(root, home), home, sys.stdin.buffer)
    moved: dict[Path, Path] = {}
    replaced = None
    while tell(process) and not (moved or replaced):
        time.sleep(_PERIOD_SECONDS)
        cleanup.note_watched()
        moved, replaced = cleanup.sweep(manifest), cleanup.replaced()
    while tell(process, b"k"):
        time.sleep(0.02)
    moved |= cleanup.sweep(manifest)
    leave_signs(moved)
    stopped = f"[Sandbox: stopped, as {replaced} was saved anew. Start it again.]" * bool(replaced)
    command = (process / "command").read_text()
    output = (process / "output").read_text(errors="replace")
    denied = note_on(command, output, cleanup.workdir, None)
    note = note_on_moved(moved, cleanup.workdir) or stopped or denied
    (process / "note").write_text(storable(note))
    cleanup.finish(manifest)


if __name__ == "__main__":
    try:
        _watch(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), Home(sys.argv[4]))
    finally:
        tell(Path(sys.argv[2]), b"k")  # Nothing runs on unwatched.
        Path(sys.argv[2], "watched").unlink()

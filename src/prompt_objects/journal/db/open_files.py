"""Noticing that a file in use has been deleted, moved or replaced.

The OS lets a process go on writing to a deleted file and hold its lock, and reports no error.
"""

import os
from contextlib import suppress
from pathlib import Path

from prompt_objects.core.errors import StorageError


class Displaced(StorageError):
    """No other process would see what this one writes or locks."""


class OpenFiles:
    """The files that a process has open, and that others must find under the same names."""

    def __init__(self) -> None:
        # It stays set if the file comes back, as other processes may have gone on without us.
        self.loss: str | None = None
        self._held: dict[str, tuple[os.stat_result, Path]] = {}

    def add(self, path: Path, shown_as: Path | None = None) -> None:
        """It has to stay open until `clear`, or a new file could get its inode."""
        with suppress(FileNotFoundError):
            self._held = self._held | {str(path): (path.stat(), shown_as or path)}

    def clear(self) -> None:
        self._held, self.loss = {}, None

    def check(self) -> None:
        for path, (status, shown_as) in self._held.items():
            if not self.loss and _has_gone(path, status):
                self.loss = (
                    f"{shown_as} was deleted, moved or replaced while in use, as by `git clean`, "
                    "`git stash --all` or `mv`, so this process stores and runs nothing more. "
                    "Stop it, put back what was removed if you can (`git stash pop`), and start "
                    "it again where the folder is now."
                )
        self.raise_if_lost()

    def raise_if_lost(self) -> None:
        """As `check`, but it does not look again."""
        if self.loss:
            raise Displaced(self.loss)


def _has_gone(path: str, status: os.stat_result) -> bool:
    try:
        return not os.path.samestat(os.stat(path), status)  # noqa: PTH116 (each write comes here)
    except (FileNotFoundError, NotADirectoryError):
        return True
    except OSError:  # A network disk that fails for a moment proves nothing.
        return False

"""Finding what is in a working directory. Only files whose status has changed need to be read."""

import os
import stat
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from prompt_objects.capabilities.stdlib.paths import CLOSED_NAME
from prompt_objects.core import nofollow
from prompt_objects.core.errors import TooLarge
from prompt_objects.environment.closed import ClosedPaths
from prompt_objects.features.checkpoints.versions import (
    DRAFT,
    MAX_FILE_BYTES,
    Version,
    with_ancestors,
)

MAX_PATHS = 50_000
MAX_BYTES = 500_000_000
_LISTING_SECONDS = 10
_INSTALLED = "holds installed packages or build output"
_MARKS_OF_INSTALLED = {"pyvenv.cfg", "conda-meta", ".rustc_info.json"}
_Entries = dict[str, os.stat_result]


class Seen(NamedTuple):
    """While a file's status gives the same `stamp`, it has the same version."""

    text: str
    stamp: str = ""

    @property
    def version(self) -> Version:
        """Parsed on demand, because most files never change."""
        return Version.parse(self.text)


class Scan:
    """One look. Each path ends up in `found`, or in `unread` if it may have changed.

    With `only_known`, new paths are passed over, so that no limit can be in the way.
    """

    def __init__(
        self, workdir: Path, closed: ClosedPaths, known: Mapping[str, Seen], only_known: bool
    ) -> None:
        self._workdir, self._closed, self._known = workdir, closed, known
        self._only_known, self._listed, self._bytes = only_known, 0, 0
        self._deadline, self._began = time.monotonic() + _LISTING_SECONDS, time.time_ns()
        self.found: dict[str, Seen] = {}
        self.unread: dict[str, os.stat_result] = {}

    def everything(self) -> None:
        self._walk("", self._entries(self._workdir))

    def only(self, paths: Collection[str], deep: bool) -> None:
        """These paths and the folders that lead to them. If `deep`, also all that they hold."""
        for path in sorted(with_ancestors(paths)):
            parent = path.rpartition("/")[0]
            if path in self.found or (parent and parent not in self.found):
                continue
            try:
                status = nofollow.status_of(self._workdir / path)
            except OSError:
                continue
            if status and (entries := self._visit(path, status)) and deep and path in paths:
                self._walk(f"{path}/", entries)

    def stamp(self, status: os.stat_result) -> str:
        """Empty for a file so new that another write could leave its times as they are."""
        changed = status.st_ctime_ns
        tick = 20_000_000 if changed % 10**9 else 2 * 10**9
        return "" if changed > self._began - tick else _stamp(status)

    def _walk(self, prefix: str, entries: _Entries) -> None:
        self._count(entries)
        waiting = [(prefix, entries)]
        while waiting:
            prefix, entries = waiting.pop()
            for name, status in entries.items():
                if inner := self._visit(path := prefix + name, status):
                    self._count(inner)
                    waiting.append((f"{path}/", inner))
        self._count({})

    def _visit(self, path: str, status: os.stat_result) -> _Entries:
        """Note one path. Gives the entries of a folder that is to be looked into."""
        known, mode = self._known.get(path), status.st_mode
        if known and known.stamp == _stamp(status):
            self.found[path] = known
        elif not known and (self._only_known or self._is_closed(path)):
            return {}
        elif stat.S_ISDIR(mode):
            return self._visit_folder(path, mode, known)
        else:
            self.unread[path] = status
        self._bytes += status.st_size if status.st_size <= MAX_FILE_BYTES else 0
        return {}

    def _visit_folder(self, path: str, mode: int, known: Seen | None) -> _Entries:
        full, unkept = self._workdir / path, ""
        entries: _Entries = {}
        if path.rpartition("/")[2] == "node_modules":
            unkept = _INSTALLED
        elif not os.access(full, os.R_OK | os.X_OK):
            unkept = "cannot be read"
        else:
            entries = self._entries(full)
            # A folder that has been covered stays so, whatever is put into it.
            was_covered = known and known.version.is_folder and not known.version.unkept
            if not was_covered and not _MARKS_OF_INSTALLED.isdisjoint(entries):
                entries, unkept = {}, _INSTALLED
        self.found[path] = Seen(Version(mode, unkept=unkept).text)
        return entries

    def _entries(self, folder: Path) -> _Entries:
        with suppress(FileNotFoundError, NotADirectoryError, nofollow.Swapped):
            return nofollow.listing(folder, None if self._only_known else MAX_PATHS + 1)
        return {}

    def _is_closed(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        is_closed = name == DRAFT or CLOSED_NAME.fullmatch(name)
        return bool(is_closed or self._closed.owner_of(self._workdir / path))

    def _count(self, entries: _Entries) -> None:
        """Raises as soon as a limit is passed."""
        self._listed += len(entries)
        if self._only_known:
            return
        if self._listed > MAX_PATHS:
            raise TooLarge(f"there are over {MAX_PATHS:,} files and folders to keep")
        if self._bytes > MAX_BYTES:
            raise TooLarge(f"there are over {MAX_BYTES // 10**6} MB of files to keep")
        if time.monotonic() > self._deadline:
            raise TooLarge(f"listing the files takes over {_LISTING_SECONDS} seconds")


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ctime_ns} {status.st_mtime_ns} {status.st_size} {status.st_ino}"

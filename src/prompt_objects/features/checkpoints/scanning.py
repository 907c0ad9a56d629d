"""Finding what is in a working directory. Only files whose status has changed need to be read."""

import os
import stat
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import islice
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
_DEEPEST = 100
_GONE = (FileNotFoundError, NotADirectoryError, nofollow.Swapped)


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
        self._stamps: dict[str, str] = {}
        self.found: dict[str, Seen] = {}
        self.unread: dict[str, os.stat_result] = {}

    def everything(self, stamps: dict[str, str]) -> Collection[str]:
        """Passes over the files that still have these stamps, and gives those that do not."""
        self._stamps = stamps
        with suppress(*_GONE), nofollow.open_folder(self._workdir) as folder:
            self._walk(folder, "", self._entries(folder))
        return stamps.keys()

    def only(self, paths: Collection[str], deep: bool) -> None:
        """These paths and the folders that lead to them. If `deep`, also all that they hold."""
        for path in sorted(with_ancestors(paths)):
            parent, _, name = path.rpartition("/")
            if path in self.found or (parent and parent not in self.found):
                continue
            with (
                suppress(*_GONE, PermissionError),
                nofollow.parent_of(self._workdir / path) as folder,
            ):
                self._visit(folder, path, os.lstat(name, dir_fd=folder), deep and path in paths)

    def stamp(self, status: os.stat_result) -> str:
        """Empty for a file so new that another write could leave its times as they are."""
        changed = status.st_ctime_ns
        tick = 20_000_000 if changed % 10**9 else 2 * 10**9
        return "" if changed > self._began - tick else _stamp(status)

    def _walk(self, folder: int, prefix: str, entries: list[os.DirEntry[str]]) -> None:
        self._listed += len(entries)
        self._check_limits()
        for entry in entries:
            try:
                path, status = prefix + entry.name, entry.stat(follow_symlinks=False)
                if self._stamps.get(path) == _stamp(status):
                    del self._stamps[path]
                    self._bytes += status.st_size if status.st_size <= MAX_FILE_BYTES else 0
                else:
                    self._visit(folder, path, status, True)
            except FileNotFoundError:  # It has just gone.
                continue
        self._check_limits()

    def _visit(self, folder: int, path: str, status: os.stat_result, deep: bool) -> None:
        """Note one entry of an open folder."""
        known, size = self._known.get(path), status.st_size
        if known and known.stamp == _stamp(status):
            self.found[path] = known
        elif not (known or path in self._stamps) and (self._only_known or self._is_closed(path)):
            return
        elif stat.S_ISDIR(status.st_mode):
            unkept = self._enter(folder, path, known, deep)
            self.found[path] = Seen(Version(status.st_mode, unkept=unkept).text)
        else:
            self.unread[path] = status
        self._bytes += size if size <= MAX_FILE_BYTES else 0

    def _enter(self, parent: int, path: str, known: Seen | None, deep: bool) -> str:
        """Says why a folder's content is not kept, if it is not."""
        name = path.rpartition("/")[2]
        if name == "node_modules":
            return _INSTALLED
        if path.count("/") >= _DEEPEST:
            return f"lies over {_DEEPEST} folders deep"
        if not os.access(name, os.R_OK | os.X_OK, dir_fd=parent):
            return "cannot be read"
        try:  # By name in its parent, which is quick, and follows no link that has taken its place.
            folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        except OSError:
            return "cannot be read"
        try:
            # A folder that has been covered stays so, whatever is put into it.
            was_covered = known and (was := known.version).is_folder and not was.unkept
            entries = self._entries(folder) if deep or not was_covered else []
            if not was_covered and any(each.name in _MARKS_OF_INSTALLED for each in entries):
                return _INSTALLED
            if deep:
                self._walk(folder, f"{path}/", entries)
        finally:
            os.close(folder)
        return ""

    def _entries(self, folder: int) -> list[os.DirEntry[str]]:
        with os.scandir(folder) as listing:
            return list(islice(listing, None if self._only_known else MAX_PATHS + 1))

    def _is_closed(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        is_closed = name == DRAFT or CLOSED_NAME.fullmatch(name)
        return bool(is_closed or self._closed.owner_of(self._workdir / path))

    def _check_limits(self) -> None:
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

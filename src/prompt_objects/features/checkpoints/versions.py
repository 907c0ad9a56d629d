"""One state of one path, and reading it."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from prompt_objects.core import nofollow
from prompt_objects.core.text import digest

MAX_FILE_BYTES = 25_000_000
DRAFT = ".prompt-objects-undo.tmp"
"""The name of a file that `undo` is still writing."""

_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}


class Version(NamedTuple):
    """A file's bytes, or a link's target, have the hash `blob`.

    If no copy is kept, `unkept` says why, and `blob` only tells one state from another.
    """

    mode: int
    blob: str = ""
    unkept: str = ""

    @classmethod
    def parse(cls, text: str) -> "Version":
        blob, mode, unkept = text.split(":")
        return cls(int(mode), blob, unkept)

    @property
    def text(self) -> str:
        """As it is stored."""
        return f"{self.blob}:{self.mode}:{self.unkept}"

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


class Step(NamedTuple):
    """A change to one path. None is no such path. `doubt` says why it may be someone else's."""

    before: Version | None
    after: Version | None
    doubt: str = ""


def is_folder(version: Version | None) -> bool:
    return version is not None and version.is_folder


def is_cache(path: str) -> bool:
    return not _CACHES.isdisjoint(path.split("/"))


def ancestors(path: str) -> Iterator[str]:
    """The nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def with_ancestors(paths: Iterable[str]) -> set[str]:
    return {each for path in paths for each in (path, *ancestors(path))}


def is_within(path: str, top: str) -> bool:
    return path == top or path.startswith(f"{top}/")


def read(workdir: Path, path: str) -> tuple[Version | None, bytes]:
    """A path as it is now, with the bytes to keep. Pipes, sockets and devices count as absent."""
    try:
        with nofollow.parent_of(file := workdir / path) as folder:
            status = os.lstat(file.name, dir_fd=folder)
            if stat.S_ISLNK(status.st_mode):
                data = os.fsencode(os.readlink(file.name, dir_fd=folder))
                return Version(stat.S_IFLNK, digest(data)), data
            if not stat.S_ISREG(status.st_mode):
                return Version(status.st_mode) if stat.S_ISDIR(status.st_mode) else None, b""
            return _read_file(file, status)
    except (FileNotFoundError, NotADirectoryError, nofollow.Swapped):
        return None, b""


def _read_file(path: Path, status: os.stat_result) -> tuple[Version, bytes]:
    why = f"is over {MAX_FILE_BYTES // 10**6} MB"
    if status.st_size <= MAX_FILE_BYTES:
        try:
            with nofollow.open_file(path) as (file, _):
                data = file.read(status.st_size)
            return Version(status.st_mode, digest(data)), data
        except PermissionError:
            why = "cannot be read"
    return Version(status.st_mode, f"{status.st_size}-{status.st_mtime_ns}", why), b""

"""Using a resolved path without following any link, on the way or at its end.

A command that is still running can swap a folder or a file for a link after a path was checked.
So each name is opened in the folder before it, and a link that is met raises `Swapped`.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from prompt_objects.core.errors import Conflict

# With Linux's O_PATH, passing through a folder needs no right to list it.
_PASS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY


class Swapped(Conflict, OSError):
    """What is at a path is no longer what was checked."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} was swapped for a link or a pipe while it was in use, or its links form a "
            "circle. Let running commands end, and try again."
        )
        self.strerror = "a link or a pipe is in the way"


def _open_in(folder: int, name: str, flags: int, path: Path) -> int:
    try:
        return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    except OSError as error:
        # A link gives either code, but ENOTDIR is also what a file in place of a folder gives.
        if error.errno == errno.ELOOP or (
            error.errno == errno.ENOTDIR and not stat.S_ISREG(os.lstat(name, dir_fd=folder).st_mode)
        ):
            raise Swapped(path) from None
        error.filename = str(path)
        raise


@contextmanager
def parent_of(path: Path, create: bool = False) -> Iterator[int]:
    """The folder that holds a path, to pass as `dir_fd`. `create` makes the missing folders."""
    folder = os.open(path.anchor, _PASS)
    try:
        for name in path.parts[1:-1]:
            if create and not os.access(name, os.F_OK, dir_fd=folder):
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            above, folder = folder, _open_in(folder, name, _PASS, path)
            os.close(above)
        yield folder
    finally:
        os.close(folder)


def _open(path: Path, flags: int) -> int:
    with parent_of(path) as folder:
        return _open_in(folder, path.name or ".", flags, path)


@contextmanager
def open_folder(path: Path) -> Iterator[int]:
    folder = _open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield folder
    finally:
        os.close(folder)


@contextmanager
def open_file(path: Path) -> Iterator[tuple[BinaryIO, os.stat_result]]:
    """A regular file to read, and its status."""
    with open(path, "rb", opener=lambda _, flags: _open(path, flags)) as file:
        if not stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
            raise Swapped(path)
        yield file, status


def status_of(path: Path) -> os.stat_result | None:
    with suppress(FileNotFoundError, NotADirectoryError), parent_of(path) as folder:
        return os.lstat(path.name or ".", dir_fd=folder)
    return None


def mode_of(path: Path) -> int:
    """0 if there is no such path."""
    return status.st_mode if (status := status_of(path)) else 0


def listing(path: Path, most: int | None = None) -> dict[str, os.stat_result]:
    found = {}
    with open_folder(path) as folder, os.scandir(folder) as entries:
        for entry in islice(entries, most):
            with suppress(FileNotFoundError):  # It has just gone.
                found[entry.name] = entry.stat(follow_symlinks=False)
    return found


def tree(top: Path) -> Iterator[Path]:
    """All that a folder holds, each folder before its content.

    `os.fwalk` and `shutil.rmtree` would wait for ever on a pipe that took a folder's place.
    """
    waiting = [top]
    while waiting:
        with suppress(PermissionError):
            for name, status in listing(folder := waiting.pop()).items():
                yield folder / name
                if stat.S_ISDIR(status.st_mode):
                    waiting.append(folder / name)


def remove(path: Path) -> None:
    """A file, a link or an empty folder."""
    with parent_of(path) as folder:
        is_folder = stat.S_ISDIR(os.lstat(path.name, dir_fd=folder).st_mode)
        (os.rmdir if is_folder else os.unlink)(path.name, dir_fd=folder)


def move(old: Path, new: Path) -> None:
    with parent_of(old) as source, parent_of(new, create=True) as destination:
        os.replace(old.name, new.name, src_dir_fd=source, dst_dir_fd=destination)

"""Finding the entries of a folder, at any depth, whose names or kinds matter to a sandbox.

Every command needs this twice, so a folder is listed again only if it has changed.
"""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from prompt_objects.capabilities.confinement.rules import Unconfinable
from prompt_objects.environment.layout import ENV_FILE, MANIFEST, STATE

MOST_FOLDERS = 100_000
_NOTABLE = re.compile(
    rf"(?i:{ENV_FILE}|\.git)|HEAD|{re.escape(MANIFEST)}|{re.escape(STATE)}", re.DOTALL
)
# Some file systems keep times in steps of two seconds, within which a change would not show.
_SETTLED_NS = 2_000_000_000


class Notable(NamedTuple):
    """`unsafe` are the sockets and pipes in the folder, or the folder if it cannot be listed."""

    folder: Path
    names: list[str]
    unsafe: list[Path]


class _Listing(NamedTuple):
    version: tuple[int, int]
    folders: list[str]
    notable: Notable | None


@lru_cache(maxsize=16)
def _listings(_root: Path) -> dict[str, _Listing]:
    return {}


def scan(root: Path, *, unlock: bool = False) -> Iterator[Notable]:
    """Links are not followed. With `unlock`, no limit applies, and a folder that a command has
    made unreadable is made readable again.
    """
    known = _listings(root)
    seen: dict[str, _Listing] = {}
    pending, settled = [str(root)] * root.is_dir(), time.time_ns() - _SETTLED_NS
    while pending:
        if len(seen) > MOST_FOLDERS and not unlock:
            raise Unconfinable(
                f"{root} has over {MOST_FOLDERS:,} folders, too many to look through for closed "
                "files. Use a smaller folder."
            )
        folder = pending.pop()
        try:
            status = os.lstat(folder)
            version, listing = (status.st_ino, status.st_ctime_ns), known.get(folder)
            if not listing or listing.version != version:
                if unlock and status.st_mode & 0o500 != 0o500 and stat.S_ISDIR(status.st_mode):
                    with suppress(OSError):
                        Path(folder).chmod(stat.S_IMODE(status.st_mode) | 0o700)
                listing = _list(folder, version if status.st_ctime_ns < settled else (0, 0))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            listing = _Listing((0, 0), [], Notable(Path(folder), [], [Path(folder)]))
        seen[folder] = listing
        pending += listing.folders
        if listing.notable:
            yield listing.notable
    known.clear()
    known.update(seen)


def _list(folder: str, version: tuple[int, int]) -> _Listing:
    folders, names, unsafe = [], [], []
    with os.scandir(f"{folder}/.") as entries:  # The dot fails if the folder cannot be entered.
        for entry in entries:
            if _NOTABLE.fullmatch(entry.name):
                names.append(entry.name)
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{folder}/{entry.name}")
            elif not (entry.is_file(follow_symlinks=False) or entry.is_symlink()):
                unsafe.append(Path(folder, entry.name))
    notable = Notable(Path(folder), names, unsafe) if names or unsafe else None
    return _Listing(version, folders, notable)

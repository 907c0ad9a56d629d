"""Which files a command must not read or change: those that are closed to file primitives, but for
what git needs in order to commit.
"""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from prompt_objects.capabilities.confinement.scan import Notable, scan
from prompt_objects.environment.closed import EnvironmentFiles, looks_like_environment
from prompt_objects.environment.layout import ENV_FILE

# What git takes programs, or the place of other settings, from.
_STEERING = ("config", "config.worktree", "commondir", "gitdir", "hooks")
_ENV_FILE = re.compile(ENV_FILE, re.I)


@dataclass
class Found:
    """What a search by name finds. These stay protected if the folder around them is moved."""

    keys: list[Path] = field(default_factory=list)
    steering: list[Path] = field(default_factory=list)
    unsafe: list[Path] = field(default_factory=list)
    environments: list[Path] = field(default_factory=list)


def search(folders: Iterable[Path], *, unlock: bool = False) -> Found:
    found = Found()
    for notable in (each for folder in folders for each in scan(folder, unlock=unlock)):
        folder = notable.folder
        found.unsafe += notable.unsafe
        found.keys += (folder / name for name in notable.names if _ENV_FILE.fullmatch(name))
        found.steering += filter(os.path.lexists, _steering(notable))
        if looks_like_environment(folder):
            found.environments.append(folder)
    found.steering = list(dict.fromkeys(found.steering))
    return found


def _steering(notable: Notable) -> Iterable[Path]:
    folder, exists = notable.folder, os.path.lexists
    for git in (folder / name for name in notable.names if name.lower() == ".git"):
        # One that is a file or a link names a repository elsewhere.
        is_folder = git.is_dir() and not git.is_symlink()
        yield from (git / name for name in _STEERING) if is_folder else [git]
    has_parts = exists(folder / "objects") and exists(folder / "refs")
    if "HEAD" in notable.names and (has_parts or exists(folder / "commondir")):
        yield from (folder / name for name in _STEERING)


def closed_files(environment: EnvironmentFiles, writable: Collection[Path]) -> list[Path]:
    """Its history is closed too, unless that is the repository which the command works in."""
    whole = [environment.root] if environment.plain else []
    history = [] if environment.root in writable else [environment.root / ".git"]
    return [*whole, *history, *environment.places, *environment.cases, environment.root / ".env"]

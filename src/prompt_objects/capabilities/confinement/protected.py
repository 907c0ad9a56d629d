"""Which files a command must not read or change: those that are closed to file primitives, but for
what git needs in order to commit.
"""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from prompt_objects.capabilities.confinement.scan import Notable, scan
from prompt_objects.environment.closed import EnvironmentFiles, looks_like_environment
from prompt_objects.environment.git_settings import run_git
from prompt_objects.environment.known import real
from prompt_objects.environment.layout import ENV_FILE

# What git takes programs, or the place of other settings, from.
_STEERING = ("config", "config.worktree", "commondir", "gitdir", "hooks")
_ENV_FILE = re.compile(ENV_FILE, re.I)
# All that `git init` and `git clone` write, and what tests set in the repositories that they make.
_HARMLESS_SETTING = re.compile(
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|autocrlf"
    r"|precomposeunicode)|extensions\.(objectformat|refstorage)|user\.(name|email)|gc\.auto"
    r"|(commit|tag)\.gpgsign|remote\.[^.]+\.(url|fetch)|branch\..+\.(remote|merge)"
)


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


def can_harm(path: Path) -> bool:
    """For a new file with a protected name. So that `git init` and `git worktree add` work."""
    if path.is_symlink():
        return True
    if path.is_dir():
        is_venv = path.name == ".env" and (path / "pyvenv.cfg").exists()
        return not is_venv and any(not each.name.endswith(".sample") for each in path.iterdir())
    if not path.is_file():
        return True
    if path.match(".git/worktrees/*/gitdir") or path.match(".git/worktrees/*/commondir"):
        return path.name == "commondir" and _start_of(path) not in (b"../..\n", b"")
    if path.name != "config":
        return True
    asked = ("config", "--file", str(path), "--no-includes", "--list", "--null")
    settings = run_git(Path("/"), *asked).split("\0")[:-1]
    return not settings or not all(
        _HARMLESS_SETTING.fullmatch(each.partition("\n")[0]) and "::" not in each
        for each in settings
    )


def is_scratch_repository(git: Path) -> bool:
    """As `cargo new` or a test leaves one, with no remote and no hook."""
    with suppress(OSError):
        if git.name == ".git" and b"[remote" not in _start_of(git / "config"):
            return not any(map(can_harm, filter(os.path.lexists, (git / n for n in _STEERING))))
    return False


def worktree_named_in(gitdir: Path) -> Path:
    return real(gitdir.parent / os.fsdecode(_start_of(gitdir).rstrip(b"\n").replace(b"\0", b"")))


def _start_of(file: Path) -> bytes:
    """A command may have made it huge, or a pipe."""
    with suppress(OSError), os.fdopen(os.open(file, os.O_RDONLY | os.O_NONBLOCK), "rb") as opened:
        return opened.read(8192) or b""
    return b"?"


def closed_files(environment: EnvironmentFiles, writable: Collection[Path]) -> list[Path]:
    """Its history is closed too, unless that is the repository which the command works in."""
    whole = [environment.root] if environment.plain else []
    history = [] if environment.root in writable else [environment.root / ".git"]
    return [*whole, *history, *environment.places, *environment.cases, environment.root / ".env"]

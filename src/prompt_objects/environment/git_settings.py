"""The settings of the user's own git, and the files from which it takes settings and programs."""

import os
import shlex
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_VARIABLES = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")
_MOST_CACHED = 1000


@dataclass(frozen=True)
class GitSettings:
    values: list[tuple[str, str]]
    files: list[Path]
    """Its config files, those that they include, its hooks, and scripts that a setting runs."""


_cache: dict[tuple[Path | str | None, ...], tuple[GitSettings, list[int]]] = {}


def git_settings(workdir: Path) -> GitSettings:
    """Git is asked again only if one of the files has changed, as every command comes here."""
    key = (workdir, *map(os.environ.get, _VARIABLES))

    def versions(settings: GitSettings) -> list[int]:
        return [_changed_at(each) for each in (workdir, workdir / ".git/config", *settings.files)]

    if (known := _cache.get(key)) and versions(known[0]) == known[1]:
        return known[0]
    if len(_cache) > _MOST_CACHED:
        _cache.clear()
    settings = _read(workdir)
    _cache[key] = settings, versions(settings)
    return settings


def config_folder() -> Path:
    return Path(os.path.expanduser(os.environ.get("XDG_CONFIG_HOME") or "~/.config"), "git")  # noqa: PTH111


def _changed_at(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_ctime_ns
    return 0


def _read(workdir: Path) -> GitSettings:
    found, values = [Path(os.path.expanduser("~/.gitconfig")), config_folder()], []  # noqa: PTH111
    top = Path(run_git(workdir, "rev-parse", "--show-toplevel").strip() or workdir)
    fields = run_git(top, "config", "--list", "--show-origin", "--null").split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        found.append(file := top / origin.removeprefix("file:"))
        key, _, value = setting.partition("\n")
        values.append((key, value))
        is_include = key.startswith("include") and key.endswith(".path")
        if is_include or key == "core.hookspath":
            found.append((file.parent if is_include else top) / os.path.expanduser(value))  # noqa: PTH111
        elif not key.endswith(("excludesfile", "attributesfile", ".template")):
            with suppress(ValueError):
                words = (top / each for each in shlex.split(value.removeprefix("!")))
                found += filter(os.path.isfile, words)
    if hooks := run_git(top, "rev-parse", "--git-path", "hooks").strip():
        # A hook is often a link to a script of the project.
        found += [top / hooks, *filter(os.path.islink, (top / hooks).glob("*"))]
    return GitSettings(values, list(dict.fromkeys(found)))


def run_git(folder: Path, *arguments: str) -> str:
    """Its output, for commands that run nothing which a repository's settings name."""
    variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    with suppress(OSError):
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        return os.fsdecode(done.stdout)
    return ""

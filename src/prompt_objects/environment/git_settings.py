"""The files from which the user's own git takes settings and programs."""

import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path


def files_that_steer_git(workdir: Path) -> list[Path]:
    """Its config files, those that they include, its hooks, and scripts that a setting runs."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    found = [Path(os.path.expanduser(each)) for each in ("~/.gitconfig", f"{config_home}/git")]  # noqa: PTH111
    top = Path(_git(workdir, "rev-parse", "--show-toplevel").strip() or workdir)
    fields = _git(top, "config", "--list", "--show-origin", "--null").split("\0")
    for origin, setting in zip(fields[::2], fields[1::2], strict=False):
        found.append(file := top / origin.removeprefix("file:"))
        key, _, value = setting.partition("\n")
        is_include = key.startswith("include") and key.endswith(".path")
        if is_include or key == "core.hookspath":
            found.append((file.parent if is_include else top) / os.path.expanduser(value))  # noqa: PTH111
        elif not key.endswith(("excludesfile", "attributesfile", ".template")):
            with suppress(ValueError):
                words = (top / each for each in shlex.split(value.removeprefix("!")))
                found += filter(os.path.isfile, words)
    # A hook is often a link to a script of the project.
    hooks = _git(top, "rev-parse", "--git-path", "hooks").strip()
    return found + list((top / hooks).glob("*") if hooks else ())


def _git(folder: Path, *arguments: str) -> str:
    """Neither command reads the index, so no setting makes them run anything."""
    names = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")
    variables = {name: os.environ[name] for name in names if name in os.environ}
    with suppress(OSError):
        done = subprocess.run(["git", *arguments], cwd=folder, env=variables, capture_output=True)
        return os.fsdecode(done.stdout)
    return ""

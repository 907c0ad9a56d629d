"""The system, the user's tools and the variables that a sandboxed command is given."""

import os
import re
import sys
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from prompt_objects.environment.closed import ways_to
from prompt_objects.environment.known import real

_SYSTEM = (
    *("/usr", "/etc", "/opt", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/home/linuxbrew/.linuxbrew", "/var/cache/fontconfig"),
    *("/System", "/Library", "/Applications", "/var/select"),
    *("/var/db/timezone", "/var/db/dyld"),
)
# Only root could read these anyway.
_SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh"),
    *("/etc/ssl/private", "/Library/Keychains", "/System/Volumes/Data"),
)
# What the programs of version managers lead to, and packages that builds need.
_IN_HOME = (
    *(".rustup", ".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository", ".volta/tools"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx/venvs"),
    *(".local/pipx/venvs", ".local/share/mise/installs", ".local/share/virtualenvs"),
    *(".cache/pypoetry/virtualenvs", ".cache/ms-playwright", ".cache/node/corepack"),
)
# An installation's other entries may be settings with tokens, or a whole project.
_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg", "conda-meta")
_RESCAN_SECONDS = 300
_NAMED_PROGRAM = re.compile(r"""(?:^|[\s'"=:])(~?[/.][^\s'";&|:]*)/bin/""")
_PASSED = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_\w+|EMAIL|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)"
    r"|VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH|NODE_PATH|(PYENV|RBENV)_(ROOT|VERSION)|NVM_DIR"
    r"|GOROOT|GOPATH|GEM_PATH|(GEM|JAVA|CARGO|RUSTUP|VOLTA)_HOME|LD_LIBRARY_PATH"
)


def user_home() -> Path:
    return real(os.path.expanduser("~"))  # noqa: PTH111 (Path's own raises for an unknown user)


def listed_path(root: Path, written: str) -> Path:
    """An entry of `command_paths`, as a shell in the environment's folder would take it."""
    return Path(os.path.abspath(root / os.path.expanduser(os.path.expandvars(written))))  # noqa: PTH100, PTH111


class Reached(NamedTuple):
    """Resolved paths, and the links on the way to them, which programs may name."""

    paths: frozenset[Path] = frozenset()
    links: frozenset[Path] = frozenset()

    def union(self, other: "Reached") -> "Reached":
        return Reached(self.paths | other.paths, self.links | other.links)


def reached(paths: Iterable[Path], writable: Collection[Path]) -> Reached:
    """Of those that exist, unless a command could have changed where they lead."""
    targets, on_the_way = set(), set()
    for path in filter(os.path.exists, dict.fromkeys(paths)):
        target, *links = ways_to([path])
        if not any(link.is_relative_to(each) for link in links for each in writable):
            targets.add(target)
            on_the_way.update(links)
    return Reached(frozenset(targets), frozenset(on_the_way))


@cache
def system() -> Reached:
    return reached(map(Path, _SYSTEM), ())


def system_secrets() -> frozenset[Path]:
    return reached(map(Path, _SYSTEM_SECRETS), ()).paths


def toolchain(command: str, writable: tuple[Path, ...]) -> Reached:
    """The folders of the PATH with their libraries, and each virtual environment in use. The first
    of the `writable` folders is the working directory.
    """
    settings = [os.environ.get(name, "") for name in ("PATH", "VIRTUAL_ENV", "JAVA_HOME", "GOROOT")]
    found = _installed(user_home(), writable, int(time.monotonic() / _RESCAN_SECONDS), *settings)
    # A command may have chosen these, so only an installation of Python counts.
    for name in {".venv", "venv", *_NAMED_PROGRAM.findall(command)[:20]}:
        if os.path.exists(venv := writable[0] / os.path.expanduser(name)):  # noqa: PTH110, PTH111
            found = found.union(_narrow(_parts_of_python(real(venv)), writable))
    return found


@lru_cache(maxsize=32)
def _installed(
    home: Path, writable: tuple[Path, ...], _period: int, path: str, venv: str, *others: str
) -> Reached:
    found = [*(home / each for each in _IN_HOME), *map(Path, filter(None, others))]
    prefixes = [sys.prefix, venv]
    for folder in (Path(each) for each in path.split(os.pathsep) if each.startswith("/")):
        found.append(folder)
        if folder.name == "shims":
            found.append(folder.parent)
        elif folder.name == "bin":
            found += (folder.parent / each for each in _PARTS)
            prefixes.append(str(folder.parent))
            if os.path.exists(folder.parent / "conda-meta"):  # noqa: PTH110
                found += (folder.parent / "share", *folder.parent.glob("*-conda-*"))
    found += (part for each in filter(None, prefixes) for part in _parts_of_python(real(each)))
    return _narrow(found, writable)


def _narrow(paths: Iterable[Path], writable: tuple[Path, ...]) -> Reached:
    """Less any folder that holds the home folder or the project."""
    found, too_wide = reached(paths, writable), (user_home(), writable[0], Path("/tmp"))
    wanted = (each for each in found.paths if not any(p.is_relative_to(each) for p in too_wide))
    return found._replace(paths=frozenset(wanted))


def _parts_of_python(prefix: Path) -> list[Path]:
    return [each / part for each in _pythons(prefix) for part in _PARTS]


def _pythons(prefix: Path) -> Iterator[Path]:
    """A virtual environment and the Python that it was made from, or just a Python."""
    is_venv = os.path.isfile(prefix / "pyvenv.cfg")  # noqa: PTH113
    if is_venv:
        yield prefix
    with suppress(OSError):
        for program in ways_to([prefix / "bin" / "python"]) if is_venv else [prefix / "bin" / "_"]:
            if any(program.parent.parent.glob("lib/python3*/os.py")):
                yield program.parent.parent


def variables(given: Mapping[str, str], also: Collection[str], temporary: Path) -> dict[str, str]:
    """Any other variable may hold a token. Tools keep their caches where they can write."""
    return {
        "TMPDIR": str(temporary),
        "XDG_CACHE_HOME": f"{temporary}/.cache",
        "npm_config_cache": f"{temporary}/.cache/npm",
        "npm_config_update_notifier": "false",
        # Compiled files would litter the project, and Python trusts one for a whole second.
        "PYTHONDONTWRITEBYTECODE": "1",
    } | {name: value for name, value in given.items() if name in also or _PASSED.fullmatch(name)}

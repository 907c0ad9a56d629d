"""The system, the user's tools and the variables that a sandboxed command is given."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from prompt_objects.environment.closed import ways_to
from prompt_objects.environment.known import real

SYSTEM = (
    *("/usr", "/etc", "/opt", "/sys", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"),
    *("/home/linuxbrew/.linuxbrew", "/var/cache/fontconfig"),
    *("/System", "/Library", "/Applications", "/var/db/timezone", "/var/select"),
)
# Only root could read these anyway.
SYSTEM_SECRETS = (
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
_NAMED_PROGRAM = re.compile(r"""(?:^|[\s'"=:])(~?[/.][^\s'";&|:]*)/bin/""")
_PASSED = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_\w+|EMAIL|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL)"
    r"|VIRTUAL_ENV|CONDA_PREFIX|PYTHONPATH|NODE_PATH|(PYENV|RBENV)_(ROOT|VERSION)|NVM_DIR"
    r"|GOROOT|GOPATH|GEM_PATH|(GEM|JAVA|CARGO|RUSTUP|VOLTA)_HOME|LD_LIBRARY_PATH"
)


def user_home() -> Path:
    return real(os.path.expanduser("~"))  # noqa: PTH111 (Path's own raises for an unknown user)


def toolchain(workdir: Path, command: str, writable: Collection[Path]) -> set[Path]:
    """The folders of the PATH with their libraries, and each virtual environment in use."""
    home, found = user_home(), []
    venvs = [sys.prefix, os.environ.get("VIRTUAL_ENV", ""), ".venv", "venv"]
    venvs += _NAMED_PROGRAM.findall(command)[:20]
    for folder in (Path(each) for each in os.get_exec_path() if each.startswith("/")):
        found.append(folder)
        if folder.name == "shims" and folder.parent != home:
            found.append(folder.parent)
        elif folder.name == "bin":
            found += (folder.parent / each for each in _PARTS)
            venvs.append(str(folder.parent))
    found += (home / each for each in _IN_HOME)
    found += (Path(os.environ[name]) for name in ("JAVA_HOME", "GOROOT") if os.environ.get(name))
    # A command may have chosen these, so only an installation of Python counts.
    for venv in {real(workdir / os.path.expanduser(each)) for each in venvs if each}:  # noqa: PTH111
        found += (prefix / each for prefix in _pythons(venv) for each in _PARTS)
    too_wide = (home, workdir, Path("/tmp"))
    return {
        path
        for path in beyond_reach(found, writable)
        if not any(each.is_relative_to(path) for each in too_wide)
    }


def beyond_reach(paths: Iterable[Path], writable: Collection[Path]) -> Iterator[Path]:
    """Those that exist, unless a command could have changed where they lead."""
    for path in filter(os.path.exists, dict.fromkeys(paths)):
        _, *links = ways_to([path])
        if not any(link.is_relative_to(each) for link in links for each in writable):
            yield path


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

"""Telling a model what the sandbox has stopped. Programs report it as any other failure."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from prompt_objects.capabilities.confinement.rules import Rules
from prompt_objects.core.text import one_line
from prompt_objects.environment.known import real

_NETWORK = re.compile(
    r"network is unreachable|could not resolve|name resolution|name or service not known"
    r"|EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED|connection refused|(failed to|cannot) connect",
    re.I,
)
_WRITE = re.compile(
    r"read-only file system|EROFS|resource busy|EBUSY|operation not permitted|cross-device", re.I
)
_GIT_CONFIG = re.compile(r"could not (write|lock|commit) config")
_MISSING = re.compile(r"no such file|not found|ENOENT|cannot find|permission denied|EACCES", re.I)
_WORD = re.compile(r"[^\s'\"`:;,=()<>|&\[\]‘’]+")  # noqa: RUF001 (GNU tools quote paths so)
OWN_LOCALHOST = (
    "[Sandbox: if this is a server, no other command and no person can reach it. To try one, start "
    "it and its client in one command. To serve a person, use unsandboxed: true.]"
)
_EXAMINED = 20_000
_WAY_OUT = "If the task needs this, call again with unsandboxed: true, which asks a person."


def note_on(command: str, output: str, workdir: Path, rules: Rules | None) -> str:
    """Empty if nothing points to the sandbox."""
    output = output[-_EXAMINED:]
    causes = list(_causes(command[:_EXAMINED], output, workdir, rules))
    return f"[Sandbox: {' '.join(causes)} {_WAY_OUT}]" if causes else ""


def _causes(command: str, output: str, workdir: Path, rules: Rules | None) -> Iterator[str]:
    if _NETWORK.search(output):
        yield "There is no network, and each command has a localhost of its own."
    if _GIT_CONFIG.search(output):
        yield "Git's config cannot be changed. For one command, use `git -c name=value`."
    elif _WRITE.search(output):
        yield (
            f"Only {workdir} and $TMPDIR can be written, apart from .env files, git's hooks and "
            "the files of Prompt Objects."
        )
    failures = "\n".join(filter(_MISSING.search, output.splitlines()))
    words = _WORD.findall(f"{failures}\n{command}")[:200] if failures else []
    paths = (real(workdir / os.path.expanduser(each)) for each in words if "\0" not in each)  # noqa: PTH111
    if hidden := next((p for p in paths if rules and _is_hidden(p, workdir, rules)), None):
        yield f"{one_line(str(hidden))} cannot be seen from inside, whether or not it exists."
    if "not a git repository" in output and any((p / ".git").exists() for p in workdir.parents):
        yield "A repository above the working directory cannot be seen from inside."


def _is_hidden(path: Path, workdir: Path, rules: Rules) -> bool:
    is_private = path.is_relative_to("/tmp") and not workdir.is_relative_to(Path(*path.parts[:3]))
    is_system = path.parts[1:2] in ((), ("proc",), ("dev",))
    return rules.access(path) == "hide" and not (is_private or is_system)


def note_on_moved(paths: Collection[Path], workdir: Path) -> str:
    if not paths:
        return ""
    names = one_line(", ".join(os.path.relpath(each, workdir) for each in paths), 500)
    return (
        f"[Sandbox: removed {names}. A sandboxed command may not leave .env files, or what git or "
        f"Prompt Objects would run later. {_WAY_OUT}]"
    )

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
    r"|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ECONNREFUSED)\b|connection refused"
    r"|(failed to|cannot) connect",
    re.I,
)
_WRITE = re.compile(
    r"read-only file system|\b(EROFS|EBUSY)\b|resource busy|operation not permitted|cross-device",
    re.I,
)
_GIT_CONFIG = re.compile(r"could not (write|lock|commit) config")
_GIT_STOPPED = re.compile(r"would be overwritten by .*(?:\n\t.*)+|.*: can only add regular files")
_MISSING = re.compile(
    r"no such file|not found|\b(ENOENT|EACCES)\b|cannot find|permission denied", re.I
)
_WORD = re.compile(r"[^\s'\"`:;,=()<>|&\[\]‘’]+")  # noqa: RUF001 (GNU tools quote paths so)
OWN_LOCALHOST = (
    "[Sandbox: if this is a server, no other command and no person can reach it. To try one, start "
    "it and its client in one command. To serve a person, use unsandboxed: true.]"
)
_PROTECTED = ".env files, git's hooks, folders on the PATH and what Prompt Objects loads"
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
        if "config-file failed" in output:
            yield "The branch was still renamed or deleted."
    elif refused := _lines(_WRITE, output):
        inside = (p for p in _paths(refused, workdir) if p.is_relative_to(workdir))
        if kept := next((p for p in inside if rules and rules.access(p) != "write"), None):
            yield f"{one_line(str(kept))} cannot be changed. Nor can {_PROTECTED}."
        else:
            yield f"Only {workdir} and $TMPDIR can be written, apart from {_PROTECTED}."
    stopped = "\n".join(_GIT_STOPPED.findall(output))
    top = next((p for p in (workdir, *workdir.parents) if os.path.lexists(p / ".git")), None)
    if closed := _hidden(stopped, top or workdir, rules):
        yield f"Git cannot read or replace {closed} from inside, and so takes it for changed."
    failures = _lines(_MISSING, output)
    if failures and (hidden := _hidden(f"{failures}\n{command}", workdir, rules)):
        yield f"{hidden} cannot be seen from inside, whether or not it exists."
    if "not a git repository" in output and top and rules and rules.access(top) == "hide":
        yield "A repository above the working directory cannot be seen from inside."


def _lines(pattern: re.Pattern[str], output: str) -> str:
    return "\n".join(filter(pattern.search, output.splitlines()))


def _paths(text: str, workdir: Path) -> Iterator[Path]:
    words = (each for each in _WORD.findall(text)[:200] if "\0" not in each)
    return (real(workdir / os.path.expanduser(each)) for each in words)  # noqa: PTH111


def _hidden(text: str, workdir: Path, rules: Rules | None) -> str:
    found = (each for each in _paths(text, workdir) if rules and _is_hidden(each, workdir, rules))
    return one_line(str(next(found, "")))


def _is_hidden(path: Path, workdir: Path, rules: Rules) -> bool:
    is_private = path.is_relative_to("/tmp") and not workdir.is_relative_to(Path(*path.parts[:3]))
    is_system = path.parts[1:2] in ((), ("proc",), ("dev",))
    is_path = os.path.exists(Path(*path.parts[:2]))  # noqa: PTH110 (not a URL's, or sed's /word/)
    return is_path and rules.access(path) == "hide" and not (is_private or is_system)


def note_on_moved(paths: Collection[Path], workdir: Path) -> str:
    if not paths:
        return ""
    names = one_line(", ".join(os.path.relpath(each, workdir) for each in paths), 500)
    return (
        f"[Sandbox: removed {names}. A sandboxed command may not leave .env files, or what git or "
        "Prompt Objects would run later. If a person made it just now, they can find it in the "
        f"environment's state folder, under blocked/. {_WAY_OUT}]"
    )

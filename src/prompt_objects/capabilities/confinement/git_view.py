"""Making git work in a sandbox, where the user's settings and the closed files are hidden."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

from prompt_objects.capabilities.confinement.rules import Rules
from prompt_objects.environment.git_settings import config_folder, git_settings, run_git

# Other settings may hold tokens, or name programs and keys that are out of reach.
_PASSED = re.compile(
    r"user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|safe\.directory|filter\.lfs\.\w+"
)
# A collection of garbage would be killed half way, when the command ends.
_FIXED = [("gc.auto", "0"), ("maintenance.auto", "false")]
_QUIET = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
# By name too, as git may move one, or check out one that the cleanup then takes away.
_ENV_FILES = [
    *(f":(glob,icase)**/{name}" for name in (".env", ".env.*", ".envrc")),
    *(f":(exclude,glob,icase)**/.env.{name}" for name in ("example", "sample", "template")),
]
# In a pipeline, several run at once, and only the last to end may clear the flags. Each has a file
# in `running`. They change the flags under a lock, or after five seconds without it.
_WRAPPER = """#!/bin/sh
running={running}
lock() {{ for _ in $(seq 500); do mkdir "$running.lock" && return; sleep 0.01; done; }} 2>/dev/null
flag() {{ {git} ls-files -z -- {closed} | {git} update-index "$1" -z --stdin; }} 2>/dev/null
lock
mkdir -p "$running" && : >"$running/$$"
flag --skip-worktree
rmdir "$running.lock" 2>/dev/null
{program} "$@"
status=$?
lock
rm -f "$running/$$"
rmdir "$running" 2>/dev/null && flag --no-skip-worktree
rmdir "$running.lock" 2>/dev/null
exit $status
"""


def prepare_git(workdir: Path, rules: Rules, folder: Path, temporary: Path) -> dict[str, str]:
    """Writes its files in `folder`, and gives the variables that make git use them.

    `temporary` is a folder that the command can write, by its path in the sandbox.
    """
    values = git_settings(workdir).values
    seen = (each for each in (workdir, *workdir.parents) if rules.access(each) != "hide")
    top = next((each for each in seen if os.path.lexists(each / ".git")), workdir)
    inside = (path for path, access in rules.items() if access == "hide")
    hidden = [str(each.relative_to(top)) for each in inside if each.is_relative_to(top)]
    ignored = b""
    with suppress(OSError):
        named = dict(values).get("core.excludesfile", config_folder() / "ignore")
        if (file := Path(os.path.expanduser(named))).is_absolute():  # noqa: PTH111
            ignored = file.read_bytes()
    patterns = "".join("\n/" + re.sub(r"([*?\[\\ ])", r"\\\1", each) for each in hidden)
    (folder / "ignore").write_bytes(ignored + os.fsencode(patterns))
    settings = [each for each in values if _PASSED.fullmatch(each[0])]
    settings += [*_FIXED, ("core.excludesfile", str(folder / "ignore"))]
    (folder / "gitconfig").write_bytes(os.fsencode("".join(map(_entry, settings))))
    variables = {"GIT_CONFIG_GLOBAL": str(folder / "gitconfig")}
    if _wrap_git(top, hidden, folder, temporary):
        variables["PATH"] = os.pathsep.join([str(folder / "bin"), *os.get_exec_path()])
    return variables


def restore_index(folder: Path) -> None:
    """The wrapper does this itself, unless it is killed."""
    with suppress(FileNotFoundError):
        top, *closed = os.fsdecode((folder / "closed").read_bytes()).split("\0")
        if flagged := _tracked(Path(top), closed)["S"]:
            run_git(Path(top), *_QUIET, "update-index", "--no-skip-worktree", "--", *flagged)


def _wrap_git(top: Path, hidden: list[str], folder: Path, temporary: Path) -> bool:
    """Git would take a hidden file that it tracks for changed or deleted, and commit that."""
    if not ((program := shutil.which("git")) and (top / ".git").exists()):
        return False
    closed = [*_ENV_FILES, *(f":(literal){each}" for each in hidden)]
    if not (tracked := _tracked(top, closed))["H"]:
        return False
    closed += (f":(exclude,literal){each}" for each in tracked["S"])  # The person's own flags stay.
    (folder / "closed").write_bytes(os.fsencode("\0".join([str(top), *closed])))
    git = shlex.join([program, "-C", str(top), *_QUIET])
    running = shlex.quote(str(temporary / f".git-{token_hex(8)}"))
    script = _WRAPPER.format(
        git=git, program=shlex.quote(program), closed=shlex.join(closed), running=running
    )
    (folder / "bin").mkdir()
    (folder / "bin" / "git").write_bytes(os.fsencode(script))
    (folder / "bin" / "git").chmod(0o700)
    return True


def _tracked(top: Path, patterns: list[str]) -> dict[str, list[str]]:
    """By tag: S if git is told to skip the file, and else H."""
    entries = run_git(top, *_QUIET, "ls-files", "-t", "-z", "--", *patterns).split("\0")
    return {tag: [each[2:] for each in entries if each.startswith(tag)] for tag in "HS"}


def _entry(setting: tuple[str, str]) -> str:
    section, _, name = setting[0].rpartition(".")
    section, _, subsection = section.partition(".")
    value = re.sub(r'["\\]', r"\\\g<0>", setting[1]).replace("\n", "\\n")
    header = f'{section} "{subsection}"' if subsection else section
    return f'[{header}]\n{name} = "{value}"\n'

"""Making git work in a sandbox, where the user's settings and the closed files are hidden."""

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from prompt_objects.capabilities.confinement.rules import Rules
from prompt_objects.environment.git_settings import config_folder, git_settings, run_git

# Other settings may hold tokens, or name programs and keys that are out of reach.
_PASSED = re.compile(
    r"user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|safe\.directory|filter\.lfs\.\w+"
)
# A collection of garbage would be killed half way, when the command ends.
_FIXED = [("gc.auto", "0"), ("maintenance.auto", "false")]
_QUIET = ("-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "--literal-pathspecs")
_WRAPPER = """#!/bin/sh
flag() {{ {git} -C {top} update-index "$1" -z --stdin <{tracked} 2>/dev/null; }}
flag --skip-worktree
{git} "$@"
status=$?
flag --no-skip-worktree
exit $status
"""


def prepare_git(workdir: Path, rules: Rules, folder: Path) -> dict[str, str]:
    """Writes its files in `folder`, and gives the variables that make git use them."""
    values = git_settings(workdir).values
    inside = (path for path, access in rules.items() if access == "hide")
    hidden = [str(each.relative_to(workdir)) for each in inside if each.is_relative_to(workdir)]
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
    if hidden and _wrap_git(workdir, hidden, folder):
        variables["PATH"] = os.pathsep.join([str(folder / "bin"), *os.get_exec_path()])
    return variables


def restore_index(workdir: Path, folder: Path) -> None:
    """The wrapper does this itself, unless it is killed."""
    with suppress(FileNotFoundError):
        tracked = os.fsdecode((folder / "tracked").read_bytes()).split("\0")[:-1]
        if flagged := _tracked(workdir, tracked, "S"):
            run_git(workdir, *_QUIET, "update-index", "--no-skip-worktree", "--", *flagged)


def _wrap_git(workdir: Path, hidden: list[str], folder: Path) -> bool:
    """Git would take a hidden file that it tracks for changed or deleted, and commit that."""
    git = shutil.which("git")
    if not (git and (workdir / ".git").exists() and (tracked := _tracked(workdir, hidden, "H"))):
        return False
    (folder / "tracked").write_bytes(os.fsencode("".join(f"{each}\0" for each in tracked)))
    places = {"git": git, "top": workdir, "tracked": folder / "tracked"}
    script = _WRAPPER.format_map({name: shlex.quote(str(each)) for name, each in places.items()})
    (folder / "bin").mkdir()
    (folder / "bin" / "git").write_bytes(os.fsencode(script))
    (folder / "bin" / "git").chmod(0o700)
    return True


def _tracked(workdir: Path, paths: list[str], tag: str) -> list[str]:
    """Git tags a file with S if it is told to skip it, and else with H."""
    entries = run_git(workdir, *_QUIET, "ls-files", "-t", "-z", "--", *paths).split("\0")
    return [each[2:] for each in entries if each.startswith(tag)]


def _entry(setting: tuple[str, str]) -> str:
    section, _, name = setting[0].rpartition(".")
    section, _, subsection = section.partition(".")
    value = re.sub(r'["\\]', r"\\\g<0>", setting[1]).replace("\n", "\\n")
    header = f'{section} "{subsection}"' if subsection else section
    return f'[{header}]\n{name} = "{value}"\n'

"""Telling of the commits that a tree made. The person's repository is only ever read."""

import shlex
from pathlib import Path

from prompt_objects.core.text import storable
from prompt_objects.environment.git_settings import run_git


def head_of(workdir: Path) -> str:
    """The commit and the branch, as `HASH refs/heads/NAME`. Empty if there is no commit."""
    words = run_git(workdir, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
    return storable(" ".join(words)) if len(words) == 2 else ""


def note_on_commits(workdir: Path, before: str, after: str) -> str | None:
    if (now := head_of(workdir)) == before:
        return None
    (old, _, old_branch), (new, _, new_branch) = before.partition(" "), after.partition(" ")
    note = (
        f"The run moved git's HEAD from {old[:8] or 'no commit'} to {new[:8] or 'no commit'}. "
        "Undo puts back files only, so its commits and branches remain."
    )
    if now != after or not new:  # There have been others since, which a reset would drop too.
        return note
    command = f"git reset {old[:12]}" if old else "git update-ref -d HEAD && git reset"
    if old and old_branch != new_branch:
        command = f"git symbolic-ref HEAD {shlex.quote(old_branch)} && git reset"
        if old_branch == "HEAD":
            command = f"git update-ref --no-deref HEAD {old[:12]} && git reset"
    return f"{note} To go back without touching any file: `{command}`"

"""Running git so that nothing of the user's set-up (hooks, signing, variables) plays a part."""

import getpass
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from prompt_objects.core.errors import StorageError
from prompt_objects.core.text import one_line

COMMITTER = ("Prompt Objects", "prompt-objects@localhost")
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.protectHFS=true",
    "core.bigFileThreshold=16m",
    "transfer.fsckObjects=true",
    "maintenance.auto=false",
    "commit.gpgSign=false",
    "log.showSignature=false",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
)
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]


def _inherited(*names: str) -> dict[str, str]:
    return {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", *names) if name in os.environ}


def _git(
    arguments: list[str], variables: dict[str, str], cwd: Path, stdin: bytes = b""
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            ["git", *arguments], env=variables, cwd=cwd, input=stdin, capture_output=True
        )
    except OSError as error:
        if error.filename != "git":
            raise StorageError(f"Cannot run git in {cwd}: {error.strerror}.") from None
        raise StorageError(
            "git is not installed, and an environment keeps its history in it. "
            "Install git and try again."
        ) from None


@dataclass(frozen=True)
class Repository:
    """Both folders are always named, so git never looks for a repository further up."""

    folder: Path
    worktree: Path

    def _isolated(self) -> dict[str, str]:
        return _inherited() | {
            "LC_ALL": "C",
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": str(self.worktree),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_COMMITTER_NAME": COMMITTER[0],
            "GIT_COMMITTER_EMAIL": COMMITTER[1],
        }

    def attempt(
        self, *arguments: str, stdin: bytes = b"", variables: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        variables = self._isolated() | (variables or {})
        return _git([*_OPTIONS, *arguments], variables, self.worktree, stdin)

    @contextmanager
    def stream(self, *arguments: str) -> Iterator[IO[bytes]]:
        """For output that may be large. Read it to its end."""
        with subprocess.Popen(
            ["git", *_OPTIONS, *arguments],
            env=self._isolated(),
            cwd=self.worktree,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            assert process.stdout
            yield process.stdout
        if process.returncode:
            raise StorageError(f"git {arguments[0]} failed in {self.worktree}.")

    def run(
        self, *arguments: str, stdin: bytes = b"", variables: dict[str, str] | None = None
    ) -> str:
        done = self.attempt(*arguments, stdin=stdin, variables=variables)
        if done.returncode:
            cause = one_line(done.stderr.decode(errors="replace"), 300)
            raise StorageError(f"git {arguments[0]} failed in {self.worktree}: {cause}")
        return done.stdout.decode(errors="replace").removesuffix("\n")

    def create(self) -> None:
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        self.run("-c", "init.defaultBranch=main", "init", "--quiet", "--template=")

    def has_commits(self) -> bool:
        return not self.attempt("rev-parse", "--verify", "--quiet", "HEAD").returncode

    def commit(self, summary: str) -> None:
        """All that is staged, in the person's name."""
        author = authored_by(*self.person())
        self.run("commit", "--quiet", "--allow-empty", "--message", summary, variables=author)

    def person(self) -> tuple[str, str]:
        """The user's name and address, as git knows them or else from their login."""
        variables = _inherited("HOME", "USERPROFILE", "XDG_CONFIG_HOME")
        name, email = (
            _git(["config", key], variables, self.worktree).stdout.decode(errors="replace").strip()
            for key in ("user.name", "user.email")
        )
        return name or _login(), email or f"{_login()}@localhost"


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "user"


def authored_by(name: str, email: str) -> dict[str, str]:
    return {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": email}

"""Making and reading the commits of an environment's repository.

A commit is built in an index of our own from given bytes, so it holds nothing else that a person
has staged, and no filter or hook has a say in it.
"""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from secrets import token_hex

from prompt_objects.core.errors import Conflict
from prompt_objects.core.text import one_line, storable
from prompt_objects.environment.versioning.git import Repository, authored_by

Contents = Mapping[str, bytes | None]
"""Files by their path. None means that there is no such file."""

_LOCK_PATIENCE = 2.0
_LONGEST_WRITE = 60.0
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


@dataclass(frozen=True)
class Commit:
    hash: str
    author: str
    date: str
    summary: str
    reason: str
    run_id: str | None
    change_id: str | None
    paths: tuple[str, ...]
    check: str = ""

    def mentions(self, text: str) -> bool:
        """Whether each word is in what it says, its author or its files, or begins its hash."""
        said = " ".join((self.summary, self.reason, self.check, self.author, *self.paths)).lower()
        return all(
            word in said or (len(word) >= 4 and self.hash.startswith(word))
            for word in text.lower().split()
        )


def message(
    summary: str,
    reason: str = "",
    run_id: str | None = None,
    change_id: str | None = None,
    check: str = "",
) -> str:
    """Each field is kept to one line, so that a model's words cannot pass for another field."""
    fields = {"Reason": reason, "Check": check, "Run": run_id, "Change": change_id}
    lines = [f"{key}: {one_line(value, 2000)}\n" for key, value in fields.items() if value]
    return storable(f"{one_line(summary)}\n\n{''.join(lines)}")


class Commits:
    def __init__(self, repository: Repository, state: Path) -> None:
        self._git = repository
        self._index = state / "git-index"
        self._mark = state / "git-in-use"

    def resolve(self, revision: str) -> str | None:
        done = self._git.attempt("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        return None if done.returncode else done.stdout.decode().strip()

    def content(self, revision: str, path: str) -> bytes | None:
        """A file's content in a commit or, with no revision, in the index."""
        done = self._git.attempt("cat-file", "blob", f"{revision or ':0'}:{path}")
        return None if done.returncode else done.stdout

    def contents(self, revisions: Sequence[str], path: str) -> list[bytes | None]:
        """As `content` for each, with one git process for all."""
        asked = "".join(f"{revision}:{path}\n" for revision in revisions).encode()
        output = BytesIO(self._git.attempt("cat-file", "--batch", stdin=asked).stdout)
        found: list[bytes | None] = []
        for _ in revisions:
            size = output.readline().rpartition(b" ")[2].strip()  # Or the word "missing".
            found.append(output.read(int(size) + 1)[:-1] if size.isdigit() else None)
        return found

    def log(self, *selection: str) -> list[Commit]:
        """Newest first."""
        if not (head := self.resolve("HEAD")):
            return []
        return _log(self._git, *selection) if selection else list(_whole_log(self._git, head))

    def add(self, contents: Contents, author: tuple[str, str], text: str, head: str | None) -> str:
        """Commit these files, if HEAD is still `head`. The branch moves last, so it is atomic."""
        ours = {"GIT_INDEX_FILE": str(self._index)}
        width = 64 if self._git.run("rev-parse", "--show-object-format") == "sha256" else 40
        self._git.run("read-tree", head or "--empty", variables=ours)
        listed = self._git.run("ls-files", "--stage", "-z", "--", *contents, variables=ours)
        executable = re.findall(r"(?:^|\0)100755 [^\t]*\t([^\0]*)", listed)
        entries = "".join(
            f"0 {'0' * width}\t{path}\0"
            if data is None
            else f"{100755 if path in executable else 100644} {self._blob(data)}\t{path}\0"
            for path, data in contents.items()
        ).encode()
        self._git.run("update-index", "-z", "--index-info", stdin=entries, variables=ours)
        tree = self._git.run("write-tree", variables=ours)
        parent = ["-p", head] if head else []
        commit = self._git.run(
            "commit-tree", tree, *parent, stdin=text.encode(), variables=authored_by(*author)
        )
        self._git.run("update-index", "-z", "--index-info", stdin=entries)
        self._git.run("update-ref", "-m", text.partition("\n")[0], "HEAD", commit, head or "")
        return commit

    def unstage(self, paths: Iterable[str]) -> None:
        """What a failed commit has left in the index would pass for a person's."""
        self._git.attempt("reset", "--quiet", "--", *paths)

    def _blob(self, data: bytes) -> str:
        return self._git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=data)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Leaves a mark while we use git, so that after a crash we know which locks were ours."""
        self._clear_locks()
        self._mark.touch()
        try:
            yield
        finally:
            self._mark.unlink(missing_ok=True)

    def _clear_locks(self) -> None:
        branch = self._git.attempt("symbolic-ref", "--quiet", "HEAD").stdout.decode().strip()
        locks = self._paths("index.lock", "HEAD.lock", f"{branch or 'HEAD'}.lock")
        deadline = time.monotonic() + _LOCK_PATIENCE
        while any(lock.exists() for lock in locks) and time.monotonic() < deadline:
            time.sleep(0.02)
        for lock in filter(Path.exists, locks):
            if not self._was_ours(lock):
                raise Conflict(
                    f"Another git command is at work in {self._git.worktree}. Try again when it "
                    f"ends; if none is running, delete {lock}."
                )
            lock.unlink()
        for each in (self._index, self._index.with_suffix(".lock")):
            each.unlink(missing_ok=True)
        if any(each.exists() for each in self._paths(*_UNFINISHED)):
            raise Conflict(
                f"A git merge or rebase is unfinished in {self._git.worktree}. "
                "A person has to finish or abort it first."
            )

    def _was_ours(self, lock: Path) -> bool:
        if not self._mark.exists():
            return False
        return 0 <= lock.stat().st_mtime - self._mark.stat().st_mtime < _LONGEST_WRITE

    def _paths(self, *names: str) -> list[Path]:
        options = [word for name in names for word in ("--git-path", name)]
        lines = self._git.run("rev-parse", *options).split("\n")
        return [self._git.worktree / line for line in lines]


def _log(git: Repository, *selection: str) -> list[Commit]:
    start = token_hex(16)
    layout = f"--format={start}%H%x00%an%x00%aI%x00%B"
    output = git.run("log", "-z", "--name-only", "--no-renames", layout, *selection)
    return [_commit(record) for record in output.split(start)[1:]]


@lru_cache(maxsize=2)
def _whole_log(git: Repository, head: str) -> list[Commit]:
    """Each page and each search of a long history would read all of it again."""
    return _log(git, head, "--")


def _commit(record: str) -> Commit:
    commit, author, date, text, *paths = record.split("\0")
    summary, _, body = text.partition("\n")
    fields = {key: value for key, _, value in (line.partition(": ") for line in body.split("\n"))}
    reason = fields.get("Reason", "" if fields.keys() & {"Change", "Check"} else body.strip())
    changed = tuple(filter(None, (path.removeprefix("\n") for path in paths)))
    return Commit(
        commit,
        author,
        date,
        summary,
        reason,
        fields.get("Run"),
        fields.get("Change"),
        changed,
        fields.get("Check", ""),
    )

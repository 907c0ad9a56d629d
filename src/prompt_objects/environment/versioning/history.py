"""Every change to a definition is a commit, and no person's edit is ever lost to one."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from uuid import uuid4

from filelock import FileLock

from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound, StorageError, suggest
from prompt_objects.core.text import one_line
from prompt_objects.environment.files import (
    FileError,
    decode,
    encode_like,
    read_text,
    write_atomically,
)
from prompt_objects.environment.formats.object_file import parse_object
from prompt_objects.environment.layout import MANIFEST, object_files
from prompt_objects.environment.location import Location
from prompt_objects.environment.versioning.commits import Commit, Commits, Contents, message
from prompt_objects.environment.versioning.git import Repository
from prompt_objects.environment.versioning.undo import undo
from prompt_objects.environment.versioning.unfinished import UnfinishedChange


class GitHistory:
    """Blocking. Hold `lock()` around `check`, `apply`, `save` and `put_back`."""

    def __init__(self, location: Location) -> None:
        root = location.root
        self._location = location
        # A repository is the environment's own only if the manifest is at its top.
        is_own = not location.plain and (root / ".git").exists() and (root / MANIFEST).exists()
        self._git = Repository(root / ".git" if is_own else location.sidecar / "history.git", root)
        self._commits = Commits(self._git, location.state)
        self._note = location.state / "unfinished-change.json"

    @property
    def repository(self) -> Repository:
        return self._git

    @contextmanager
    def lock(self) -> Iterator[None]:
        """First finishes a change that a crash cut off, or its text would pass for a person's."""
        with FileLock(self._location.state / "definitions.lock", thread_local=False):
            if change := UnfinishedChange.read(self._note):
                self._finish(change)
            yield

    def is_unfinished(self, change_id: str) -> bool:
        change = UnfinishedChange.read(self._note)
        return change is not None and change.change_id == change_id

    def check(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            if not _holds(self._read(edit.path), edit.old):
                raise _changed(edit)

    def apply(
        self,
        edits: Sequence[Edit],
        *,
        summary: str,
        author: str | None = None,
        reason: str = "",
        run_id: str | None = None,
        change_id: str | None = None,
        check: str = "",
    ) -> str:
        """Write and commit, as an object or, with no author, as the person. Returns the hash.

        After a crash at any point, the same call finishes the change.
        """
        if made := self.made(change_id := change_id or str(uuid4())):
            return made
        present = {edit.path: self._read(edit.path) for edit in edits}
        for edit in edits:
            if not _holds(present[edit.path], edit.old) and not _holds(
                present[edit.path], edit.new
            ):
                raise _changed(edit)
        wanted = {
            edit.path: None if edit.new is None else encode_like(edit.new, present[edit.path])
            for edit in edits
        }
        identity = (author, f"{author}@prompt-objects.localhost") if author else self._git.person()
        text = message(summary, reason, run_id, change_id, check)
        return self._commit(present, wanted, identity, text, change_id)

    def save(self, path: str, text: str | None, summary: str, check: str = "") -> str:
        """Write or delete a file as the person, whatever it holds now. Returns the hash."""
        present = self._read(path)
        wanted = None if text is None else encode_like(text, present)
        return self._commit(
            {path: present}, {path: wanted}, self._git.person(), message(summary, check=check)
        )

    def put_back(self, path: str, data: bytes, summary: str, reason: str) -> Commit:
        """Write a file that is gone, byte for byte, as the person."""
        if self._read(path) is not None:
            raise Conflict(f"{path} exists again. Rename or delete that file, then restore this.")
        text = message(summary, reason)
        return self.find(self._commit({path: None}, {path: data}, self._git.person(), text))

    def log(self, po_name: str | None = None) -> list[Commit]:
        """Newest first. For an object: the changes to its file, and those that it made."""
        commits = self._commits.log()
        if po_name is None:
            return commits
        files = self._object_files()
        chosen = [
            commit
            for commit in commits
            if (commit.author == po_name and commit.change_id)
            or any(files.get(path, PurePosixPath(path).stem) == po_name for path in commit.paths)
        ]
        if not chosen and po_name not in files.values():
            raise NotFound(f"There is no object {po_name!r}. {suggest(po_name, files.values())}")
        return chosen

    def diff(self, commit: str) -> str:
        options = ("--format=", "--no-color", "--no-ext-diff", "--no-textconv")
        return self._git.run("show", *options, self.find(commit).hash) + "\n"

    def contents(self, path: str, commits: Sequence[str]) -> list[bytes | None]:
        """A file as it was in each of these commits."""
        return self._commits.contents(commits, path)

    def revert(self, commit_prefix: str) -> Commit:
        """Undo one commit in a new one, and keep all that came after it."""
        with self.lock():
            return self._revert(self.find(commit_prefix))

    def _revert(self, commit: Commit) -> Commit:
        short = commit.hash[:8]
        if not self._commits.resolve(f"{commit.hash}^") or self._commits.resolve(
            f"{commit.hash}^2"
        ):
            raise InvalidInput(f"{short} is the first commit or a merge. Revert a later change.")
        present = {path: self._read(path) for path in commit.paths}
        undone = {path: self._undone(commit, path, present[path]) for path in commit.paths}
        if undone == present:
            raise Conflict(f"{short} is already undone, so there is nothing to revert.")
        wanted = {path: data for path, data in undone.items() if data != present[path]}
        text = message(f'Revert "{commit.summary}"', f"Undoes {short} by {commit.author}.")
        return self.find(self._commit(present, wanted, self._git.person(), text))

    def _undone(self, commit: Commit, path: str, present: bytes | None) -> bytes | None:
        before = self._commits.content(f"{commit.hash}^", path)
        after = self._commits.content(commit.hash, path)
        if present in (before, after):
            return before
        if (
            before
            and after
            and present
            and (merged := undo(self._git, path, before, after, present))
        ):
            return merged
        later = [each.hash[:8] for each in self._commits.log(f"{commit.hash}..HEAD", "--", path)]
        advice = f"Revert {', '.join(later[:5])} first, or edit" if later else "Edit"
        raise Conflict(
            f"{path} has changed since {commit.hash[:8]}, and reverting would lose that. "
            f"{advice} the file by hand."
        )

    def made(self, change_id: str) -> str | None:
        """The hash of a change's commit, if it has one."""
        recorded = one_line(change_id, 2000)
        found = self._commits.log("--fixed-strings", f"--grep=Change: {recorded}")
        return next((each.hash for each in found if each.change_id == recorded), None)

    def find(self, prefix: str) -> Commit:
        is_hex = re.fullmatch(r"[0-9a-fA-F]{4,64}", prefix)
        if not is_hex or not (commit := self._commits.resolve(prefix.lower())):
            raise NotFound(
                f"No one commit starts with {one_line(prefix, 70)!r}. "
                "Give four or more characters of one that `history` lists."
            )
        return self._commits.log("-1", commit)[0]

    def _commit(
        self,
        present: Contents,
        wanted: Contents,
        author: tuple[str, str],
        text: str,
        change_id: str | None = None,
    ) -> str:
        self._ensure_repository()
        with self._commits.writing():
            self._keep_persons_edits(present, wanted)
            for path, data in wanted.items():
                if self._read(path) not in (present[path], data):
                    raise Conflict(f"{path} was edited just now. Try again.")
            before = {path: present[path] for path in wanted}
            UnfinishedChange(
                before=before, after=dict(wanted), author=author, message=text, change_id=change_id
            ).write(self._note)
            try:
                self._write(wanted)
                made = self._commits.add(wanted, author, text, self._commits.resolve("HEAD"))
            except StorageError:
                with suppress(StorageError):  # If it cannot be undone, it stays to be finished.
                    self._write({p: before[p] for p in wanted if self._read(p) == wanted[p]})
                    self._commits.unstage(wanted)
                    self._note.unlink()
                raise
            self._note.unlink()
            return made

    def _finish(self, change: UnfinishedChange) -> None:
        """What a person has saved or committed in its files since the crash stays as it is."""
        self._ensure_repository()
        with self._commits.writing():
            # Read once: the dead process's last git command may still move the branch.
            head = self._commits.resolve("HEAD")
            if not (change.change_id and self.made(change.change_id)):
                left = {
                    path: data
                    for path, data in change.after.items()
                    if change.before[path] in (data, self._commits.content(head or "HEAD", path))
                }
                self._write({p: left[p] for p in left if self._read(p) == change.before[p]})
                # Even an empty commit tells the change's run that it was made.
                if left or change.change_id:
                    self._commits.add(left, change.author, change.message, head)
            self._note.unlink()

    def _keep_persons_edits(self, present: Contents, wanted: Contents) -> None:
        """Commit what they staged, and then what they saved, in their name."""
        staged = {path: data for path in wanted if (data := self._commits.content("", path))}
        for version in (staged, {path: present[path] for path in wanted}):
            theirs = {
                path: data
                for path, data in version.items()
                if data not in (wanted[path], self._commits.content("HEAD", path))
            }
            if theirs:
                summary = f"Record edits to {', '.join(theirs)}"
                head = self._commits.resolve("HEAD")
                self._commits.add(theirs, self._git.person(), message(summary), head)

    def _ensure_repository(self) -> None:
        folder = self._git.folder
        if not folder.exists():
            unfinished = folder.with_suffix(".new")
            shutil.rmtree(unfinished, ignore_errors=True)
            Repository(unfinished, self._git.worktree).create()
            unfinished.rename(folder)

    def _file(self, path: str) -> Path:
        file = self._location.root / path
        parts = PurePosixPath(path.lower()).parts
        if Path(os.path.realpath(file)) != file or ".git" in parts or os.path.isabs(path):  # noqa: PTH117
            raise InvalidInput(f"{path} is a link, or outside the environment. Edit it by hand.")
        return file

    def _read(self, path: str) -> bytes | None:
        try:
            return self._file(path).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StorageError(f"Cannot read {path}: {error.strerror}.") from None

    def _write(self, contents: Contents) -> None:
        for path, data in contents.items():
            if data is not None:
                write_atomically(self._file(path), data)
                continue
            try:
                self._file(path).unlink(missing_ok=True)
            except OSError as error:
                raise StorageError(f"Cannot delete {path}: {error.strerror}.") from None

    def _object_files(self) -> dict[str, str]:
        """The name of the object in each file."""
        names = {}
        for file in filter(Path.is_file, object_files(self._location.objects)):
            path = file.relative_to(self._location.root).as_posix()
            names[path] = file.stem
            with suppress(FileError):
                names[path] = parse_object(path, read_text(file))[0].name
        return names


def _holds(data: bytes | None, text: str | None) -> bool:
    try:
        return text == (None if data is None else decode(data))
    except FileError:
        return False


def _changed(edit: Edit) -> Conflict:
    if edit.old is None:
        return Conflict(f"{edit.path} already exists. Nothing was changed; choose another name.")
    return Conflict(f"{edit.path} has been edited meanwhile. Nothing was changed; try again.")

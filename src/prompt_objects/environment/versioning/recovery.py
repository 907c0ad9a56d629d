"""Where the files and their history differ: what was deleted, and what was changed outside."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

from pydantic import BaseModel

from prompt_objects.core.decoding import decode, encoding_of
from prompt_objects.core.errors import Conflict, NotFound
from prompt_objects.core.text import digest
from prompt_objects.environment.files import (
    MAX_DEFINITION_BYTES,
    FileError,
    changed_lines,
)
from prompt_objects.environment.formats.object_file import parse_object
from prompt_objects.environment.layout import (
    LEARNED,
    MANIFEST,
    SKILLS,
    TESTS,
    definition_files,
    is_case_file,
    is_object_file,
)
from prompt_objects.environment.location import Location
from prompt_objects.environment.versioning.commits import Commit, Commits
from prompt_objects.environment.versioning.git import Repository
from prompt_objects.environment.versioning.history import GitHistory

Kind = Literal["object", "primitive"]

_RAW = re.compile(r"\x01(\w+)\0|:(\d+) \d+ (\w+) (\w+) ([AD])\0([^\0]*)\0")
_TRACKED = re.compile(r"100\d+ blob (\w+)\t([^\0]*)\0")


@dataclass(frozen=True)
class DeletedFile:
    """`blob` is what it last held. With no `commit`, it was deleted outside."""

    path: str
    blob: str
    commit: str | None

    @property
    def id(self) -> str:
        return digest(f"{self.blob} {self.path}")[:16]


class Deletion(BaseModel, frozen=True):
    """With no `commit`, it was deleted outside, and that is not committed yet."""

    id: str
    name: str
    kind: Kind
    path: str
    commit: Commit | None


class OutsideEdit(BaseModel, frozen=True):
    path: str
    change: Literal["added", "edited", "deleted"]
    diff: str


class Recovery:
    """Lists deleted definitions and uncommitted edits, and restores one. Every method blocks."""

    def __init__(self, location: Location) -> None:
        self._location, self._history = location, GitHistory(location)
        self._git = self._history.repository
        self._head = Commits(self._git, location.state).resolve

    def deleted_files(self) -> list[DeletedFile]:
        """Latest first. One that was moved or has come back is left out."""
        if not (head := self._head("HEAD")):
            return []
        root = self._location.root
        gone = [
            DeletedFile(path, blob, None)
            for path, blob in self._tracked().items()
            if not (root / path).exists()
        ]
        found: dict[str, DeletedFile] = {}
        for each in (*gone, *_deletions(self._git, head)):
            if self._kind(each.path) and not _is_blob(self._present(each.path), each.blob):
                found.setdefault(each.id, each)
        return list(found.values())

    def describe(self, file: DeletedFile) -> Deletion:
        kind, name = self._kind(file.path) or "object", PurePosixPath(file.path).stem
        if kind == "object":
            with suppress(FileError):
                name = parse_object(file.path, decode(_blob(self._git, file.blob)))[0].name
        commit = next((each for each in self._history.log() if each.hash == file.commit), None)
        return Deletion(id=file.id, name=name, kind=kind, path=file.path, commit=commit)

    def restore(self, deletion_id: str, kind_of: Callable[[str], str | None]) -> Commit:
        """`kind_of` tells what has a name now. No other file is touched."""
        with self._history.lock():
            file = next((each for each in self.deleted_files() if each.id == deletion_id), None)
            if not file:
                raise NotFound("That is not among the deleted files. It may be back already.")
            name = self.describe(file).name
            if kind := kind_of(name):
                raise Conflict(
                    f"The name {name!r} is taken ({kind}), so nothing was restored. "
                    "Rename or delete the one that has it, then restore this."
                )
            reason = f"Deleted in {file.commit[:8]}." if file.commit else "Deleted outside."
            data = _blob(self._git, file.blob)
            return self._history.put_back(file.path, data, f"Restore {name}", reason)

    def uncommitted(self) -> list[OutsideEdit]:
        """Git's own status is not asked, as it would run the repository's filters."""
        if not self._head("HEAD"):
            return []
        location, tracked, edits = self._location, self._tracked(), []
        files = [*definition_files(location.root, location.plain), location.root / MANIFEST]
        files += (each for each in (location.root / TESTS).glob("*") if is_case_file(each.name))
        paths = {each.relative_to(location.root).as_posix() for each in files}
        # Our own repository of a folder takes in a file only when we first change it.
        if self._git.folder != location.root / ".git":
            paths &= {*tracked}
        paths |= {path for path in tracked if self._kind(path) or path.startswith(f"{TESTS}/")}
        for path in sorted(each for each in paths if not (location.root / each).is_symlink()):
            new, blob = self._present(path), tracked.get(path)
            if _is_blob(new, blob) or (new is None and (location.root / path).exists()):
                continue
            old = _blob(self._git, blob) if blob else None
            # Line endings alone are no edit: git may have changed them on checkout.
            texts = (old or b"", new or b"")
            is_text = all(map(encoding_of, texts))  # A table in xlsx is not.
            lines = changed_lines(*map(decode, texts)) if is_text else ["It is not a text file."]
            if lines:
                change = "added" if old is None else "deleted" if new is None else "edited"
                edits.append(OutsideEdit(path=path, change=change, diff="\n".join(lines)))
        return edits

    def _tracked(self) -> dict[str, str]:
        listed = self._git.run("ls-tree", "-r", "-z", "HEAD")
        return {path: blob for blob, path in _TRACKED.findall(listed)}

    def _present(self, path: str) -> bytes | None:
        file = self._location.root / path
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= MAX_DEFINITION_BYTES:
                return file.read_bytes()
        return None

    def _kind(self, path: str) -> Kind | None:
        file, location = PurePosixPath(path), self._location
        if str(file.parent) == LEARNED and file.suffix == ".py":
            return "primitive"
        is_among_objects = (location.root / path).is_relative_to(location.objects)
        is_other = file.parts[0] == SKILLS or any(part.startswith(".") for part in file.parts)
        return "object" if is_among_objects and is_object_file(file.name) and not is_other else None


@lru_cache(maxsize=2)
def _deletions(git: Repository, head: str) -> list[DeletedFile]:
    options = ("--raw", "--no-abbrev", "--find-renames", "--diff-filter=AD", "--format=%x01%H")
    found, added, commit = [], set(), ""
    for start, mode, old, new, status, path in _RAW.findall(
        git.run("log", "-z", *options, head, "--")
    ):
        commit = start or commit
        if status == "A":
            added.add((path, new))
        elif mode.startswith("100") and (path, old) not in added:
            found.append(DeletedFile(path, old, commit))
    return found


@lru_cache(maxsize=64)
def _blob(git: Repository, blob: str) -> bytes:
    with git.stream("cat-file", "blob", blob) as content:
        return content.read()


def _is_blob(data: bytes | None, blob: str | None) -> bool:
    if data is None or blob is None:
        return False
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest() == blob

"""Copies of an environment and a working directory, to try things on and then keep or drop."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from tempfile import mkdtemp

from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.environment.case_files import case_files, with_tables
from prompt_objects.environment.closed import ClosedPaths
from prompt_objects.environment.copies.shared_files import repository_files
from prompt_objects.environment.files import FileError, changed_lines, read_text, write_atomically
from prompt_objects.environment.home import Home
from prompt_objects.environment.layout import (
    CODE_FOLDERS,
    ENV_FILE,
    MANIFEST,
    OBJECTS,
    PRIMITIVES,
    SIGN_INS,
    TESTS,
    THROWAWAY,
    is_private,
    object_files,
)
from prompt_objects.environment.location import Location, locate
from prompt_objects.environment.trust import distrust
from prompt_objects.environment.versioning.history import GitHistory

MAX_FILES = 20_000
MAX_BYTES = 200 * 1024 * 1024
# Tools can make these again, and secrets do not belong in a temporary folder.
_LEFT_OUT = re.compile(
    rf"\.git|\.?venv|node_modules|__pycache__|\.\w+_cache|\.tox|{ENV_FILE}", re.I
)


@dataclass(frozen=True)
class Difference:
    """A file that the trial changed. With `conflicts`, the original has changed too."""

    path: str
    original: Path
    copy: Path
    is_definition: bool
    conflicts: bool

    def diff(self) -> str:
        try:
            old, new = (_text(each) for each in (self.original, self.copy))
        except FileError:
            return f"--- {self.path}\n+++ {self.path}\nThis file is binary, or over 1 MB."
        names = ("/dev/null" if text is None else self.path for text in (old, new))
        return "\n".join(["--- {}\n+++ {}".format(*names), *changed_lines(old, new)])


class Trial:
    def __init__(self, home: Home, original: Location, workdir: Path) -> None:
        if not workdir.is_dir():
            raise InvalidInput(
                f"The working directory {workdir} is not a folder. Check `workdir` in manifest.yml."
            )
        self.original, self.original_workdir = original, workdir
        self._closed = ClosedPaths(original, home)
        definitions, files = _definitions(original), _bounded(workdir, self._closed)
        self.folder = Path(mkdtemp(prefix="prompt-objects-")).resolve()
        root, self.workdir = self.folder / "environment" / original.name, self.folder / "files"
        if original.plain and original.root.name == OBJECTS:
            root /= OBJECTS
        try:
            for each in (root,) if original.plain else (root / OBJECTS, root / PRIMITIVES):
                each.mkdir(parents=True)
            self.workdir.mkdir()
            self._definitions = _copy(definitions, original.root, root, keep_links=False)
            self._files = _copy(files, workdir, self.workdir, keep_links=True)
            others = sorted(_surroundings(original) - set(definitions))
            _copy(others, original.root.parent, root.parent, keep_links=False)
            if not original.trusted:
                distrust(root)
            (locate(root, home).state / THROWAWAY).touch()  # its journal stays on this machine
            self.location = locate(root, home)
            if original.manifest.exists() and not self.location.manifest.exists():
                shutil.copyfile(original.manifest, self.location.manifest)
            for name, value in original.secrets().items():
                self.location.save_secret(name, value)
            # Shared, as a refresh token may work only once.
            if (sign_ins := original.state / SIGN_INS).exists():
                (self.location.state / SIGN_INS).symlink_to(sign_ins)
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise

    def differences(self) -> list[Difference]:
        files = [each for each in _walk(self.workdir) if not each.is_symlink() and each.is_file()]
        return [
            *self._compare(self._definitions, _definitions(self.location), is_definition=True),
            *self._compare(self._files, files, is_definition=False),
        ]

    def keep(self) -> tuple[str | None, list[Difference]]:
        """Apply the changes. Returns the definitions' commit, and the conflicts that were left."""
        history, commit = GitHistory(self.original), None
        with history.lock():
            differences = self.differences()
            kept = [each for each in differences if not each.conflicts]
            edits = [
                Edit(path=each.path, old=_text(each.original), new=_text(each.copy))
                for each in kept
                if each.is_definition
            ]
            if edits:
                commit = history.apply(edits, summary="Keep the changes from a sandbox")
        # Deletions first: a file may have made way for a folder.
        for each in sorted(kept, key=lambda each: each.copy.is_file()):
            if each.is_definition:
                continue
            if each.copy.is_file():
                write_atomically(each.original, each.copy.read_bytes())
                shutil.copymode(each.copy, each.original)
            else:
                each.original.unlink()
        return commit, [each for each in differences if each.conflicts]

    def discard(self) -> None:
        for folder in (self.folder, self.location.sidecar):
            shutil.rmtree(folder, ignore_errors=True)

    def _compare(
        self, before: dict[str, str | None], now: Sequence[Path], *, is_definition: bool
    ) -> Iterator[Difference]:
        source = self.original.root if is_definition else self.original_workdir
        copy = self.location.root if is_definition else self.workdir
        after = {each.relative_to(copy).as_posix(): _digest(each) for each in now}
        for path in sorted({*before, *after}):
            original, was, wanted = source / path, before.get(path), after.get(path)
            if was == wanted or (present := _digest(original)) == wanted:
                continue
            is_closed = Path(os.path.realpath(original)) != original or (
                not is_definition and bool(self._closed.owner_of(original))
            )
            yield Difference(
                path, original, copy / path, is_definition, is_closed or present != was
            )


def _definitions(location: Location) -> list[Path]:
    root = location.root
    python = [each for name in CODE_FOLDERS for each in _walk(root / name)]
    cases = case_files([root / TESTS])
    found = {root / MANIFEST, *object_files(location.objects), *python, *cases}
    return sorted(filter(Path.is_file, found))


def _surroundings(location: Location) -> set[Path]:
    """What definitions rely on: skills, cases, and files that primitives or servers read."""
    skills = (each for folder in location.skills for each in _walk(folder))
    cases = with_tables(case_files(location.tests))
    shared = (location.root / path for path in repository_files(location) if not is_private(path))
    return {*skills, *cases, *(each for each in shared if not each.is_symlink())}


def _walk(folder: Path, is_closed: Callable[[Path], object] = lambda _: False) -> Iterator[Path]:
    """Files, links and folders. Links are not followed."""
    for parent, folders, names in os.walk(folder):
        for group in (folders, names):
            group[:] = [
                name
                for name in group
                if not _LEFT_OUT.fullmatch(name) and not is_closed(Path(parent, name))
            ]
            yield from (Path(parent, name) for name in group)


def _bounded(workdir: Path, closed: ClosedPaths) -> list[Path]:
    found, size = [], 0
    for path in _walk(workdir, closed.owner_of):
        with suppress(OSError):
            size += path.lstat().st_size
            found.append(path)
        if len(found) > MAX_FILES or size > MAX_BYTES:
            raise TooLarge(
                f"{workdir} holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MB, too much to "
                "copy into a sandbox. Name a smaller folder with --dir."
            )
    return found


def _copy(
    paths: Sequence[Path], source: Path, target: Path, *, keep_links: bool
) -> dict[str, str | None]:
    """Copy files, and return the digest of each. Unreadable files are skipped."""
    digests = {}
    for path in paths:
        relative = path.relative_to(source)
        copy = target / relative
        copy.parent.mkdir(parents=True, exist_ok=True)
        if keep_links and path.is_symlink():
            copy.symlink_to(path.readlink())
        elif not os.access(path, os.R_OK):
            continue
        elif path.is_dir():
            copy.mkdir(exist_ok=True)
        elif path.is_file():
            digests[relative.as_posix()] = _digest(Path(shutil.copy(path, copy)))
    return digests


def _digest(path: Path) -> str | None:
    """None if nothing is there."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113 (it never raises)
        return "no readable file" if os.path.lexists(path) else None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _text(path: Path) -> str | None:
    return read_text(path) if path.is_file() else None

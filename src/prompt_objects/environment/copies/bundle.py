"""Bundles: plain git bundles of an environment's branches and tags, with one more commit.

That commit has no parent, and holds the bundle's format and the journal. It exists only in a
scratch repository, so neither the exported environment nor the imported one keeps it.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO

from prompt_objects.core.errors import Denied, InvalidInput, NotFound, StorageError, TooLarge
from prompt_objects.core.text import one_line
from prompt_objects.environment.copies.shared_files import copy_files
from prompt_objects.environment.layout import MANIFEST, OBJECTS, is_private, is_secret
from prompt_objects.environment.location import Location
from prompt_objects.environment.versioning.git import COMMITTER, Repository, authored_by
from prompt_objects.environment.versioning.history import GitHistory

FORMAT = 1
SNAPSHOT = "refs/prompt-objects/snapshot"
MAX_FILES = 100_000
MAX_BYTES = 1024**3
_ABOUT, _JOURNAL = "bundle.json", "journal.jsonl"
_REFS = ("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
_FETCH = ("fetch", "--quiet", "--update-head-ok", "--no-write-fetch-head", "--")
_CHUNK = 1024 * 1024
_LONGEST_KEY = 8192


def _repository(folder: Path) -> Repository:
    repository = Repository(folder / ".git", folder)
    repository.create()
    return repository


class BundleBuilder:
    """A bundle being built. `holds_key` tells whether a text has one of this machine's keys."""

    def __init__(self, location: Location, scratch: Path, holds_key: Callable[[str], bool]) -> None:
        self._location, self._scratch, self._holds_key = location, scratch, holds_key
        self._git = _repository(scratch / "definitions")

    def add_definitions(self, *, with_history: bool) -> None:
        """Add the files as they are now. Uncommitted edits become a commit in the bundle only."""
        git, source = self._git, GitHistory(self._location).repository
        if with_history and source.has_commits():
            self._add_history(source)
        for path in copy_files(self._location, git.worktree):
            with (git.worktree / path).open("rb") as file:
                if self._has_key(file):
                    raise Denied(f"{path} holds one of your keys or secrets. Take it out.")
        git.run("add", "--all", "--force")
        if not git.has_commits() or git.attempt("diff", "--cached", "--quiet").returncode:
            git.commit(f"Export {self._location.name}")

    def _add_history(self, source: Repository) -> None:
        git, advice = self._git, "Export with --no-history."
        if source.run("rev-parse", "--is-shallow-repository") == "true":
            raise InvalidInput(f"This is a shallow clone, with only part of its history. {advice}")
        branch = source.attempt("symbolic-ref", "--quiet", "HEAD").stdout.decode().strip()
        detached = [] if branch else ["HEAD:refs/heads/detached"]
        git.run(*_FETCH, str(source.folder), *_REFS, *detached)
        git.run("symbolic-ref", "HEAD", branch or "refs/heads/detached")
        git.run("read-tree", "HEAD")
        paths = git.run("log", "--all", "--format=", "--name-only", "--no-renames", "-z")
        if path := next(filter(is_secret, paths.split("\0")), None):
            raise Denied(f"{path} was once committed, and may hold keys. {advice}")
        with git.stream("cat-file", "--batch-all-objects", "--batch", "--unordered") as objects:
            if self._has_key(objects):
                raise Denied(f"One of your keys or secrets was once committed. {advice}")

    def _has_key(self, content: IO[bytes]) -> bool:
        window = b""
        while chunk := content.read(_CHUNK):
            window = window[-_LONGEST_KEY:] + chunk
            if self._holds_key(window.decode(errors="replace")):
                return True
        return False

    def finish(self, journal: Iterable[str] | None) -> Path:
        folder = self._scratch / "snapshot"
        folder.mkdir()
        branch = self._git.run("symbolic-ref", "HEAD")
        about = {"format": FORMAT, "name": self._location.name, "branch": branch}
        (folder / _ABOUT).write_text(json.dumps(about))
        if journal is not None:
            with (folder / _JOURNAL).open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(f"{line}\n" for line in journal)
        git = Repository(self._git.folder, folder)
        git.run("read-tree", "--empty")
        git.run("add", "--all")
        tree = git.run("write-tree")
        commit = git.run("commit-tree", tree, "-m", "Snapshot", variables=authored_by(*COMMITTER))
        git.run("update-ref", SNAPSHOT, commit)
        git.run("bundle", "create", "--quiet", str(bundle := self._scratch / "bundle"), "--all")
        return bundle


class Bundle:
    """A bundle to import, ours or the Ruby gem's. All of its content is checked."""

    def __init__(self, file: Path, scratch: Path) -> None:
        self._file = file
        self._git = _repository(scratch / "bundle")
        heads = self._unbundle()
        self._about = self._read_about() if SNAPSHOT in heads else {}
        branches = [name for name in heads if name.startswith("refs/heads/")]
        at_head = [name for name in branches if heads[name] == heads.get("HEAD")]
        if not (choices := at_head or branches):
            raise InvalidInput(f"{file} has no branch. Ask for another export.")
        liked = (self._about.get("branch"), "refs/heads/main", "refs/heads/master")
        self._branch = next((name for name in liked if name in choices), choices[0])

    @property
    def name(self) -> str | None:
        """Of the environment that was exported. The gem's bundles have it in the manifest."""
        return str(name) if (name := self._about.get("name")) else None

    def _unbundle(self) -> dict[str, str]:
        file = self._file
        if not file.is_file():
            raise NotFound(f"There is no file {file}. Name a .dump or .poenv file.")
        with file.open("rb") as opened:
            if not re.fullmatch(rb"# v\d git bundle\n", opened.readline(40)):
                raise InvalidInput(f"{file} is not a bundle. Name a file made by `env export`.")
        try:
            listed = self._git.run("bundle", "unbundle", str(file.absolute()))
            pairs = (line.partition(" ") for line in listed.split("\n") if line)
            heads = {name: commit for commit, _, name in pairs}
            wanted = (n for n in heads if n.startswith(("refs/heads/", "refs/tags/", SNAPSHOT)))
            updates = "".join(f"create {name}\0{heads[name]}\0" for name in wanted)
            self._git.run("update-ref", "-z", "--stdin", stdin=updates.encode())
            self._git.run("rev-list", "--objects", "--quiet", "--all")
        except StorageError as error:
            raise self._damaged(error) from None
        return heads

    def _damaged(self, error: StorageError) -> InvalidInput:
        cause = one_line(str(error).partition(f"{self._git.worktree}: ")[2] or str(error), 120)
        return InvalidInput(
            f"{self._file} is cut short or damaged ({cause}). Copy it again, or ask for another."
        )

    def _read_about(self) -> Mapping[str, object]:
        try:
            with self._git.stream("cat-file", "blob", f"{SNAPSHOT}:{_ABOUT}") as content:
                about = json.loads(content.read(_CHUNK))
            is_newer = about["format"] > FORMAT
        except (ValueError, LookupError, TypeError, RecursionError, StorageError):
            raise self._damaged(StorageError(f"its {_ABOUT} cannot be read")) from None
        if is_newer:
            raise InvalidInput(
                f"{self._file} has bundle format {about['format']}, and this Prompt Objects reads "
                f"up to format {FORMAT}. Upgrade prompt-objects."
            )
        return dict(about)

    def check_out(self, root: Path) -> list[str]:
        """Make `root` a repository with the bundle's files. Returns those that were left out."""
        left_out = [path for mode, path in self._files() if is_private(path) or mode[:3] != "100"]
        git = _repository(root)
        try:
            git.run(*_FETCH, str(self._git.folder), *_REFS)
            git.run("symbolic-ref", "HEAD", self._branch)
            git.run("read-tree", "HEAD")
        except StorageError:
            raise InvalidInput(
                f"{self._file} holds a path or an object that git refuses as unsafe or malformed. "
                "Ask for another export."
            ) from None
        if left_out:
            paths = b"".join(path.encode(errors="surrogateescape") + b"\0" for path in left_out)
            git.run("update-index", "--force-remove", "-z", "--stdin", stdin=paths)
            git.commit("Leave out links and private files")
        git.run("checkout-index", "--all", "--index")
        if not (root / MANIFEST).is_file() and not (root / OBJECTS).is_dir():
            raise InvalidInput(
                f"{self._file} is a git bundle, but of no environment: it has neither {MANIFEST} "
                f"nor {OBJECTS}/."
            )
        (root / OBJECTS).mkdir(exist_ok=True)
        (root / MANIFEST).touch()
        return left_out

    def _files(self) -> Iterator[tuple[str, str]]:
        """Each file's mode and path, within limits, because a small bundle can unpack to a lot."""
        count = total = 0
        rest = b""
        with self._git.stream("ls-tree", "-r", "-t", "-l", "-z", self._branch) as listing:
            while chunk := listing.read(_CHUNK):
                *entries, rest = (rest + chunk).split(b"\0")
                for entry in entries:
                    facts, _, path = entry.decode(errors="surrogateescape").partition("\t")
                    mode, kind, _, size = facts.split()
                    count, total = count + 1, total + (int(size) if size.isdigit() else 0)
                    if count > MAX_FILES or total > MAX_BYTES:
                        raise TooLarge(
                            f"{self._file} unpacks to over {MAX_FILES:,} files or 1 GB. "
                            "Ask for one without the large files."
                        )
                    if kind != "tree":
                        yield mode, path

    def journal(self) -> AbstractContextManager[IO[bytes]] | None:
        name = f"{SNAPSHOT}:{_JOURNAL}"
        is_absent = self._git.attempt("cat-file", "-e", name).returncode
        return None if is_absent else self._git.stream("cat-file", "blob", name)


def save_bundle(bundle: Path, output: Path) -> None:
    """Move the finished bundle into place atomically, also across file systems."""
    draft = output.with_name(f".{output.name}.tmp")
    try:
        bundle.chmod(0o600)  # It may hold conversations.
        shutil.move(bundle, draft)
        draft.replace(output)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise StorageError(
            f"Cannot write {output}: {error.strerror}. Choose another --output."
        ) from None

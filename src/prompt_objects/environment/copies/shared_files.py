"""Which files of an environment go into a copy of it."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from prompt_objects.environment import layout
from prompt_objects.environment.case_files import case_files, with_tables
from prompt_objects.environment.location import Location
from prompt_objects.environment.versioning.history import GitHistory

_SQLITE = b"SQLite format 3\0"
# A project may keep files of its own in these folders too.
_SHARED_FOLDERS = ("prompts/*.md", "prompts/*.py")
_DEFINITION_SUFFIXES = (".md", ".py", ".rb", ".yml")


def copy_files(location: Location, target: Path) -> list[str]:
    """Copy in the full layout. Links to definitions become files; other links are left out."""
    copied = []
    for path, file in dict(_files(location)).items():
        is_shareable = not file.is_symlink() or file.suffix.lower() in _DEFINITION_SUFFIXES
        if is_shareable and file.is_file() and not layout.is_private(path):
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target / path)
            if file.stat().st_mode & 0o100:
                (target / path).chmod(0o755)
            copied.append(path)
    if layout.MANIFEST not in copied:
        (target / layout.MANIFEST).touch()
    return copied


def repository_files(location: Location) -> list[str]:
    """All that git does not ignore. Empty, unless the repository is the environment's own."""
    repository = GitHistory(location).repository
    if repository.folder.parent != location.root:
        return []
    # An earlier export that was saved in this folder does not go into the next.
    unless = ("--exclude-standard", "--exclude=*.dump", "--exclude=*.poenv", "--exclude=*-wal")
    tracked = repository.run("ls-files", "-z", "--cached").split("\0")
    others = repository.run("ls-files", "-z", "--others", *unless).split("\0")
    # A stray database may be a backup of the journal, with every conversation in it.
    others = [path for path in others if not _is_database(location.root / path)]
    return [*filter(None, tracked + others)]


def _is_database(file: Path) -> bool:
    if not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as opened:
        return opened.read(len(_SQLITE)) == _SQLITE


def _files(location: Location) -> Iterator[tuple[str, Path]]:
    root = location.root
    if listed := repository_files(location):
        yield from ((path, root / path) for path in listed)
    else:
        # The rest of this folder is somebody's project, and not ours to pass on.
        folders = [root / each for each in (layout.PRIMITIVES, layout.SERVICES)] + location.skills
        for folder in folders:
            yield from ((_within(folder.parent, f), f) for f in folder.rglob("*"))
        for pattern in _SHARED_FOLDERS:
            yield from ((_within(root, file), file) for file in root.glob(pattern))
        for folder in location.tests:
            files = with_tables(case_files([folder]))
            yield from ((_within(folder.parent, each), each) for each in files)
        top = f"{layout.OBJECTS}/{layout.AGENTS}" if location.holds_agents else layout.OBJECTS
        for file in layout.object_files(location.objects):
            if file.parent != root / layout.PROMPTS:
                yield f"{top}/{_within(location.objects, file)}", file
    yield layout.MANIFEST, location.manifest


def _within(folder: Path, file: Path) -> str:
    return file.relative_to(folder).as_posix()

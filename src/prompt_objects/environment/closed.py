"""The files that define an environment, or hold its state. No file primitive touches them.

That goes for every environment, and for all that a link among its files leads to.
"""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from prompt_objects.environment.case_files import case_files, tables_of
from prompt_objects.environment.home import Home
from prompt_objects.environment.known import real
from prompt_objects.environment.layout import (
    CODE_FOLDERS,
    GEM_SESSIONS,
    JOURNAL,
    MANIFEST,
    OBJECTS,
    SKILL,
    SKILLS,
    STATE,
    TESTS,
    could_be_object,
    definition_files,
    files_in,
    folders_named,
    is_case_file,
)
from prompt_objects.environment.location import Location

_MOST_LINKS = 40  # as many as Linux follows
_DATABASES = [
    name + suffix for name in (JOURNAL, GEM_SESSIONS) for suffix in ("", "-wal", "-shm", "-journal")
]


def folded(path: Path) -> str:
    """The same for all spellings of a path on a file system that ignores case, as macOS's does."""
    return unicodedata.normalize("NFC", str(path)).casefold().rstrip(os.sep) + os.sep


def ways_to(paths: Iterable[Path]) -> Iterator[Path]:
    """Where each path leads, and every link on the way there, as any of them could be replaced."""
    for path in paths:
        yield (target := real(path))
        for _ in range(_MOST_LINKS if target != path else 0):
            if not (link := next(filter(os.path.islink, [*path.parents[::-1], path]), None)):
                break
            yield real(link.parent) / link.name
            path = link.parent / link.readlink() / path.relative_to(link)


def _with_links(paths: Iterable[Path]) -> list[Path]:
    """For paths in a resolved folder. Few are links, and resolving them all would take long."""
    paths = list(paths)
    return [*paths, *ways_to(filter(os.path.islink, paths))]


class EnvironmentFiles:
    def __init__(self, root: Path, plain: bool) -> None:
        self.root, self.plain = root, plain
        layout, skills = [MANIFEST, *CODE_FOLDERS], folders_named(root, plain, SKILLS)
        paths = [*skills, *(root / each for each in (*layout, OBJECTS, STATE))]
        if not plain:
            paths += [root / each for each in (".server", *_DATABASES)]
        elif root.name == OBJECTS:
            # Any of these would turn the folder above into an environment that runs them.
            paths += [root.parent / each for each in layout]
        tests = folders_named(root, plain, TESTS)
        self.cases = case_files(tests)
        tables = tables_of(self.cases)
        files = [*definition_files(root, plain), root / STATE / "secrets.yml", *self.cases]
        each_skill = [each for folder in skills for each in files_in(folder, "")]
        files += [*each_skill, *(each / SKILL for each in each_skill)]
        folders = {each.parent for each in files} - {*tests}
        self.places = _with_links([*paths, *filter(os.path.islink, [*files, *folders])])
        self.places += ways_to(tables)
        self.paths = tuple(map(folded, self.places))
        self._case_folders = {folded(real(each)) for each in tests}

    def holds(self, path: Path) -> bool:
        """Also a file that does not exist yet, and would be an object or a file of cases."""
        if is_case_file(path.name) and folded(path.parent) in self._case_folders:
            return True
        is_object = self.plain and could_be_object(path.name)
        spelling = folded(path)
        return spelling.startswith(self.paths) or (
            is_object and spelling.startswith(folded(self.root))
        )


class ClosedPaths:
    """As the files are now. Paths are resolved, except perhaps for a link at their end."""

    def __init__(self, location: Location, home: Home) -> None:
        self.location, self.own = location, EnvironmentFiles(location.root, location.plain)
        self._found_above = cache(self._environments_above)
        private = home.private_paths()
        if location.root.is_relative_to(named := home.environments_folder):
            # Its own files/ folder may be the working directory, so it is not closed as a whole.
            private += [each for each in named.iterdir() if not location.root.is_relative_to(each)]
        else:
            private.append(named)
        self._home, self.in_home = home.path, _with_links(private)
        self._private = tuple(map(folded, self.in_home))

    def owner_of(self, path: Path) -> Path | None:
        """The environment, or the home folder, that a closed path belongs to."""
        for environment in (self.own, *self._found_above(path.parent)):
            if environment.holds(path):
                return environment.root
        return self._home if folded(path).startswith(self._private) else None

    def are_any_in(self, folder: Path) -> bool:
        """Whether ours are in a folder, or would be looked for there."""
        return any(each.startswith(folded(folder)) for each in (*self._private, *self.own.paths))

    def _environments_above(self, folder: Path) -> tuple[EnvironmentFiles, ...]:
        """The others that a folder is in, known by their files."""
        above = () if folder == folder.parent else self._found_above(folder.parent)
        if folder != self.own.root and looks_like_environment(folder):
            return (*above, EnvironmentFiles(folder, plain=False))
        return above


def looks_like_environment(folder: Path) -> bool:
    exists = os.path.exists
    return (
        (exists(folder / MANIFEST) and exists(folder / OBJECTS))
        or exists(folder / STATE / ".gitignore")
        or exists(folder / STATE / "secrets.yml")
    )

"""An environment's definitions, kept up to date with its files."""

import os
import stat
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal, TypeVar

from prompt_objects.core.capability import Edit
from prompt_objects.core.definitions import (
    Definitions,
    LearnedPrimitive,
    Manifest,
    Problem,
    PromptObject,
    Skill,
)
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.prompt import Prompt
from prompt_objects.environment.files import Fault, check_size, read_text
from prompt_objects.environment.layout import (
    AGENTS,
    CODE_FOLDERS,
    LEARNED,
    MANIFEST,
    MISNAMED_MANIFEST,
    OBJECTS,
    PROMPTS,
    SKILL,
    files_in,
    is_object_file,
    object_files,
    ruby_files,
)
from prompt_objects.environment.learned import parse_learned
from prompt_objects.environment.location import Location
from prompt_objects.environment.manifest import parse_manifest
from prompt_objects.environment.object_file import parse_object
from prompt_objects.environment.powers import untrusted
from prompt_objects.environment.prompt_file import parse_prompt
from prompt_objects.environment.python_files import Exports, PythonFiles
from prompt_objects.environment.skill_file import parse_skill

T = TypeVar("T")
# A file this young could change again with no change to its timestamp.
_SETTLED_NS = 50_000_000


@dataclass(frozen=True, eq=False)
class _File:
    """`value` is None if the file is broken, or is code that a person wrote."""

    text: str | None
    value: Manifest | PromptObject | LearnedPrimitive | Skill | Prompt | None = None
    problems: Sequence[Problem] = ()


class Library:
    def __init__(self, location: Location, *, only_reading: bool = False) -> None:
        """`only_reading` gives the definitions as they are written, and runs none of the Python."""
        self._location, self._only_reading = location, only_reading
        self._lock = threading.RLock()
        self._python = PythonFiles(location.root)
        self._exports: dict[str, Exports | Fault] = {}
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._files: dict[str, _File] = {}
        self._good_manifest: Manifest | None = None
        self._definitions = Definitions(
            objects_folder="" if location.plain else OBJECTS, root=location.root
        )
        self._is_trusted = True
        self._running: dict[str, str] = {}
        self._scanned_at = -float("inf")

    def code(self) -> list[str]:
        """The files of Python that would run in process, as of the last `current`."""
        return list(filter(_is_python, self._files))

    def object_path(self, name: str) -> str:
        return self._definitions.object_path(name)

    def learned_path(self, name: str) -> str:
        return self._definitions.learned_path(name)

    def current(self, max_age: float = 0) -> Definitions:
        """The same value for as long as no file has changed."""
        with self._lock:
            started = time.monotonic()
            if started - self._scanned_at < max_age:
                return self._definitions
            files, stamps = self._scan()
            was_trusted, self._is_trusted = self._is_trusted, self._location.trusted
            if files != self._files or self._is_trusted != was_trusted:
                may_run = self._is_trusted and not self._only_reading
                if (sources := _python_sources(files) if may_run else {}) != self._running:
                    self._exports, self._running = self._python.update(sources), sources
                self._definitions = self._assemble(files)
            if MANIFEST not in files or files[MANIFEST].value:
                self._good_manifest = self._definitions.manifest if MANIFEST in files else None
            self._files, self._stamps, self._scanned_at = files, stamps, started
            return self._definitions

    def sketch(self, edits: Sequence[Edit]) -> Definitions:
        """The definitions as they would be. Nothing is written, and no edited code runs."""
        with self._lock:
            self.current()
            files = dict(self._files)
            for edit in edits:
                files.pop(edit.path, None)
                if edit.new is not None:
                    files[edit.path] = self._parse(edit.path, edit.new)
            return self._assemble(files)

    def preview(self, edits: Sequence[Edit]) -> Definitions:
        """As `sketch`, for the edits that an object may make. Refuses one that would not load."""
        for edit in edits:
            self._check_editable(edit.path)
        with self._lock:
            after, before = self.sketch(edits), self._definitions
        edited = {edit.path for edit in edits}
        for problem in after.problems:
            is_new = problem.path in edited or problem not in before.problems
            if problem.severity == "error" and is_new:
                raise InvalidInput(f"Nothing was changed. {problem}")
        return after

    def _check_editable(self, path: str) -> None:
        relative, root = PurePosixPath(path), self._location.root
        is_learned = str(relative.parent) == LEARNED and relative.suffix == ".py"
        is_object = is_object_file(relative.name) and (root / path).is_relative_to(
            self._location.objects
        )
        is_plain_path = str(relative) == path and not relative.is_absolute() and path.isprintable()
        is_hidden = any(part.startswith(".") for part in relative.parts)
        if not (is_learned or is_object) or not is_plain_path or is_hidden:
            raise InvalidInput(
                f"{path!r} is no file of an object or a learned primitive. Nothing was changed."
            )
        if Path(os.path.realpath(root / path)) != root / path:
            raise InvalidInput(f"{path} is behind a link, so only a person can edit it.")

    def _scan(self) -> tuple[dict[str, _File], dict[str, tuple[int, ...]]]:
        files: dict[str, _File] = {}
        stamps: dict[str, tuple[int, ...]] = {}
        for path, file in self.paths().items():
            try:
                status = file.stat()
            except OSError as error:
                if not file.is_symlink():
                    continue
                fresh = _broken(path, None, Fault(f"This link leads nowhere: {error.strerror}."))
            else:
                if not stat.S_ISREG(status.st_mode):
                    continue
                stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino)
                if time.time_ns() - status.st_ctime_ns > _SETTLED_NS:
                    stamps[path] = stamp
                is_same = self._stamps.get(path) == stamp
                fresh = self._files[path] if is_same else self._read(path, file)
            known = self._files.get(path, fresh)
            is_same = (known.text, known.problems) == (fresh.text, fresh.problems)
            files[path] = known if is_same else fresh
        return files, stamps

    def paths(self) -> dict[str, Path]:
        """Every file that is read, by its name in problems. The manifest may not exist."""
        root = self._location.root
        found = [*object_files(self._location.objects)]
        for folder in (*CODE_FOLDERS, LEARNED):
            found += files_in(root / folder, ".py")
        found += (each for each in files_in(root / PROMPTS, "") if is_object_file(each.name))
        found += ruby_files(root).values()
        skip = len(root.parts)
        paths = {"/".join(file.parts[skip:]): file for file in found}
        for shelf in self._location.skills:
            paths |= {os.path.relpath(f, root): f for f in sorted(shelf.glob(f"[!.]*/{SKILL}"))}
        return {
            MANIFEST: self._location.manifest,
            MISNAMED_MANIFEST: root / MISNAMED_MANIFEST,
        } | paths

    def _read(self, path: str, file: Path) -> _File:
        try:
            text = read_text(file)
        except Fault as fault:
            return _broken(path, None, fault)
        known = self._files.get(path)
        return known if known and known.text == text else self._parse(path, text)

    def _parse(self, path: str, text: str) -> _File:
        return _parse(
            path, text, self._location.holds_agents or AGENTS in PurePosixPath(path).parts
        )

    def _assemble(self, files: Mapping[str, _File]) -> Definitions:
        names = _Names()
        primitives: dict[str, Any] = {}
        services: dict[str, Any] = {}
        service_names = _Names(problems=names.problems)
        prompts: dict[str, Prompt] = {}
        prompt_names = _Names(problems=names.problems)
        for path in self._running:
            exports = self._exports.get(path, Exports())
            if isinstance(exports, Fault):
                names.problems.append(_problem(path, exports))
                continue
            for each in exports.primitives:
                names.claim(primitives, each.name, each, path)
            for service in exports.services:
                service_names.claim(services, service.name, service, path)
            for prompt in exports.prompts:
                prompt_names.claim(prompts, prompt.name, prompt, path)
            is_used = exports != Exports() or path in self._python.imported
            if not is_used and not PurePosixPath(path).name.startswith("_"):
                idle = Fault("It has no @primitive, @service or prompt, and no file imports it.")
                names.problems.append(_problem(path, idle, "warning"))
        objects: dict[str, PromptObject] = {}
        learned: dict[str, LearnedPrimitive] = {}
        skills: dict[str, Skill] = {}
        skill_names = _Names(problems=names.problems)
        for path in sorted(files, key=lambda path: _precedence(path, files[path])):
            value = files[path].value
            if isinstance(value, PromptObject):
                names.claim(objects, value.name, value, path)
            elif isinstance(value, LearnedPrimitive):
                names.claim(learned, value.name, value, path)
            elif isinstance(value, Skill):
                skill_names.claim(skills, value.name, value, path)
            elif isinstance(value, Prompt):
                prompt_names.claim(prompts, value.name, value, path)
            if path != MANIFEST:
                names.problems += files[path].problems
        unported = self._unported(files, {*names.owners, *services}, names.problems)
        manifest, problems = self._manifest(files.get(MANIFEST))
        problems += sorted(names.problems, key=lambda each: (each.path, each.line or 0))
        definitions = replace(
            self._definitions,
            manifest=manifest,
            objects=dict(sorted(objects.items())),
            primitives=primitives,
            learned=learned,
            services=services,
            skills=skills,
            prompts=dict(sorted(prompts.items())),
            unavailable=unported,
            problems=tuple(problems),
            trusted=True,
        )
        if self._is_trusted or self._only_reading:
            return definitions
        return untrusted(definitions, _python_sources(files), self._location.name)

    def _unported(
        self, files: Mapping[str, _File], defined: set[str], problems: list[Problem]
    ) -> dict[str, str]:
        reasons = {}
        for path in (each for each in files if each.endswith(".rb")):
            name = PurePosixPath(path).stem
            if name not in defined and f"{path.removesuffix('.rb')}.py" not in files:
                reasons[name] = (
                    "It is Ruby, and needs a port to Python. "
                    f"`prompt_objects port ENV {name}` drafts one."
                )
                problems.append(_problem(path, Fault(reasons[name]), "warning"))
        return reasons

    def _manifest(self, file: _File | None) -> tuple[Manifest, list[Problem]]:
        if file is None:
            return Manifest(), []
        if isinstance(file.value, Manifest):
            return file.value, list(file.problems)
        if self._good_manifest is None:
            return Manifest(), list(file.problems)
        [error] = file.problems
        kept = Fault(f"{error.message} The last good settings stay in force.", error.line)
        return self._good_manifest, [_problem(MANIFEST, kept, "warning")]


@dataclass
class _Names:
    """Gives each name to the first file that claims it."""

    owners: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def claim(self, found: dict[str, T], name: str, value: T, path: str) -> None:
        if name not in self.owners:
            self.owners[name], found[name] = path, value
        elif found.get(name) is not value:
            taken = Fault(f"The name {name!r} is taken by {self.owners[name]}. Rename one of them.")
            self.problems.append(_problem(path, taken))


def _precedence(path: str, file: _File) -> tuple[bool, bool, str]:
    """Objects come before learned primitives, and a file named like its object before a copy."""
    is_copy = getattr(file.value, "name", None) != PurePosixPath(path).stem
    return isinstance(file.value, LearnedPrimitive), is_copy, path


def _is_python(path: str) -> bool:
    return path.endswith(".py") and not path.startswith(f"{LEARNED}/")


def _python_sources(files: Mapping[str, _File]) -> dict[str, str]:
    return {p: file.text for p, file in files.items() if _is_python(p) and file.text is not None}


def _parse(path: str, text: str, among_agents: bool) -> _File:
    try:
        check_size(text.encode())
        if path == MANIFEST:
            return _File(text, *parse_manifest(text))
        if path == MISNAMED_MANIFEST:
            unread = Fault(f"This file is not read. Rename it to {MANIFEST}.")
            return _File(text, None, [_problem(path, unread, "warning")])
        if _is_python(path) or path.endswith(".rb"):
            return _File(text)
        if PurePosixPath(path).name == SKILL:
            return _File(text, parse_skill(path, text))
        if str(PurePosixPath(path).parent) == PROMPTS:
            return _File(text, *parse_prompt(path, text))
        if path.endswith(".py"):
            return _File(text, parse_learned(path, text))
        return _File(text, *parse_object(path, text, among_agents=among_agents))
    except UnicodeEncodeError:
        return _broken(path, text, Fault("The text holds half of a character. Remove it."))
    except Fault as fault:
        return _broken(path, text, fault)


def _broken(path: str, text: str | None, fault: Fault) -> _File:
    return _File(text, None, [_problem(path, fault)])


def _problem(path: str, fault: Fault, severity: Literal["error", "warning"] = "error") -> Problem:
    return Problem(path=path, line=fault.line, severity=severity, message=str(fault))

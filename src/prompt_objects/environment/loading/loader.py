"""An environment's definitions, kept up to date with its files."""

import os
import stat
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

from prompt_objects.core.capability import Edit
from prompt_objects.core.definitions import Definitions, Manifest
from prompt_objects.core.errors import InvalidInput
from prompt_objects.environment.files import FileError, read_text
from prompt_objects.environment.layout import (
    AGENTS,
    LEARNED,
    MANIFEST,
    MISNAMED_MANIFEST,
    OBJECTS,
    SKILL,
    definition_files,
    files_in,
    is_case_file,
    is_object_file,
    ruby_files,
)
from prompt_objects.environment.loading.assembly import assemble, manifest_in_force
from prompt_objects.environment.loading.loaded_file import LoadedFile, broken, is_python, load_file
from prompt_objects.environment.loading.permissions import untrusted
from prompt_objects.environment.loading.plugins import load_plugin
from prompt_objects.environment.loading.python_files import Exports, PythonFiles
from prompt_objects.environment.location import Location

# A file this young could change again with no change to its timestamp.
_SETTLED_NS = 50_000_000


class Loader:
    """Scans an environment's files, and parses or runs only those that have changed."""

    def __init__(self, location: Location, *, only_reading: bool = False) -> None:
        """`only_reading` gives the definitions as they are written, and runs none of the Python."""
        self._location, self._only_reading = location, only_reading
        self._lock = threading.RLock()
        self._python = PythonFiles(location.root)
        self._exports: dict[str, Exports | FileError] = {}
        self._plugins: dict[str, Exports | FileError] = {}
        # Code that failed runs again when it is saved, changed or not: the cause may be elsewhere.
        self._failures: dict[str, int] = {}
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._files: dict[str, LoadedFile] = {}
        self._good_manifest: Manifest | None = None
        self._definitions = Definitions(
            objects_folder="" if location.plain else OBJECTS, root=location.root
        )
        self._is_trusted, self._has_cases = True, False
        self._earlier_model: str | None = None
        self._running: dict[str, str] = {}
        self._scanned_at = -float("inf")

    def code(self) -> list[str]:
        """The files of Python that would run in process, as of the last `current`."""
        return list(filter(is_python, self._files))

    def running(self) -> Mapping[str, str]:
        """The text of each of those files that does run."""
        return self._running

    def current(self, max_age: float = 0) -> Definitions:
        """The definitions. It returns the same object for as long as no file has changed."""
        if time.monotonic() - self._scanned_at < max_age:  # A step asks this dozens of times.
            return self._definitions
        with self._lock:
            started = time.monotonic()
            if started - self._scanned_at < max_age:
                return self._definitions
            files, stamps = self._scan()
            before = self._is_trusted, self._earlier_model, self._has_cases
            now = self._location.trusted, self._location.earlier_model(), self._finds_cases()
            self._is_trusted, self._earlier_model, self._has_cases = now
            retries = self._failures != self._saving_times(self._failures)
            if retries or files != self._files or now != before:
                may_run = self._is_trusted and not self._only_reading
                sources = _python_sources(files) if may_run else {}
                plugins = self._plugin_names(files) if may_run else ()
                if retries or (sources, plugins) != (self._running, tuple(self._plugins)):
                    self._run(sources, plugins)
                self._definitions = self._assemble(files)
            if not (manifest := files.get(MANIFEST)) or manifest.value:
                self._good_manifest = self._definitions.manifest if manifest else None
            self._files, self._stamps, self._scanned_at = files, stamps, started
            return self._definitions

    def _finds_cases(self) -> bool:
        files = (each for folder in self._location.tests for each in files_in(folder, ""))
        return any(is_case_file(each.name) for each in files)

    def _run(self, sources: dict[str, str], plugins: Sequence[str]) -> None:
        self._exports, self._running = self._python.update(sources), sources
        self._plugins = {name: load_plugin(name) for name in plugins}
        failed = [path for path, each in self._exports.items() if isinstance(each, FileError)]
        if any(isinstance(each, FileError) for each in self._plugins.values()):
            failed.append(str(self._location.manifest))
        self._failures = self._saving_times(failed)

    def _plugin_names(self, files: Mapping[str, LoadedFile]) -> tuple[str, ...]:
        manifest, _ = manifest_in_force(files.get(MANIFEST), self._good_manifest)
        return tuple(dict.fromkeys(manifest.plugins))

    def _saving_times(self, paths: Iterable[str]) -> dict[str, int]:
        times = {}
        for path in paths:
            with suppress(OSError):
                times[path] = (self._location.root / path).stat().st_mtime_ns
        return times

    def with_edits(self, edits: Sequence[Edit]) -> Definitions:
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
        """As `with_edits`, for an object's edits. Refuses one that would not load."""
        for edit in edits:
            self._check_editable(edit.path)
        with self._lock:
            after, before = self.with_edits(edits), self._definitions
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

    def _scan(self) -> tuple[dict[str, LoadedFile], dict[str, tuple[int, ...]]]:
        files: dict[str, LoadedFile] = {}
        stamps: dict[str, tuple[int, ...]] = {}
        for path, file in self.paths().items():
            try:
                status = file.stat()
            except OSError as error:
                if not file.is_symlink():
                    continue
                fresh = broken(path, None, FileError(f"This link leads nowhere: {error.strerror}."))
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
        return files | self._misplaced(), stamps

    def _misplaced(self) -> dict[str, LoadedFile]:
        found, root = {}, self._location.root
        for file, place in self._location.misplaced().items():
            path = (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()
            cause = f"{OBJECTS}/ is no longer a plain folder"
            if self._location.plain:
                cause = f"the folder has its own {MANIFEST}"
            fault = FileError(
                f"This is not read, as {cause}. Move what it holds to {place}, and delete it."
            )
            found[path] = self._files.get(path) or broken(path, None, fault)
        return found

    def paths(self) -> dict[str, Path]:
        """Every file that is read, by its name in problems. The manifest may not exist."""
        root = self._location.root
        found = [*definition_files(root, self._location.plain), *ruby_files(root).values()]
        skip = len(root.parts)
        paths = {"/".join(file.parts[skip:]): file for file in found}
        for skills in self._location.skills:
            paths |= {os.path.relpath(f, root): f for f in sorted(skills.glob(f"[!.]*/{SKILL}"))}
        return {
            MANIFEST: self._location.manifest,
            MISNAMED_MANIFEST: root / MISNAMED_MANIFEST,
        } | paths

    def _read(self, path: str, file: Path) -> LoadedFile:
        try:
            text = read_text(file)
        except FileError as fault:
            return broken(path, None, fault)
        known = self._files.get(path)
        return known if known and known.text == text else self._parse(path, text)

    def _parse(self, path: str, text: str) -> LoadedFile:
        return load_file(
            path, text, self._location.holds_agents or AGENTS in PurePosixPath(path).parts
        )

    def _assemble(self, files: Mapping[str, LoadedFile]) -> Definitions:
        python = {path: self._exports.get(path, Exports()) for path in self._running}
        listed = self._plugin_names(files)
        python |= {f"plugin:{n}": each for n, each in self._plugins.items() if n in listed}
        definitions = assemble(
            self._definitions, files, python, self._python.imported, self._good_manifest
        )
        definitions = replace(definitions, has_cases=self._has_cases)
        if self._earlier_model and not definitions.manifest.model:
            manifest = definitions.manifest.model_copy(update={"model": self._earlier_model})
            definitions = replace(definitions, manifest=manifest)
        if self._is_trusted or self._only_reading:
            return definitions
        return untrusted(definitions, _python_sources(files), self._location.name)


def _python_sources(files: Mapping[str, LoadedFile]) -> dict[str, str]:
    return {p: file.text for p, file in files.items() if is_python(p) and file.text is not None}

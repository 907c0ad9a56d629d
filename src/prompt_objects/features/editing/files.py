"""A person's changes to definitions. Each is checked first, and committed in their name."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from prompt_objects.capabilities.universal import ALIASES, OFFERED
from prompt_objects.core.capability import Edit
from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound, TooLarge, suggest
from prompt_objects.core.text import digest
from prompt_objects.environment.files import (
    MAX_DEFINITION_BYTES,
    FileError,
    decode,
    encode_like,
    write_atomically,
)
from prompt_objects.environment.formats import editing
from prompt_objects.environment.formats.frontmatter import unix_lines
from prompt_objects.environment.formats.object_file import NAME
from prompt_objects.environment.layout import MANIFEST, is_object_file
from prompt_objects.environment.loading.loaded_file import is_python, load_file
from prompt_objects.environment.location import Location
from prompt_objects.environment.merge import Merged, merge
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.editing import manifest_changes
from prompt_objects.features.editing.dependents import renaming
from prompt_objects.models.pool import ModelPool
from prompt_objects.runtime.definitions import LiveDefinitions


class Source(BaseModel, frozen=True):
    """A definition file. A save names the `version` that it was made from."""

    path: str
    text: str
    version: str
    po_name: str | None
    problems: list[Problem]
    editable: bool


def version_of(text: str) -> str:
    return digest(text)[:16]


class DefinitionFiles:
    """Opens, checks and saves the files of definitions. Every method blocks."""

    def __init__(self, location: Location, definitions: LiveDefinitions, models: ModelPool) -> None:
        self._location, self._definitions, self._models = location, definitions, models
        self.history = GitHistory(location)

    def open(self, path: str) -> Source:
        """Read a definition with its problems, even if it does not load."""
        text, registry = self._read(path), self._definitions.registry(max_age=0)
        objects = registry.definitions.objects.values()
        return Source(
            path=path,
            text=unix_lines(text),
            version=version_of(text),
            po_name=next((po.name for po in objects if po.path == path), None),
            problems=[each for each in registry.problems if each.path == path],
            editable=not is_python(path),
        )

    def paths(self) -> list[str]:
        """All that `open` takes."""
        files = self._definitions.loader.paths()
        return [path for path, file in files.items() if path == MANIFEST or file.is_file()]

    def problems(self, path: str, text: str) -> list[Problem]:
        """The problems that this text would have, and the errors that it would cause elsewhere."""
        _check_editable(path, text)
        if lost := self._lost_characters(path, text):
            return [lost]
        # The loader would make these warnings, as it keeps the last good manifest in force.
        if path == MANIFEST and (errors := _errors(path, text)):
            return errors
        before = self._definitions.registry(max_age=0).problems
        after = self._definitions.loader.with_edits([Edit(path=path, old=None, new=text)])
        return [
            each
            for each in self._definitions.registry_of(after).problems
            if each.path == path or (each.severity == "error" and each not in before)
        ]

    def cautions(self, path: str, text: str) -> list[str]:
        """What a person should know before saving this text, though it loads."""
        _check_editable(path, text)
        if path == MANIFEST:
            return manifest_changes.written_secrets(self._read(path), text)
        loader = self._definitions.loader
        after = loader.with_edits([Edit(path=path, old=None, new=text)])
        return renaming(loader.current(), after, path)

    def merge(self, path: str, base: str, mine: str, theirs: str) -> Merged:
        """Two edits of `base`. Additions in one place conflict only if they break the file."""
        _check_editable(path, base, mine, theirs)
        base, mine, theirs = map(unix_lines, (base, mine, theirs))
        joined = merge(base, mine, theirs)
        if _errors(path, joined.mine) and not _errors(path, mine):
            return merge(base, mine, theirs, join_additions=False)
        return joined

    def save(
        self,
        path: str,
        text: str,
        version: str,
        summary: str | None = None,
        check: str = "",
        base: str | None = None,
    ) -> Source:
        """With `base`, the text of `version`, a change made meanwhile is merged in if it fits."""
        with self.history.lock():
            present = self._read(path)
            if version_of(present) != version:
                merged = None if base is None else self.merge(path, base, text, present)
                if not merged or merged.mine != merged.theirs:
                    raise _changed(path)
                # The cases were run on another text.
                text, check = merged.mine, ""
            ending = re.search(r"\r\n?|\n", present)
            text = unix_lines(text).replace("\n", ending[0] if ending else "\n")
            if text != present:
                if path == MANIFEST and not summary:
                    summary = manifest_changes.subject(present, text)
                self._write(path, text, summary or f"Edit {path}", check)
            elif path == MANIFEST or is_python(path):
                # A plug-in or Python that failed to load is tried again when its file is saved.
                with suppress(OSError):
                    os.utime(self._definitions.loader.paths()[path])
            return self.open(path)

    def save_new(self, path: str, text: str) -> Source:
        """Write the file of an object or a learned primitive that is not there, or no longer."""
        _check_editable(path, text)
        edit = Edit(path=path, old=None, new=text)
        with self.history.lock():
            self._definitions.loader.preview([edit])
            self.history.check([edit])
            self.history.save(path, text, f"Create {path}")
            return self.open(path)

    def delete(self, path: str, version: str) -> None:
        if path == MANIFEST or is_python(path):
            raise InvalidInput("Only an object's or a learned primitive's file can be deleted.")
        with self.history.lock():
            if version_of(self._read(path)) != version:
                raise _changed(path)
            self.history.save(path, None, f"Delete {path}")

    def create(
        self, name: str, description: str, prompt: str, capabilities: Sequence[str]
    ) -> Source:
        if not (NAME.fullmatch(name) and is_object_file(f"{name}.md")):
            raise InvalidInput(
                f"{name[:80]!r} cannot name an object. Use a name like word_counter."
            )
        path = self._definitions.loader.current().object_path(name)
        with self.history.lock():
            if kind := self._definitions.registry(max_age=0).kind(name):
                raise Conflict(f"The name {name!r} is taken ({kind}). Choose another.")
            for each in capabilities:
                self._require(each)
            self.history.check([Edit(path=path, old=None, new="")])
            settings = {"name": name, "description": description, "capabilities": capabilities}
            text = editing.new_object(settings, prompt.strip() or f"You are {name}.")
            self._write(path, text, f"Create {name}")
            return self.open(path)

    def set_capability(self, po_name: str, name: str, *, held: bool) -> Source:
        registry = self._definitions.registry(max_age=0)
        po = registry.object(po_name)
        if name not in po.capabilities:
            self._require(name)
        text = po.source
        if name in po.capabilities:
            text = text if held else editing.without_capability(text, name)
        elif registry.kind(name) != "universal":
            text = editing.with_capability(text, name) if held else text
        if registry.kind(name) == "universal":
            job, had = ALIASES.get(name, name), OFFERED if po.universals is None else po.universals
            if held != (job in had):
                chosen = [*had, job] if held else [each for each in had if each != job]
                is_all = set(chosen) == set(OFFERED)
                text = editing.with_settings(text, {"universals": None if is_all else chosen})
        summary = f"Give {po.name} {name}" if held else f"Take {name} from {po.name}"
        return self.save(po.path, text, version_of(po.source), summary)

    def set_model(self, spec: str | None) -> None:
        """Save the model in the manifest. None removes the setting."""
        model, present = spec and self._models.id_of(spec), self.open(MANIFEST)
        try:
            # The Ruby gem saves the provider apart, and it would be put before the model.
            text = editing.with_values(present.text, {"model": model or None, "provider": None})
        except FileError as fault:
            raise fault.at(MANIFEST) from None
        summary = f"Use the model {model}" if model else "Name no model"
        self.save(MANIFEST, text, present.version, summary)
        self._location.forget_earlier_model()
        self._definitions.registry(max_age=0)

    def _lost_characters(self, path: str, text: str) -> Problem | None:
        """A file in another encoding opens with U+FFFD, which must not replace its letters."""
        if (at := text.find("\ufffd")) < 0:
            return None
        try:
            decode(self._bytes(path))
        except FileError:
            message = (
                "The file is not UTF-8, and saving would lose each character shown as \ufffd. "
                "Type those again, or save the file as UTF-8 in your editor."
            )
            line = unix_lines(text[:at]).count("\n") + 1
            return Problem(path=path, line=line, severity="error", message=message)
        except NotFound:
            pass
        return None

    def _require(self, name: str) -> None:
        if not (registry := self._definitions.registry()).kind(name):
            known = registry.names()
            raise NotFound(f"There is no capability {name[:80]!r}. {suggest(name, known)}")

    def _write(self, path: str, text: str, summary: str, check: str = "") -> None:
        for problem in self.problems(path, text):
            if problem.severity == "error":
                raise InvalidInput(f"Nothing was saved. {problem}")
        location = self._location
        if path == MANIFEST and location.manifest.parent != location.root:
            # A plain folder's settings are kept outside it, and so outside its history.
            write_atomically(location.manifest, encode_like(text, None))
        else:
            self.history.save(path, text, summary, check)

    def _read(self, path: str) -> str:
        data = self._bytes(path)
        try:
            return decode(data)
        except FileError:
            return data.decode(errors="replace")

    def _bytes(self, path: str) -> bytes:
        files = self._definitions.loader.paths()
        if path == MANIFEST and not files[path].exists():
            return b""
        if not files.get(path, Path()).is_file():
            raise NotFound(f"There is no definition {path[:200]!r}. {suggest(path, files)}")
        try:
            with files[path].open("rb") as file:
                data = file.read(2 * MAX_DEFINITION_BYTES)
                if file.read(1):
                    raise TooLarge(f"{path} is too large to open here. Use your editor.")
        except OSError as error:
            raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
        return data


def _check_editable(path: str, *texts: str) -> None:
    if is_python(path):
        raise InvalidInput(f"{path[:200]} is Python that runs in process. Use your editor.")
    if any(len(text.encode(errors="replace")) > MAX_DEFINITION_BYTES for text in texts):
        raise TooLarge("A definition may be 1 MB. Keep data in a file of its own.")


def _errors(path: str, text: str) -> list[Problem]:
    """Those of the file by itself."""
    problems = load_file(path, text, among_agents=False).problems
    return [each for each in problems if each.severity == "error"]


def _changed(path: str) -> Conflict:
    return Conflict(
        f"{path} has changed since you opened it, so nothing was done. "
        "Load the newer version, and make your change there."
    )

"""Putting an environment's files together, so that each name has one owner."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, TypeVar

from prompt_objects.core.definitions import (
    Definitions,
    LearnedPrimitive,
    Manifest,
    Problem,
    PromptObject,
    Skill,
)
from prompt_objects.core.prompt import Prompt
from prompt_objects.core.providers import Provider
from prompt_objects.environment.files import FileError
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.environment.loading.loaded_file import LoadedFile, problem_in
from prompt_objects.environment.loading.python_files import Exports

T = TypeVar("T")


def assemble(
    empty: Definitions,
    files: Mapping[str, LoadedFile],
    python: Mapping[str, Exports | FileError],
    imported: Container[str],
    good_manifest: Manifest | None,
) -> Definitions:
    """`python` is what each file of code gave when it ran; `imported`, those that others import."""
    names = _Names()
    primitives: dict[str, Any] = {}
    services: dict[str, Any] = {}
    service_names = _Names(problems=names.problems)
    prompts: dict[str, Prompt] = {}
    prompt_names = _Names(problems=names.problems)
    providers: dict[str, Provider] = {}
    provider_names = _Names(problems=names.problems)
    for path, exports in python.items():
        if isinstance(exports, FileError):
            names.problems.append(problem_in(path, exports))
            continue
        for each in exports.primitives:
            names.claim(primitives, each.name, each, path)
        for service in exports.services:
            service_names.claim(services, service.name, service, path)
        for prompt in exports.prompts:
            prompt_names.claim(prompts, prompt.name, prompt, path)
        for offered in exports.providers:
            provider_names.claim(providers, offered.name, offered.provider, path)
        is_used = exports != Exports() or path in imported
        if not is_used and not PurePosixPath(path).name.startswith("_"):
            idle = FileError("It has no @primitive, @service or prompt, and no file imports it.")
            names.problems.append(problem_in(path, idle, "warning"))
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
    unported = _unported(files, {*names.owners, *services}, names.problems)
    manifest, problems = manifest_in_force(files.get(MANIFEST), good_manifest)
    problems += sorted(names.problems, key=lambda each: (each.path, each.line or 0))
    return replace(
        empty,
        manifest=manifest,
        objects=dict(sorted(objects.items())),
        primitives=primitives,
        learned=learned,
        services=services,
        skills=skills,
        providers=providers,
        prompts=dict(sorted(prompts.items())),
        unavailable=unported,
        problems=tuple(problems),
        trusted=True,
    )


def _unported(
    files: Mapping[str, LoadedFile], defined: set[str], problems: list[Problem]
) -> dict[str, str]:
    reasons = {}
    for path in (each for each in files if each.endswith(".rb")):
        name = PurePosixPath(path).stem
        if name not in defined and f"{path.removesuffix('.rb')}.py" not in files:
            reasons[name] = (
                "It is Ruby, and needs a port to Python. "
                f"`prompt_objects port ENV {name}` drafts one."
            )
            problems.append(problem_in(path, FileError(reasons[name]), "warning"))
    return reasons


def manifest_in_force(
    file: LoadedFile | None, last_good: Manifest | None
) -> tuple[Manifest, list[Problem]]:
    if file is None:
        return Manifest(), []
    if isinstance(file.value, Manifest):
        return file.value, list(file.problems)
    if last_good is None:
        return Manifest(), list(file.problems)
    [error] = file.problems
    kept = FileError(f"{error.message} The last good settings stay in force.", error.line)
    return last_good, [problem_in(MANIFEST, kept, "warning")]


@dataclass
class _Names:
    """Gives each name to the first file that claims it."""

    owners: dict[str, str] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def claim(self, found: dict[str, T], name: str, value: T, path: str) -> None:
        if name not in self.owners:
            self.owners[name], found[name] = path, value
        elif found.get(name) is not value:
            taken = FileError(
                f"The name {name!r} is taken by {self.owners[name]}. Rename one of them."
            )
            self.problems.append(problem_in(path, taken))


def _precedence(path: str, file: LoadedFile) -> tuple[bool, bool, str]:
    """Objects come before learned primitives, and a file named like its object before a copy."""
    is_copy = getattr(file.value, "name", None) != PurePosixPath(path).stem
    return isinstance(file.value, LearnedPrimitive), is_copy, path

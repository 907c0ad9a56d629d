"""What depends on an object and, if it is not there, what became of it."""

import re
from contextlib import suppress
from functools import cache
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.environment.versioning.commits import Commit
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.editing.dependents import dependents
from prompt_objects.features.editing.files import DefinitionFiles

_LEADS_NOWHERE = re.compile(
    r"There is no capability '(.+?)'\.|`.+?` is '(.+?)', which is no object\."
)


class Whereabouts(BaseModel, frozen=True):
    exists: bool
    dependents: list[str] = Field(description="What names it, each in a few words.")
    broken_file: str | None = Field(None, description="Its file, if that does not load.")
    renamed_to: str | None = Field(None, description="The object that the file named so now holds.")
    deleted_in: str | None = Field(
        None, description="The last commit of its file, if that has gone."
    )


def whereabouts_of(registry: Registry, files: DefinitionFiles, name: str) -> Whereabouts:
    definitions = registry.definitions
    found = Whereabouts(
        exists=name in definitions.objects, dependents=dependents(definitions, name)
    )
    if found.exists:
        return found
    for problem in definitions.problems:
        if problem.severity == "error" and _is_file_of(name, problem.path, files):
            return found.model_copy(update={"broken_file": problem.path})
    for po in definitions.objects.values():
        if PurePosixPath(po.path).stem == name:
            return found.model_copy(update={"renamed_to": po.name})
    commit = _last_commit(files.history, registry, name)
    return found.model_copy(update={"deleted_in": commit and commit.hash})


def _is_file_of(name: str, path: str, files: DefinitionFiles) -> bool:
    """Its frontmatter may not parse, so the name is looked for in the text."""
    if not path.lower().endswith(".md"):
        return False
    if PurePosixPath(path).stem == name:
        return True
    with suppress(PromptObjectsError):
        named = rf"""^name:[ \t]*["']?{re.escape(name)}(?![\w.-])"""
        return bool(re.search(named, files.open(path).text, re.MULTILINE))
    return False


def _last_commit(history: GitHistory, registry: Registry, name: str) -> Commit | None:
    """Of a file with this name that is there no longer."""
    root = registry.definitions.root
    for commit in history.log():
        for path in map(PurePosixPath, commit.paths):
            if path.name in (f"{name}.md", f"{name}.py") and not (root / path).exists():
                return commit
    return None


def with_deletions(registry: Registry, history: GitHistory) -> list[Problem]:
    """The registry's problems. Where a name leads nowhere as its file was deleted, they say so."""

    @cache
    def was_deleted(name: str) -> bool:
        with suppress(PromptObjectsError):
            return _last_commit(history, registry, name) is not None
        return False

    def explained(problem: Problem) -> Problem:
        found = _LEADS_NOWHERE.match(problem.message)
        if not (found and was_deleted(found[1] or found[2])):
            return problem
        advice = "It was deleted. Restore it from History, or with `prompt_objects revert`."
        return problem.model_copy(update={"message": f"{found[0]} {advice}"})

    return [*map(explained, registry.problems)]

"""What depends on an object and, if it is not there, what became of it."""

import re
from contextlib import suppress
from functools import cache, partial
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.environment.location import Location
from prompt_objects.environment.versioning.recovery import Deletion, Recovery
from prompt_objects.features.editing.dependents import dependents
from prompt_objects.features.editing.files import DefinitionFiles

# A file need not be named like its object, but to read one takes a call of git.
_LATEST_READ = 10
_LEADS_NOWHERE = re.compile(
    r"There is no capability '(.+?)'\.|`.+?` is '(.+?)', which is no object\."
)


class Whereabouts(BaseModel, frozen=True):
    exists: bool
    dependents: list[str] = Field(description="What names it, each in a few words.")
    broken_file: str | None = Field(None, description="Its file, if that does not load.")
    renamed_to: str | None = Field(None, description="The object that the file named so now holds.")
    deleted: bool = False
    deleted_in: str | None = Field(None, description="The commit, unless it was deleted outside.")


def whereabouts_of(
    location: Location, registry: Registry, files: DefinitionFiles, name: str
) -> Whereabouts:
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
    if not (deletion := _deletion(location, name)):
        return found
    commit = deletion.commit
    return found.model_copy(update={"deleted": True, "deleted_in": commit and commit.hash})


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


def _deletion(location: Location, name: str) -> Deletion | None:
    recovery = Recovery(location)
    with suppress(PromptObjectsError):
        for number, file in enumerate(recovery.deleted_files()):
            is_likely = number < _LATEST_READ or PurePosixPath(file.path).stem == name
            if is_likely and (found := recovery.describe(file)).name == name:
                return found
    return None


def with_deletions(registry: Registry, location: Location) -> list[Problem]:
    """The registry's problems. Where a name leads nowhere as its file was deleted, they say so."""
    was_deleted = cache(partial(_deletion, location))

    def explained(problem: Problem) -> Problem:
        found = _LEADS_NOWHERE.match(problem.message)
        if not (found and was_deleted(found[1] or found[2])):
            return problem
        advice = "It was deleted. Restore it in the web interface's History, or revert its commit."
        return problem.model_copy(update={"message": f"{found[0]} {advice}"})

    return [*map(explained, registry.problems)]

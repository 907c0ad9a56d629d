"""One file of an environment, parsed as its place says."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from prompt_objects.core.definitions import LearnedPrimitive, Manifest, Problem, PromptObject, Skill
from prompt_objects.core.prompt import Prompt
from prompt_objects.environment.files import FileError, check_size
from prompt_objects.environment.formats.learned import parse_learned
from prompt_objects.environment.formats.manifest import parse_manifest
from prompt_objects.environment.formats.object_file import parse_object
from prompt_objects.environment.formats.prompt_file import parse_prompt
from prompt_objects.environment.formats.skill_file import parse_skill
from prompt_objects.environment.layout import LEARNED, MANIFEST, MISNAMED_MANIFEST, PROMPTS, SKILL


@dataclass(frozen=True, eq=False)
class LoadedFile:
    """`value` is None if the file is broken, or is code that a person wrote."""

    text: str | None
    value: Manifest | PromptObject | LearnedPrimitive | Skill | Prompt | None = None
    problems: Sequence[Problem] = ()


def is_python(path: str) -> bool:
    return path.endswith(".py") and not path.startswith(f"{LEARNED}/")


def load_file(path: str, text: str, among_agents: bool) -> LoadedFile:
    try:
        check_size(text.encode())
        if path == MANIFEST:
            return LoadedFile(text, *parse_manifest(text))
        if path == MISNAMED_MANIFEST:
            unread = FileError(f"This file is not read. Rename it to {MANIFEST}.")
            return LoadedFile(text, None, [problem_in(path, unread, "warning")])
        if is_python(path) or path.endswith(".rb"):
            return LoadedFile(text)
        if PurePosixPath(path).name == SKILL:
            return LoadedFile(text, *parse_skill(path, text))
        if str(PurePosixPath(path).parent) == PROMPTS:
            return LoadedFile(text, *parse_prompt(path, text))
        if path.endswith(".py"):
            return LoadedFile(text, parse_learned(path, text))
        return LoadedFile(text, *parse_object(path, text, among_agents=among_agents))
    except UnicodeEncodeError:
        return broken(path, text, FileError("The text holds half of a character. Remove it."))
    except FileError as fault:
        return broken(path, text, fault)


def broken(path: str, text: str | None, fault: FileError) -> LoadedFile:
    return LoadedFile(text, None, [problem_in(path, fault)])


def problem_in(
    path: str, fault: FileError, severity: Literal["error", "warning"] = "error"
) -> Problem:
    return Problem(path=path, line=fault.line, severity=severity, message=str(fault))

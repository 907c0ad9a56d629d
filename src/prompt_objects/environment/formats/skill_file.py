"""Reading a SKILL.md in the Agent Skills format."""

from pathlib import PurePosixPath

from prompt_objects.core.definitions import Problem, Skill
from prompt_objects.core.text import storable
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.frontmatter import split, unix_lines
from prompt_objects.environment.formats.object_file import OBJECT_NAME, settings_of
from prompt_objects.environment.formats.settings import shown
from prompt_objects.environment.formats.unused_keys import in_skill

_KEYS = ("name", "description")
_LONGEST_DESCRIPTION = 1024


def parse_skill(path: str, source: str) -> tuple[Skill, list[Problem]]:
    parts = split(source)
    settings = settings_of(path, parts)
    values = settings.section((), settings.document.values, _KEYS, others=True, advice=in_skill)
    name = settings.text(("name",), values.get("name", "")) or PurePosixPath(path).parent.name
    if not OBJECT_NAME.fullmatch(name):
        message = f"has {shown(name)}. Use at most 64 of a-z, 0-9 and '-'."
        raise settings.fault(("name",), message)
    if not (description := settings.text(("description",), values.get("description", ""))):
        raise FileError("Give this skill a `description`: objects choose it by that.", 1)
    if len(description) > _LONGEST_DESCRIPTION:
        cut = f"Objects see only {_LONGEST_DESCRIPTION:,} characters of `description`. Shorten it."
        settings.warn(("description",), cut)
    body = storable(unix_lines(parts.body)).strip()
    return Skill(name, description, body, path), settings.warnings

"""Skills: a model sees each one's name and description, and loads the rest when it needs it."""

from collections.abc import Mapping
from pathlib import Path

from prompt_objects.core.definitions import Skill
from prompt_objects.core.errors import NotFound, suggest
from prompt_objects.core.kept_skills import LOAD_SKILL as LOAD_SKILL
from prompt_objects.core.primitive import Primitive, primitive
from prompt_objects.core.text import one_line, storable
from prompt_objects.environment.files import read_text

_LONGEST_DESCRIPTION = 1024  # the format's own limit
_MOST_FILES_LISTED = 100


def skill_loader(skills: Mapping[str, Skill], root: Path) -> Primitive:
    def load_skill(name: str, file: str | None = None) -> str:
        if not (skill := skills.get(name)):
            raise NotFound(f"There is no skill {name[:80]!r}. {suggest(name, skills)}")
        manual = root / skill.path
        folder = manual.parent.resolve()
        files = [each for each in skill_files(folder) if each != manual.name]
        if file and file != manual.name:
            if (file := file.removeprefix("./")) not in files:
                raise NotFound(f"{name} has no file {file[:200]!r}. {suggest(file, files)}")
            return storable(read_text(folder / file))
        listed = ", ".join(files[:_MOST_FILES_LISTED])
        return skill.body + (f"\n\n[Its files, in {folder}: {listed}]" if files else "")

    load_skill.__doc__ = (
        "Load a skill's instructions before a task that it fits, or with `file`, one of its files. "
        "The skills: "
    ) + " ".join(
        f"[{each.name}] {one_line(each.description, _LONGEST_DESCRIPTION)}"
        for each in skills.values()
    )
    return primitive(repeatable=True)(load_skill)


def skill_files(folder: Path) -> list[str]:
    """No hidden file, and no link, which could lead anywhere."""
    found = (each for each in folder.rglob("*") if each.is_file() and each.resolve() == each)
    names = (each.relative_to(folder).as_posix() for each in found)
    return sorted(name for name in names if "/." not in f"/{name}")

"""Which files of a folder are definitions."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from prompt_objects.environment.files import Fault, read_text

MANIFEST = "manifest.yml"
MISNAMED_MANIFEST = "manifest.yaml"
OBJECTS = "objects"
AGENTS = "agents"
PRIMITIVES = "primitives"
SERVICES = "services"
PROMPTS = "prompts"
CODE_FOLDERS = (PRIMITIVES, SERVICES, PROMPTS)
"""Where Python that people wrote runs in process."""
LEARNED = "primitives/learned"
SCRIPTS = "scripts"
SKILLS = "skills"
TESTS = "tests"
SKILL = "SKILL.md"
JOURNAL = "journal.db"
GEM_SESSIONS = "sessions.db"
STATE = ".state"
# In the state folder: the name of the journal's schema in PostgreSQL, and the mark of a trial.
SCHEMA = "schema"
THROWAWAY = "throwaway"
ENV_FILE = r"\.envrc|\.env(?!\.(example|sample|template)$)(\.[^/]*)?"
"""A regular expression for the names of files that hold keys."""

# Markdown that sits beside objects and is written for someone else.
_DOCUMENTS = {"AGENTS", "CHANGELOG", "CLAUDE", "CODE_OF_CONDUCT", "CONTRIBUTING", "LICENSE"}
_FOREIGN_FOLDERS = {"node_modules", "site-packages", "__pycache__"}


def is_object_file(name: str) -> bool:
    stem = name.partition(".")[0]
    return (
        name.lower().endswith(".md")
        and stem.lower() not in ("", "readme")
        and stem not in _DOCUMENTS
    )


def is_case_file(name: str) -> bool:
    return name.lower().endswith((".yml", ".yaml")) and not name.startswith(".")


def could_be_object(name: str) -> bool:
    """Also where the file system ignores case, so that CLAUDE.md is claude.md."""
    return is_object_file(name.lower())


def object_files(folder: Path) -> Iterator[Path]:
    """Every object file below a folder. Hidden folders, links and skills are passed over."""
    for parent, folders, names in os.walk(folder):
        if SKILL in names:
            folders[:] = names[:] = []
        elif ".claude-plugin" in folders or Path(parent).name == ".claude":
            # Claude Code keeps other markdown beside its agents.
            if AGENTS in folders:
                folders[:], names[:] = [AGENTS], []
            folders[:] = [each for each in folders if each != "commands"]
        folders[:] = sorted(
            each for each in folders if not each.startswith(".") and each not in _FOREIGN_FOLDERS
        )
        yield from (Path(parent, name) for name in sorted(names) if is_object_file(name))


def files_in(folder: Path, suffix: str) -> list[Path]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (far quicker, and every message reads these)
    except OSError:
        return []
    return [folder / name for name in sorted(names) if name.endswith(suffix) and name[0] != "."]


def ruby_files(root: Path) -> dict[str, Path]:
    """The Ruby gem's primitives and services, by name."""
    return {f.stem: f for folder in (SERVICES, PRIMITIVES) for f in files_in(root / folder, ".rb")}


def is_environment(folder: Path) -> bool:
    """Whether it has the full layout, and is not just a folder of markdown files."""
    if (folder / OBJECTS).is_dir():
        marks = (MANIFEST, MISNAMED_MANIFEST, PRIMITIVES, PROMPTS)
        return any((folder / each).exists() for each in marks) or _serves(folder)
    return (folder / MANIFEST).exists() and not any(
        is_object_file(each.name) for each in folder.iterdir()
    )


def _serves(folder: Path) -> bool:
    """Many projects have a services/ folder that has nothing to do with us."""
    for file in files_in(folder / SERVICES, ".py"):
        with suppress(Fault):
            if file.is_file() and is_ours(read_text(file)):
                return True
    return False


def is_ours(python_source: str) -> bool:
    return "prompt_objects" in python_source

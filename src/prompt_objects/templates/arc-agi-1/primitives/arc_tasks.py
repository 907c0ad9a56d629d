"""Task files. A test output leaves this module only as a verdict, and no object is given one."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grids import Grid

from prompt_objects import PromptObjectsError

ROOT = Path(__file__).parent.parent
ATTEMPTS = (1, 2)
MAX_SIDE = 30
_MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Task:
    id: str
    train: list[tuple[Grid, Grid]]
    tests: list[Grid]
    _answers: list[Grid] = field(repr=False)

    @property
    def has_answers(self) -> bool:
        return len(self._answers) == len(self.tests)

    def key(self, part: object) -> str:
        """Where env_data keeps a part of the work on this task."""
        return f"task:{self.id}:{part}"

    def without_answers(self) -> dict[str, Any]:
        return {
            "train": [{"input": given, "output": wanted} for given, wanted in self.train],
            "test": [{"input": each} for each in self.tests],
        }

    def verdicts(self, attempts: list[Any]) -> list[bool]:
        """For each test input, whether one of the attempts has its output exactly."""
        tried = [each for each in attempts if isinstance(each, list)]
        return [
            any(each[n : n + 1] == [answer] for each in tried)
            for n, answer in enumerate(self._answers)
        ]


def as_grid(value: object, name: str) -> Grid:
    """The error quotes no value, as the grid may be an answer."""
    if not isinstance(value, list) or not value or not all(type(r) is list and r for r in value):
        fault = "is not a list of rows, each a list of colours"
    elif len({len(row) for row in value}) > 1:
        fault = "has rows of different lengths"
    elif max(len(value), len(value[0])) > MAX_SIDE:
        fault = f"has more than {MAX_SIDE} rows or columns"
    elif not all(type(v) is int and 0 <= v <= 9 for row in value for v in row):
        fault = "has a cell that is not a whole number from 0 to 9"
    else:
        return value
    raise PromptObjectsError(f"{name} {fault}.")


def read_task(file: Path) -> Task:
    if file.stat().st_size > _MAX_BYTES:
        raise PromptObjectsError(f"{file.name} is over 1 MB. Give each task a file of its own.")

    def grids(part: str, side: str) -> list[Grid]:
        return [
            as_grid(pair.get(side), f"In {file.name}, {part} {number} {side}")
            for number, pair in enumerate(data[part], 1)
            if side in pair or (part, side) != ("test", "output")
        ]

    try:
        data = json.loads(file.read_bytes())
        train = list(zip(grids("train", "input"), grids("train", "output"), strict=True))
        task = Task(file.stem, train, grids("test", "input"), grids("test", "output"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        task = None
    if not task or not task.train or not task.tests:
        raise PromptObjectsError(
            f"{file.name} is not an ARC task. It must be JSON with `train` and `test`, each a "
            "list of {input, output} grids."
        )
    return task


def data_folder() -> Path:
    """Where the public data set is kept, for all environments."""
    home = os.environ.get("PROMPT_OBJECTS_HOME") or "~/.prompt_objects"
    return Path(home).expanduser() / "data" / "arc-agi-1"


def collections() -> dict[str, Path]:
    public = {name: data_folder() / "data" / name for name in ("training", "evaluation")}
    return {"tasks": ROOT / "tasks", **public}


def task_files(folder: Path) -> list[Path]:
    files = sorted(folder.glob("[!.]*"))
    return [each for each in files if each.suffix.lower() == ".json" and each.is_file()]


def within(workdir: Path, path: str) -> Path:
    if not (real := (workdir / path).resolve()).is_relative_to(workdir):
        raise PromptObjectsError(f"{path} is outside the working directory, {workdir}.")
    return real


def find_task(workdir: Path, name: str) -> Task:
    """By its id, by `collection/id`, or by its path in the working directory."""
    place, wanted = Path(name.strip()).parent, Path(name.strip()).name.lower()
    folders = [at for each, at in collections().items() if str(place) in (".", each)]
    if not folders or (workdir / place).is_dir():
        folders.insert(0, within(workdir, str(place)))
    for folder in folders:
        for file in task_files(folder):
            if wanted in (file.stem.lower(), file.name.lower()):
                return read_task(file)
    raise PromptObjectsError(f"There is no task {name!r}. data_manager can list those there are.")

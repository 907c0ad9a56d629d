"""Looking at an environment's folder from outside."""

import os
import subprocess
from pathlib import Path

from prompt_objects.environment.home import Home
from prompt_objects.environment.loading.loader import Loader
from prompt_objects.environment.location import locate


def loader_of(folder):
    return Loader(locate(Path(folder), Home()))


def load(folder):
    return loader_of(folder).current()


def problems(definitions):
    return [(each.path, each.line, each.severity) for each in definitions.problems]


def files_below(folder):
    """All but git's files and the runtime's, with their bytes."""
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in Path(folder).rglob("*")
        if file.is_file()
        and not {".git", ".state"} & set(file.parts)
        and not file.name.startswith("journal.db")
    }


def git(folder, *arguments):
    """As a person who has a git identity and no other settings."""
    variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=Person", "-c", "user.email=person@example.com", *arguments]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()

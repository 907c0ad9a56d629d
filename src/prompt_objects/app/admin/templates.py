"""Making an environment from a template."""

from pathlib import Path

from prompt_objects.core.errors import NotFound, suggest
from prompt_objects.environment.copies import create
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import Location
from prompt_objects.templates import FOLDER, TEMPLATES


def template_path(name: str) -> Path:
    if name.lower() not in TEMPLATES:
        raise NotFound(f"There is no template {name!r}. {suggest(name, TEMPLATES)}")
    return FOLDER / name.lower()


def default_environment(home: Home) -> Location:
    """The default environment, made on first use from `demo` and the assistant of `minimal`."""
    return create.default_environment(home, [FOLDER / n for n in ("demo", "minimal", "default")])

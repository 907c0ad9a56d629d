"""What is wrong with the home folder's config.yml."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from prompt_objects.core.definitions import Problem
from prompt_objects.environment.files import FileError, read_text
from prompt_objects.environment.formats.settings import Settings, shown
from prompt_objects.environment.formats.unused_keys import in_home
from prompt_objects.environment.formats.yaml_text import parse

_DEFAULT = "default_environment"
# The Ruby gem writes the last, and never reads it either.
_KEYS = ("model", _DEFAULT, "trusted_primitives")
_parse = lru_cache(maxsize=1)(parse)  # A live view asks several times a second.


def config_problems(path: Path, environments: Callable[[], list[str]]) -> list[Problem]:
    if not path.is_file():
        return []
    try:
        settings = Settings(str(path), _parse(read_text(path)))
        values = settings.section((), settings.document.values, _KEYS, advice=in_home)
    except FileError as fault:
        return [Problem(path=str(path), line=fault.line, severity="warning", message=str(fault))]
    if (default := values.get(_DEFAULT)) and str(default) not in environments():
        advice = "Choose one with `prompt_objects env default NAME`, or remove the line."
        settings.warn((_DEFAULT,), f"There is no environment {shown(default)}. {advice}")
    return settings.warnings

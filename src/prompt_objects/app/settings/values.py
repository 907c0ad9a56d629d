"""A setting's value as the text in its field, and back."""

import json
import re
from contextlib import suppress
from typing import Any

from prompt_objects.app.settings.fields import SettingField
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.yaml_text import parse

_NUMBER = re.compile(r"-?\d{1,18}(\.\d*)?|-?\.\d+", re.ASCII)
# A colon with no space after it may be part of a name, as in the model `llama3.2:1b`.
_SEPARATORS = (re.compile(r"^([\w-]+)\s*="), re.compile(r"(.*?):(?:\s|$)"), re.compile(r"(.*?):"))


def as_typed(field: SettingField, value: Any) -> str:
    if field.kind == "list" and isinstance(value, list):
        return "\n".join(map(_word, value))
    if field.kind == "pairs" and isinstance(value, dict):
        return "\n".join(f"{name}: {_word(each)}" for name, each in value.items())
    return _word(value)


def as_value(field: SettingField, typed: str) -> Any:
    """None if it is empty. What is wrong stays text, and the manifest's own check names it."""
    lines = [line.strip() for line in typed.splitlines() if line.strip()]
    if not lines:
        return None
    if field.kind == "list":
        return lines
    if field.kind == "pairs":
        return dict(_pair(line, field.holds) for line in lines)
    text = typed.strip()
    if field.kind == "number" and _NUMBER.fullmatch(text):
        return float(text) if "." in text else int(text)
    return {"true": True, "false": False}.get(text, text) if field.kind == "choice" else text


def _word(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _pair(line: str, holds: str) -> tuple[str, Any]:
    found = next(filter(None, (each.match(line) for each in _SEPARATORS)), None)
    name, text = (found[1].strip(), line[found.end() :].strip()) if found else (line, "")
    if holds == "array":
        return name, text.replace(",", " ").split()
    if holds == "object":
        with suppress(FileError):
            return name, parse(f"value: {text}").values["value"]
    return name, text

"""Reading a prompt's markdown file: `arguments` in the frontmatter, and a body that uses them."""

from pathlib import PurePosixPath
from typing import Any

from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import InvalidInput, suggest
from prompt_objects.core.prompt import Prompt
from prompt_objects.core.prompt_arguments import Argument
from prompt_objects.core.prompt_messages import Message, Role
from prompt_objects.core.template import Template, TemplateFault
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.frontmatter import split, unix_lines
from prompt_objects.environment.formats.object_file import settings_of
from prompt_objects.environment.formats.settings import Settings, shown
from prompt_objects.environment.formats.unused_keys import in_prompt

_KEYS = ("name", "description", "arguments", "system")
_ARGUMENT_KEYS = ("name", "type", "required", "default", "enum", "description")
_ARGUMENTS = ("arguments",)


class FilePrompt(Prompt):
    def __init__(self, templates: dict[Role, Template]) -> None:
        self._templates = templates

    def get_messages(self, /, **values: object) -> list[Message]:
        filled = {role: each.fill(values).strip() for role, each in self._templates.items()}
        return [Message(role, (text,)) for role, text in filled.items() if text]


def parse_prompt(path: str, source: str) -> tuple[Prompt, list[Problem]]:
    parts = split(source)
    settings = settings_of(path, parts)
    values = settings.section((), settings.document.values, _KEYS, others=True, advice=in_prompt)
    if not parts.body.strip():
        raise FileError("This prompt has no text. Write it below the frontmatter.")
    lines_above = unix_lines(source.removesuffix(parts.body)).count("\n")
    system = settings.text(("system",), values.get("system", ""))
    texts: dict[Role, tuple[str, int]] = {
        "system": (system, (settings.document.line("system") or 1) - 1),
        "user": (unix_lines(parts.body), lines_above),
    }
    templates: dict[Role, Template] = {}
    used: dict[str, int] = {}
    for role, (text, offset) in texts.items():
        try:
            templates[role] = Template(text)
        except TemplateFault as fault:
            raise FileError(str(fault), offset + fault.line) from None
        used |= {name: offset + line for name, line in templates[role].variables.items()}

    prompt = FilePrompt(templates)
    prompt.name = settings.text(("name",), values.get("name", "")) or PurePosixPath(path).stem
    prompt.description = settings.text(("description",), values.get("description", ""))
    try:
        prompt.arguments = _arguments(settings, values.get("arguments", [*used]))
        declared = prompt.parameters
    except InvalidInput as error:
        raise FileError(str(error), settings.document.line("arguments")) from None
    for name, line in used.items():
        if name not in declared:
            raise FileError(
                f"{name!r} is not among the `arguments`. {suggest(name, declared)}", line
            )
    for name in (each for each in declared if each not in used):
        advice = f"Write {{{{ {name} }}}} in the text, or remove it."
        settings.warn(_ARGUMENTS, f"The argument {name} does nothing. {advice}")
    return prompt, settings.warnings


def _arguments(settings: Settings, value: Any) -> list[Argument]:
    if isinstance(value, dict) and all(isinstance(each or {}, dict) for each in value.values()):
        value = [{"name": name, **(each or {})} for name, each in value.items()]
    if not isinstance(value, list):
        value = settings.items(_ARGUMENTS, value)
    found = [_argument(settings, each) for each in value]
    names = [each.name for each in found]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise settings.fault(_ARGUMENTS, f"has {twice} twice. Keep one.")
    return found


def _argument(settings: Settings, entry: object) -> Argument:
    if isinstance(entry, str):
        return Argument(entry, required=True)
    values = settings.section(_ARGUMENTS, entry, _ARGUMENT_KEYS)
    if "name" not in values:
        raise settings.fault(_ARGUMENTS, f"has an entry with no `name`: {shown(entry)}.")
    name, kind, description = (
        settings.text((*_ARGUMENTS, key), values.get(key, ""))
        for key in ("name", "type", "description")
    )
    enum = values.get("enum", [])
    enum = enum if isinstance(enum, list) else settings.items((*_ARGUMENTS, "enum"), enum, "[,;]")
    plain = Argument(name, kind or "string")
    required = Argument("required", bool).convert(values.get("required", False))
    if required and "default" in values:
        settings.warn(
            _ARGUMENTS, f"{name} has a `default`, so it is not `required`. Keep one of the two."
        )
    return Argument(
        name,
        plain.type,
        required=required and "default" not in values,
        default=values.get("default"),
        enum=enum if plain.type == "array" else [plain.convert(each) for each in enum],
        description=description,
    )

"""Reading an object's markdown file."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any, TypeVar

from prompt_objects.core.definitions import Autonomous, Improving, Problem, PromptObject, Recurrence
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.output import Schema, checked_schema
from prompt_objects.core.text import storable
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.agent_files import (
    MODELS,
    READ_ONLY,
    pattern_advice,
    primitive_for,
    with_readable_description,
)
from prompt_objects.environment.formats.frontmatter import Parts, framed_keys, split, unix_lines
from prompt_objects.environment.formats.model_settings import fallback_models, model_settings
from prompt_objects.environment.formats.settings import Settings, shown
from prompt_objects.environment.formats.timezones import zone_setting
from prompt_objects.environment.formats.unused_keys import in_object, squashed
from prompt_objects.environment.formats.yaml_text import Document, parse, plain_key

# What every provider accepts as the name of a tool.
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
# A provider that would refuse one of these is given another, which is mapped back.
OBJECT_NAME = re.compile(r"(?!.*\.\.)[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
CAPABILITY_KEYS = ("capabilities", "tools", "delegates_to")
KEYS = (
    *("name", "description", *CAPABILITY_KEYS, "model", "universals", "limits", "autonomous"),
    *("output_schema", "model_settings", "fallback_models", "context_files", "improve"),
)
_MOST_CONTEXT_FILES = 20
_NOT_A_FILE_INSIDE = re.compile(r"^~?/|(^|/)\.\.(/|$)|/$|[*\x00-\x1f]|^.{1000}")
_DENYING = "disallowedtools"
_Timer = TypeVar("_Timer", bound=Recurrence)


def is_setting(key: str) -> bool:
    return plain_key(key) in KEYS or squashed(key) == _DENYING


def settings_of(path: str, parts: Parts) -> Settings:
    first_line = unix_lines(parts.opening).count("\n") + 1
    return Settings(path, parse(with_readable_description(unix_lines(parts.settings)), first_line))


def parse_object(
    path: str, source: str, *, among_agents: bool = False
) -> tuple[PromptObject, list[Problem]]:
    """`among_agents` means that the file is among Claude Code's, and so has their defaults."""
    parts = split(source)
    settings = settings_of(path, parts)
    config = settings.section((), settings.document.values, KEYS, others=True, advice=in_object)
    if any(is_setting(key) or in_object(key, "") for key in framed_keys(unix_lines(parts.body))):
        settings.warn((), "The second frontmatter is part of the prompt. Merge it into the first.")
    name = settings.text(("name",), config.get("name", "")) or PurePosixPath(path).stem
    if not OBJECT_NAME.fullmatch(name):
        raise FileError(
            f"{shown(name)} cannot name an object, as models could not call it. Set `name` to at "
            "most 64 of a-z, A-Z, 0-9, '_', '.' and '-', starting with a letter or a digit.",
            settings.document.line("name"),
        )
    model = settings.text(("model",), config.get("model", ""))
    if names_claude_model := model.lower() in MODELS:
        model = model.lower()
    is_agent = "description" in config and (among_agents or names_claude_model)
    po = PromptObject(
        name=name,
        description=settings.text(("description",), config.get("description", "")),
        body=storable(unix_lines(parts.body)).strip(),
        path=path,
        source=source,
        capabilities=_capabilities(settings, config, is_agent),
        universals=_universals(settings, config.get("universals", True)),
        model=None if model in ("", "inherit") else model,
        model_settings=model_settings(settings, config.get("model_settings", {})),
        fallback_models=fallback_models(settings, config.get("fallback_models")),
        limits=settings.limits(config.get("limits", {}), of_object=True),
        autonomous=_timer(settings, config.get("autonomous", False)),
        output_schema=_schema(settings, config.get("output_schema")),
        config=config,
        context_files=_context_files(settings, config.get("context_files")),
        improve=_improving(settings, config.get("improve", False)),
    )
    if not po.body and not config:
        raise FileError("This file is empty. Write the object's prompt in it.")
    return po, settings.warnings


def _capabilities(settings: Settings, config: dict[str, Any], is_agent: bool) -> tuple[str, ...]:
    names: list[str] = []
    for key in CAPABILITY_KEYS:
        names += (n for each in settings.items((key,), config.get(key)) for n in meant(key, each))
    if is_agent and not {*CAPABILITY_KEYS} & {*map(plain_key, settings.document.values)}:
        names += READ_ONLY
    for entry in settings.items(("tools",), config.get("tools")):
        if advice := pattern_advice(entry):
            settings.warn(("tools",), f"The pattern in {shown(entry)} does nothing. {advice}")
    denied = denied_names(config, settings)
    return tuple(name for name in dict.fromkeys(names) if name not in denied)


def denied_names(config: Mapping[str, Any], settings: Settings | None = None) -> list[str]:
    """What `disallowedTools` names. `settings` gives a fault its line."""
    settings = settings or Settings("", Document({}, {}))
    denying = (key for key in config if squashed(key) == _DENYING)
    return [primitive_for(n) for key in denying for n in settings.items((key,), config[key])]


def meant(key: str, entry: str) -> tuple[str, ...]:
    """The capabilities that an entry stands for. Only `tools` has Claude Code's names."""
    if key != "tools":
        return (entry,)
    return READ_ONLY if entry == "*" else (primitive_for(entry),)


def _universals(settings: Settings, value: object) -> tuple[str, ...] | None:
    if isinstance(value, bool):
        return None if value else ()
    names = settings.items(("universals",), value)
    word = ",".join(names).lower()
    return None if word == "all" else () if word == "none" else names


def _context_files(settings: Settings, value: object) -> tuple[str, ...]:
    keys, usable = ("context_files",), []
    with settings.as_warning("It is unused."):
        names = settings.items(keys, value, separator=",")
        if len(names) > _MOST_CONTEXT_FILES:
            raise settings.fault(keys, f"may name {_MOST_CONTEXT_FILES} files. List fewer.")
        for name in names:
            if _NOT_A_FILE_INSIDE.search(name):
                settings.warn(
                    keys,
                    f"`context_files` has {shown(name)}, which is unused. Give the path of one "
                    "file within the working directory, such as docs/rules.md.",
                )
            else:
                usable.append(name)
    return tuple(usable)


def _schema(settings: Settings, value: object) -> Schema | None:
    try:
        return None if value is None else checked_schema(value)
    except PromptObjectsError as error:
        raise FileError(str(error), settings.document.line("output_schema")) from None


def _timer(settings: Settings, value: Any) -> Autonomous | None:
    if not (values := _recurring(settings, "autonomous", value, Autonomous, "5m")):
        return None
    values.setdefault("start_on_boot", "cron" in values or not isinstance(value, dict))
    values["watch"] = settings.items(("autonomous", "watch"), values.get("watch"), separator=",")
    return _checked(settings, "autonomous", Autonomous, values)


def _improving(settings: Settings, value: Any) -> Improving | None:
    with settings.as_warning("It is unused."):  # It may be a person's own key.
        if values := _recurring(settings, "improve", value, Improving, "1d"):
            return _checked(settings, "improve", Improving, values)
    return None


def _recurring(
    settings: Settings, key: str, value: Any, kind: type[Recurrence], example: str
) -> dict[str, Any]:
    """Its settings, with the short form spelt out. It has none if it is off."""
    if str(value).lower() in ("false", "no", "off"):
        return {}
    if str(value).lower() in ("true", "yes", "on"):
        raise settings.fault((key,), f"must say how often, as in `{key}: {example}`.")
    if not isinstance(value, dict):
        text = settings.text((key,), value)
        value = {"cron" if "*" in text or text.startswith("@") else "interval": text}
    values = settings.section((key,), value, kind.model_fields)
    if ("interval" in values) == ("cron" in values):
        raise settings.fault((key,), "needs `interval` or `cron`, and not both.")
    return values


def _checked(settings: Settings, key: str, kind: type[_Timer], values: dict[str, Any]) -> _Timer:
    timer = settings.validate((key,), kind, values)
    if timer.cron is not None:
        _check_cron(settings, key, timer.cron)
    if timer.timezone is not None:
        zone = zone_setting(settings, (key, "timezone"), timer.timezone)
        timer = timer.model_copy(update={"timezone": zone})
    return timer


def _check_cron(settings: Settings, key: str, expression: str) -> None:
    from croniter import croniter  # slow to import, and few objects need it

    try:
        croniter(expression).get_next()
    except ValueError:
        raise settings.fault(
            (key, "cron"),
            f"has {shown(expression)}, which gives no time. Write minute, hour, day, month and "
            'weekday, as in "0 9 * * 1-5".',
        ) from None

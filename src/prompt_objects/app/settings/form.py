"""A draft of the manifest, read into the form's fields and changed through them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field

from prompt_objects.app.app import App
from prompt_objects.app.settings.fields import SettingField, fields
from prompt_objects.app.settings.values import as_typed, as_value
from prompt_objects.core.definitions import Manifest, Problem
from prompt_objects.core.errors import InvalidInput, suggest
from prompt_objects.core.providers import parse_model
from prompt_objects.environment.files import FileError, check_size
from prompt_objects.environment.formats.frontmatter import unix_lines
from prompt_objects.environment.formats.manifest import parse_manifest
from prompt_objects.environment.formats.nested_editing import value_at, with_value_at
from prompt_objects.environment.formats.yaml_text import Document, KeyPath, parse, plain_key
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.models.endpoint import chat_provider
from prompt_objects.runtime.host import existing_folder

_MOST_ERRORS = 10


class SettingProblem(Problem, frozen=True):
    key: str | None = Field(description="The field or entry that it is about.")


class FilledForm(BaseModel, frozen=True):
    text: str
    readable: bool = Field(description="False if the text is no YAML. Then nothing is changed.")
    values: dict[str, str] = Field(description="What each field shows, by its dotted key.")
    entries: dict[str, list[str]] = Field(description="The names of the servers and the like.")
    problems: list[SettingProblem]


def fill_form(env: App, text: str, changes: Sequence[tuple[KeyPath, str | None]]) -> FilledForm:
    """The draft after what was typed in fields. For an entry, "" adds it and None removes it."""
    check_size(text.encode(errors="replace"))
    text = unix_lines(text)
    try:
        parse(text)
    except FileError as fault:
        problems = [_problem(str(fault), None, fault.line, is_error=True)]
        return FilledForm(text=text, readable=False, values={}, entries={}, problems=problems)
    for keys, typed in changes:
        text = _changed(text, keys, typed)
    document = parse(text)
    places = dict(_places(document.values))
    by_name = {plain_key(".".join(keys)): keys for keys in places}
    return FilledForm(
        text=text,
        readable=True,
        values={
            ".".join(keys): as_typed(field, value_at(document.values, keys))
            for keys, field in places.items()
            if field.kind != "entries"
        },
        entries={
            key: _names(document.values, key) for key, field in fields().items() if field.fields
        },
        problems=list(_problems(env, text, document, by_name)),
    )


def _changed(text: str, keys: KeyPath, typed: str | None) -> str:
    field = fields().get(".".join(keys))
    if len(keys) > 1 and (outer := fields().get(keys[0])) and outer.fields:
        if len(keys) == 2:
            entry = value_at(parse(text).values, keys) or {}
            return with_value_at(text, keys, None if typed is None else entry)
        field = next((each for each in outer.fields if (each.key,) == keys[2:]), None)
    elif any("." in key for key in keys):
        field = None
    if not field or field.fields:
        name = ".".join(keys)[:80]
        raise InvalidInput(f"The form has no field {name!r}. {suggest(name, fields())}")
    return with_value_at(text, keys, as_value(field, typed or ""))


def _names(values: dict[str, Any], key: str) -> list[str]:
    return list(named) if isinstance(named := value_at(values, (key,)), dict) else []


def _places(values: dict[str, Any]) -> Iterator[tuple[KeyPath, SettingField]]:
    """Each field and entry that the form shows for these values."""
    for key, field in fields().items():
        yield tuple(key.split(".")), field
        for name in _names(values, key) if field.fields else ():
            yield (key, name), field
            yield from (((key, name, each.key), each) for each in field.fields)


def _problems(
    env: App, text: str, document: Document, places: Mapping[str, KeyPath]
) -> Iterator[SettingProblem]:
    def placed(message: str, line: int | None, is_error: bool) -> tuple[KeyPath, SettingProblem]:
        keys = _place_of(message, places)
        line = document.line(*keys) or line
        return keys, _problem(message, ".".join(keys) or None, line, is_error=is_error)

    for caution in env.files.cautions(MANIFEST, text):
        yield placed(caution, None, False)[1]
    # Loading stops at the first error. To find the next, that setting is taken out.
    for _ in range(_MOST_ERRORS):
        found = [
            placed(each.message, each.line, each.severity == "error")
            for each in env.files.problems(MANIFEST, text)
        ]
        yield from (problem for _, problem in found)
        wrong = [keys for keys, problem in found if problem.severity == "error"]
        if len(wrong) != 1 or not wrong[0] or value_at(parse(text).values, wrong[0]) is None:
            break
        # A webhook without the key would only have another error.
        text = with_value_at(text, wrong[0][:2], None)
    with suppress(FileError):
        for key, message in _unusable(env, parse_manifest(text)[0]):
            yield _problem(message, key, document.line(key), is_error=False)


def _place_of(message: str, places: Mapping[str, KeyPath]) -> KeyPath:
    """The innermost field that holds the first setting that the message names."""
    named = plain_key(found[1]) if (found := re.match(r"`([^`]+)`", message)) else ""
    while named and named not in places:
        named = named.rpartition(".")[0]
    return places.get(named, ())


def _unusable(env: App, manifest: Manifest) -> Iterator[tuple[str, str]]:
    """Settings that load, and that a run would fail on."""
    own = {name: chat_provider(each) for name, each in manifest.providers.items() if each.base_url}
    known, variables = env.models.pool.known() | own, env.models.home.variables()
    named = [("model", manifest.model), *(("fallback_models", m) for m in manifest.fallback_models)]
    for key, spec in named:
        try:
            if spec and (missing := known[parse_model(spec, known)[0]].missing(variables)):
                yield key, f"{spec} needs {missing}, which is not set."
        except InvalidInput as error:
            yield key, str(error)
    if manifest.workdir:
        try:
            existing_folder(env.location.root / os.path.expanduser(manifest.workdir))  # noqa: PTH111
        except InvalidInput as error:
            yield "workdir", str(error)
    for problem in env.registry.problems:
        if problem.path.startswith("plugin:") and problem.path[7:] in manifest.plugins:
            yield "plugins", problem.message


def _problem(message: str, key: str | None, line: int | None, *, is_error: bool) -> SettingProblem:
    return SettingProblem(
        path=MANIFEST,
        line=line,
        severity="error" if is_error else "warning",
        message=message,
        key=key,
    )

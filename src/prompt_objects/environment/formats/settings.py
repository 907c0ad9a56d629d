"""Checking settings as people write them, with the line of each fault."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from prompt_objects.core.definitions import Limits, Problem
from prompt_objects.core.errors import suggest
from prompt_objects.core.text import one_line
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.unused_keys import MANIFEST_LIMITS, in_object_limits
from prompt_objects.environment.formats.yaml_text import Document, KeyPath, plain_key

Model = TypeVar("Model", bound=BaseModel)
# What to do about a key that is not known, given its value.
Advice = Callable[[str, object], str | None]


@dataclass
class Settings:
    """One file's settings. A wrong value raises `FileError`; a doubtful key adds a warning."""

    path: str
    document: Document
    warnings: list[Problem] = field(default_factory=list)

    def fault(self, keys: KeyPath, message: str) -> FileError:
        return FileError(f"`{'.'.join(keys)}` {message}", self.document.line(*keys))

    def warn(self, keys: KeyPath, message: str) -> None:
        line = self.document.line(*keys)
        self.warnings.append(
            Problem(path=self.path, line=line, severity="warning", message=message)
        )

    @contextmanager
    def as_warning(self, consequence: str) -> Iterator[None]:
        """For a setting that the rest of the file can do without."""
        try:
            yield
        except FileError as fault:
            message = f"{fault} {consequence}"
            self.warnings.append(
                Problem(path=self.path, line=fault.line, severity="warning", message=message)
            )

    def section(
        self,
        keys: KeyPath,
        value: object,
        known: Collection[str],
        *,
        others: bool = False,
        advice: Advice = lambda key, value: None,
    ) -> dict[str, Any]:
        """A mapping with its known keys in plain form, and empty ones left out.

        With `others`, people may add keys of their own, so only a near miss is a warning, or
        a key for which there is `advice`.
        """
        if not isinstance(value, Mapping):
            raise self.fault(keys, f"must be a mapping, with keys such as {next(iter(known))}.")
        found: dict[str, Any] = {}
        for written, each in value.items():
            key = plain_key(written)
            if key not in known:
                key, place = written, one_line(".".join((*keys, written)), 80)
                if instead := advice(key, each):
                    self.warn((*keys, key), f"`{place}` does nothing here. {instead}")
                elif not others or get_close_matches(plain_key(key)[:80], known, cutoff=0.76):
                    hint = suggest(key, known)
                    self.warn((*keys, key), f"`{place}` is not a setting, so it is unused. {hint}")
            if key in found:
                raise self.fault((*keys, key), "is given twice. Keep one.")
            found[key] = each
        return {key: each for key, each in found.items() if each is not None}

    def text(self, keys: KeyPath, value: object) -> str:
        if isinstance(value, list | dict | bool):
            raise self.fault(keys, f"must be text, not {shown(value)}. Put quotes round it.")
        return str(value).strip()

    def items(self, keys: KeyPath, value: object, separator: str = r"[,;\s]") -> tuple[str, ...]:
        """A list, or text with separators. One inside round brackets does not count."""
        entries = value if isinstance(value, list) else [value]
        if not all(each is None or isinstance(each, str) for each in entries):
            raise self.fault(keys, f"must be a list such as [a, b], not {shown(value)}.")
        item = re.compile(rf"(?:\([^()]*\)|(?!{separator}).)+")
        found = (part.strip() for each in entries for part in item.findall(str(each or "")))
        return tuple(dict.fromkeys(filter(None, found)))

    def validate(self, keys: KeyPath, model: type[Model], values: dict[str, Any]) -> Model:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            place = (*keys, *map(str, first["loc"]))
            if first["type"] == "value_error":
                raise self.fault(place, f"is wrong: {first['ctx']['error']}.") from None
            cause = first["msg"].removeprefix("Input ")
            cause = cause if first["type"] == "literal_error" else cause.partition(",")[0]
            raise self.fault(place, f"{cause}, not {shown(first['input'])}.") from None

    def limits(self, value: object, *, of_object: bool = False) -> Limits:
        known = [key for key in Limits.model_fields if not (of_object and key in MANIFEST_LIMITS)]
        section = self.section(("limits",), value, known, advice=in_object_limits)
        values = {key: each for key, each in section.items() if key in known}
        for key, each in values.items():
            if isinstance(each, bool):
                raise self.fault(("limits", key), f"must be a number, not {shown(each)}.")
        return self.validate(("limits",), Limits, values)


def shown(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str), 60)

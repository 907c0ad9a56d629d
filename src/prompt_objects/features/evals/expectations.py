"""Whether calls and an answer are what a case expects."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import regex

from prompt_objects.core.answers import reads_as, same_answer
from prompt_objects.core.errors import LimitReached
from prompt_objects.core.text import as_text, one_line
from prompt_objects.environment.formats.case_file import CallPattern, Expect

_PATTERN_SECONDS = 1


@dataclass(frozen=True)
class ObservedCall:
    """A call that is not `valid` was refused before it started."""

    name: str
    arguments: Mapping[str, Any]
    valid: bool = True

    def __str__(self) -> str:
        refused = "" if self.valid else " (refused)"
        return f"{self.name} {one_line(as_text(self.arguments), 200)}{refused}"

    def fits(self, pattern: CallPattern) -> bool:
        return self.name == pattern.name and arguments_fit(pattern.arguments, self.arguments)


def arguments_fit(wanted: Mapping[str, Any], given: Mapping[str, Any]) -> bool:
    return all(key in given and _fits(value, as_text(given[key])) for key, value in wanted.items())


def _fits(wanted: object, text: str) -> bool:
    if isinstance(wanted, dict) and wanted.keys() == {"contains"}:
        return _contains(text, as_text(wanted["contains"]))
    if isinstance(wanted, dict) and wanted.keys() == {"matches"}:
        return _matches(text, as_text(wanted["matches"]))
    return reads_as(wanted, text)


def _contains(text: str, part: str) -> bool:
    return " ".join(part.casefold().split()) in " ".join(text.casefold().split())


def _matches(text: str, pattern: str) -> bool:
    try:
        return bool(regex.search(pattern, text, timeout=_PATTERN_SECONDS))
    except TimeoutError:
        raise LimitReached(f"The pattern {pattern!r} takes too long. Simplify it.") from None


def fields_of(text: str) -> dict[str, Any]:
    """Those of a structured answer. Any other answer has none."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def unmet_expectations(
    expect: Expect, made: Sequence[ObservedCall], text: str, is_error: bool
) -> Iterator[str]:
    """Each expectation that is not met, apart from those that need a judge."""
    if is_error and not expect.error:
        yield f"It failed: {one_line(text.removeprefix('Error: '), 500)}"
        return
    if expect.error and not (is_error and (expect.error is True or expect.error in text)):
        yield "It should fail" + ("." if expect.error is True else f" with {expect.error!r}.")
    for pattern in expect.calls:
        if not any(each.valid and each.fits(pattern) for each in made):
            yield f"It should call {pattern}."
    for pattern in expect.never_calls:
        if any(each.fits(pattern) for each in made):
            yield f"It should never call {pattern}."
    if "equals" in expect.model_fields_set and not (
        reads_as(expect.equals, text) or reads_as(expect.equals, text.strip())
    ):
        yield f"The answer should be {one_line(as_text(expect.equals), 500)}."
    if expect.answer is not None and not same_answer(expect.answer, text):
        yield f"The answer should be {one_line(expect.answer, 500)}."
    given = fields_of(text) if expect.fields else {}
    for name, value in expect.fields.items():
        if name not in given or not same_answer(value, given[name]):
            yield f"The answer's {name} should be {one_line(as_text(value), 500)}."
    for part in expect.contains:
        if not _contains(text, part):
            yield f"The answer should contain {part!r}."
    for part in expect.never_contains:
        if _contains(text, part):
            yield f"The answer should not contain {part!r}."
    for expression in expect.matches:
        if not _matches(text, expression):
            yield f"The answer should match /{expression}/."

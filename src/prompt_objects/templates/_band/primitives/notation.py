"""Reading a bar such as `1 . [3 5] <8 6>`. A model's text is parsed here and goes no further."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from prompt_objects import PromptObjectsError

# Every combination of alternatives comes up within this many repeats.
CYCLES = 12
_MOST_ALTERNATIVES, _DEEPEST = 4, 3
_DEGREE = re.compile(r"(v{1,2}|\^{1,2})?([#b]?)([1-9]|1[0-5])")
_DRUM = re.compile(r"[a-z][a-z0-9_]+")
_STRENGTHS = {"!": 1.0, "?": 0.4}
_PLAIN = 0.75


@dataclass(frozen=True)
class Degree:
    steps: int
    """Up the scale from degree 1."""
    semitones: int = 0


@dataclass(frozen=True)
class Hit:
    """One degree or drum, or several at once. Times are in beats."""

    sounds: tuple[Degree | str, ...]
    strength: float
    at: float = 0
    length: float = 0


@dataclass(frozen=True)
class Group:
    alternates: bool
    steps: tuple["Group | Hit | str", ...]
    """A string is a rest or a hold."""


@lru_cache(maxsize=512)
def parse(text: str) -> Group:
    tokens = iter(re.findall(r"[\[\]<>]|[^\s\[\]<>]+", text.lower()))
    return _group(tokens, "")


def _group(tokens: Iterator[str], opened: str) -> Group:
    closer = {"[": "]", "<": ">", "": None}[opened[-1:]]
    if len(opened) > _DEEPEST or opened.count("<") > 1:
        raise PromptObjectsError(f"Nest brackets at most {_DEEPEST} deep, and no <> inside <>.")
    steps: list[Group | Hit | str] = []
    while (token := next(tokens, None)) != closer:
        if token is None or token in "]>":
            raise PromptObjectsError("Its brackets do not match.")
        steps.append(_group(tokens, opened + token) if token in "[<" else _step(token))
    if not steps:
        raise PromptObjectsError("It or a bracket in it is empty. Write a rest as `.`.")
    if closer == ">" and len(steps) > _MOST_ALTERNATIVES:
        raise PromptObjectsError(f"Give at most {_MOST_ALTERNATIVES} alternatives in <>.")
    return Group(closer == ">", tuple(steps))


def _step(token: str) -> Hit | str:
    if token in (".", "_"):
        return token
    names = token[:-1] if token[-1] in _STRENGTHS else token
    return Hit(tuple(map(_sound, names.split("+"))), _STRENGTHS.get(token[-1], _PLAIN))


def _sound(name: str) -> Degree | str:
    if degree := _DEGREE.fullmatch(name):
        marks = degree[1] or ""
        steps = int(degree[3]) - 1 + 7 * (marks.count("^") - marks.count("v"))
        return Degree(steps, {"#": 1, "b": -1, "": 0}[degree[2]])
    if _DRUM.fullmatch(name):
        return name
    raise PromptObjectsError(
        f"{name[:30]!r} is not a step. Write scale degrees from 1 to 15, drum names, `.` and `_`, "
        "with spaces between them and one bar to each string."
    )


def hits(bar: Group, beats: int, cycle: int) -> list[Hit]:
    """What sounds when the bar is played for the `cycle`th time."""
    found: list[Hit] = []
    sounding: bool | None = None
    for step, at, length in _slots(bar, 0, beats, cycle):
        if isinstance(step, Hit):
            found.append(replace(step, at=at, length=length))
        elif step == "_" and sounding is None:
            raise PromptObjectsError("A note ends with its bar. Strike it again in place of `_`.")
        elif step == "_" and sounding:
            found[-1] = replace(found[-1], length=found[-1].length + length)
        if step != "_":
            sounding = isinstance(step, Hit)
    return found


def _slots(
    step: Group | Hit | str, at: float, length: float, cycle: int
) -> Iterator[tuple[Hit | str, float, float]]:
    if not isinstance(step, Group):
        yield step, at, length
    elif step.alternates:
        yield from _slots(step.steps[cycle % len(step.steps)], at, length, cycle)
    else:
        share = length / len(step.steps)
        for index, each in enumerate(step.steps):
            yield from _slots(each, at + index * share, share, cycle)

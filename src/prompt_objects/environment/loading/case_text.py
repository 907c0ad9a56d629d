"""One case as lines of its file, so that changing it leaves every other byte as it was."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from textwrap import dedent

from prompt_objects.environment.files import FileError, check_size
from prompt_objects.environment.formats.case_file import Case
from prompt_objects.environment.formats.yaml_text import parse, plain_key
from prompt_objects.environment.loading.cases import (
    FiledCase,
    parse_case,
    parse_cases,
    stored_cases,
)

_DASH = re.compile(r"( *)-( +|$)")
_NO_CASES = re.compile(r"^(cases:)[ \t]*(?:\[[ \t]*\])?([ \t]+#.*?)?(?=\r?$)", re.MULTILINE)


@dataclass(frozen=True)
class Span:
    """The lines `start` to before `end`, from 0. `text` is they, less the dash and the indent."""

    start: int
    end: int
    dash: str
    text: str


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_remark(line: str) -> bool:
    return line.strip()[:1] in ("", "#")


@lru_cache(maxsize=256)
def spans(path: str, text: str) -> list[Span | None]:
    """For each case. One that shares a line or an anchor with another has none."""
    lines = _lines(text)
    return [_span(lines, each) for each in stored_cases(path, text)]


def _span(lines: list[str], filed: FiledCase) -> Span | None:
    start = first = min(filed.line or 1, len(lines)) - 1
    while start and not _DASH.match(lines[start]):
        start -= 1
    if not (dash := _DASH.match(lines[start])):
        return None
    margin, width = len(dash[1]), dash.end() if start == first else _indent(lines[first])
    end = start + 1
    for number in range(start + 1, len(lines)):
        if lines[number].strip() and _indent(lines[number]) > margin:
            end = number + 1
        elif not _is_remark(lines[number]):
            break
    rest = (line[min(_indent(line), width) :] for line in lines[start + 1 : end])
    text = "\n".join([lines[start][dash.end() :], *rest]).lstrip("\n") + "\n"
    with suppress(FileError):
        if parse_case(text, filed.kind) == filed.case:
            return Span(start, end, f"{dash[1]}-".ljust(width), text)
    return None


def replaced(path: str, text: str, index: int, new: str | None) -> str:
    """The file with this text for a case that has a span, or with None, without the case."""
    span, cases = spans(path, text)[index], stored_cases(path, text)
    assert span
    wanted = [each.case for each in cases]
    wanted[index : index + 1] = [] if new is None else [parse_case(new, cases[index].kind)]
    return _spliced(path, text, span, new, wanted)


def appended(path: str, text: str | None, po_name: str, new: str) -> str:
    """The file, which need not exist, with one more case of this object."""
    if text is None:
        is_plain = parse(f"object: {po_name}").values["object"] == po_name
        text = f"object: {po_name if is_plain else json.dumps(po_name)}\ncases:\n"
    stored = stored_cases(path, text)
    cases = [each.case for each in stored]
    if not cases and "cases" not in map(plain_key, parse(text).values):
        ending = "\r\n" if "\r\n" in text else "\n"
        text = f"{text.removesuffix(ending)}{ending}cases:{ending}"
    is_of_object = stored and stored[0].kind == "object"
    if (stored[0].subject if is_of_object else parse(text).values.get("object")) != po_name:
        raise FileError("It holds something else.")
    if cases and (last := spans(path, text)[-1]):
        place = Span(last.end, last.end, last.dash, "")
    elif not cases and (key := _NO_CASES.search(text)):
        text = text[: key.start()] + key[1] + (key[2] or "") + text[key.end() :]
        after = text.count("\n", 0, key.start()) + 1
        place = Span(after, after, "  - ", "")
    else:
        raise FileError("Its cases are not a list with a dash before each.")
    return _spliced(path, text, place, new, [*cases, parse_case(new, "object")])


def _spliced(path: str, text: str, span: Span, new: str | None, wanted: list[Case]) -> str:
    ending, pad = "\r\n" if "\r\n" in text else "\n", " " * len(span.dash)
    written = ""
    if new is not None:
        first, *rest = _lines(dedent(new).strip("\r\n"))
        written = ending.join([span.dash + first, *(line and pad + line for line in rest), ""])
    lines = re.findall(r"[^\n]*\n", text if text.endswith("\n") else text + ending)
    result = "".join([*lines[: span.start], written, *lines[span.end :]])
    check_size(result.encode())
    with suppress(FileError):
        if [each.case for each in parse_cases(path, result)] == wanted:
            return result
    raise FileError(
        "Within the file, this case or another would read differently, as with a `---` line or "
        "a shared anchor. Leave that out, or edit the whole file."
    )

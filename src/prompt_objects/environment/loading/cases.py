"""An environment's cases. They are read only when needed, as pinned ones can be large."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ValidationError
from ruamel.yaml.scalarstring import LiteralScalarString

from prompt_objects.core.capability import Edit, NewCases
from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import digest
from prompt_objects.environment.case_files import case_files
from prompt_objects.environment.files import FileError, check_size, read_text
from prompt_objects.environment.formats.case_file import Case, CaseFile, Examples, Kind
from prompt_objects.environment.formats.case_file import FiledCase as FiledCase
from prompt_objects.environment.formats.json_yaml import parse_quickly
from prompt_objects.environment.formats.yaml_text import edited, plain_key
from prompt_objects.environment.layout import TESTS
from prompt_objects.environment.loading.tables import Table, pointed_table
from prompt_objects.environment.location import Location

_OUR_KEY = re.compile(r"""\b(object|primitive|cases?|expect)["' \t]*:""", re.IGNORECASE)


@dataclass
class Suite:
    """`broken` has the text, where there is any, of each file that does not load.

    `texts` has those of the others, by path. `tables` are by the path of the file that points to
    each, and their rows are among `cases`.
    """

    cases: list[FiledCase] = field(default_factory=list)
    broken: dict[Problem, str] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Table] = field(default_factory=dict)

    def add_table(self, location: Location, path: str, text: str) -> None:
        """The one that this text of a case file points to, if any."""
        if (file := _stored(path, text)).examples:
            try:
                self.tables[path] = pointed_table(location, path, file.subject, file.examples)
            except FileError as fault:
                raise FileError(str(fault), file.line) from None
            self.cases += self.tables[path].cases

    def about(self, subject: str) -> "Suite":
        """Its cases, and the broken files that may hold more."""
        cases = [each for each in self.cases if each.subject == subject]
        broken = {
            problem: text
            for problem, text in self.broken.items()
            if subject in PurePosixPath(problem.path).stem + text
        }
        tables = {path: t for path, t in self.tables.items() if t.cases[0].subject == subject}
        paths = {*tables, *(each.path for each in cases)}
        return Suite(cases, broken, {p: t for p, t in self.texts.items() if p in paths}, tables)

    @property
    def written(self) -> list[FiledCase]:
        """What the YAML has: its cases, and for a table one row, with what all of them share."""
        rows = (replace(each.cases[0], path=path, line=None) for path, each in self.tables.items())
        return [*(each for each in self.cases if not each.is_row), *rows]

    @property
    def files(self) -> dict[str, str]:
        """The text of each file that can be read, whether or not it loads."""
        return self.texts | {problem.path: text for problem, text in self.broken.items() if text}

    def by_id(self) -> dict[str, FiledCase]:
        """An id comes from the name, so it outlasts an edit. Namesakes are told apart by order.

        Rows have none, as a table is run and shown whole.
        """
        seen, found = Counter[str](), {}
        for each in (each for each in self.cases if not each.is_row):
            seen[name := f"{each.subject} {each.case.title}"] += 1
            found[digest(f"{seen[name]} {name}")[:10]] = each
        return found

    def chosen(self, id: str) -> list[FiledCase]:
        """The case or the table with this id."""
        tables = {table_id(path): each.cases for path, each in self.tables.items()}
        return ({key: [each] for key, each in self.by_id().items()} | tables).get(id, [])

    @property
    def warnings(self) -> list[Problem]:
        return [
            Problem(path=each.path, line=each.line, severity="warning", message=message)
            for each in self.written
            for message in each.case.unused(each.kind)
        ] + [each for table in self.tables.values() for each in table.warnings]


def table_id(case_file: str) -> str:
    return digest(f"table {case_file}")[:10]


def load_cases(location: Location) -> Suite:
    suite = Suite()
    for file in filter(Path.is_file, case_files(location.tests)):
        path, text = os.path.relpath(file, location.root), ""
        try:
            suite.cases += stored_cases(path, text := read_text(file))
            suite.texts[path] = text
            suite.add_table(location, path, text)
        except FileError as fault:
            problem = Problem(path=path, line=fault.line, severity="error", message=str(fault))
            suite.broken[problem] = text
    return suite


@dataclass(frozen=True)
class _Parsed:
    """`line` is that of `examples`."""

    cases: list[FiledCase]
    subject: str = ""
    examples: Examples | None = None
    line: int | None = None


def stored_cases(path: str, text: str) -> Sequence[FiledCase]:
    """As `parse_cases`, but remembered: a page that shows cases asks for them again and again."""
    return _stored(path, text).cases


def _stored(path: str, text: str) -> _Parsed:
    if isinstance(found := _remembered(path, text), FileError):
        raise FileError(str(found), found.line)
    return found


@lru_cache(maxsize=256)
def _remembered(path: str, text: str) -> _Parsed | FileError:
    try:
        return _parse(path, text)
    except FileError as fault:
        return fault.with_traceback(None)


def parse_cases(path: str, text: str) -> list[FiledCase]:
    """Those that are written in the file, without the rows of its table."""
    return _parse(path, text).cases


def _parse(path: str, text: str) -> _Parsed:
    if not _OUR_KEY.search(text):
        return _Parsed([])  # a project may keep other YAML among its tests, of any shape
    document = parse_quickly(text)
    if not {"object", "primitive", "case", "cases"} & {*map(plain_key, document.values)}:
        return _Parsed([])
    try:
        file = CaseFile.model_validate(document.values)
    except ValidationError as error:
        raise FileError(_explain(error), document.line(*error.errors()[0]["loc"])) from None
    found = []
    for index, case in enumerate(file.cases):
        line = document.line("cases", index)
        try:
            case.check_suits(file.kind)
        except ValueError as error:
            raise FileError(f"Case {index + 1} is wrong: {error}.", line) from None
        found.append(FiledCase(file.kind, file.subject, path, line, case))
    return _Parsed(found, file.subject, file.examples, document.line("examples"))


def parse_case(text: str, kind: Kind) -> Case:
    """One case on its own, as a mapping."""
    document = parse_quickly(text)
    try:
        case = Case.model_validate(document.values)
        case.check_suits(kind)
    except ValidationError as error:
        raise FileError(_explain(error), document.line(*error.errors()[0]["loc"])) from None
    except ValueError as error:
        raise FileError(f"The case is wrong: {error}.") from None
    return case


def paths_for(subject: str) -> Iterator[str]:
    """Where a new case may go, without end."""
    return (f"{TESTS}/{subject}{f'-{number}' if number > 1 else ''}.yml" for number in count(1))


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    keys = [each for each in first["loc"] if isinstance(each, str) and each.isidentifier()]
    cause = first["ctx"]["error"] if first["type"] == "value_error" else first["msg"].lower()
    place = f"`{'.'.join(keys)}`" if keys else "This"
    return f"{place} is wrong: {cause}".removesuffix("?") + ("?" if str(cause)[-1] == "?" else ".")


def validated(new: NewCases) -> list[Case]:
    try:
        cases = [Case.model_validate(each) for each in new.cases]
        for case in cases:
            case.check_suits(new.kind)
    except ValidationError as error:
        raise InvalidInput(_explain(error)) from None
    except ValueError as error:
        raise InvalidInput(f"The case is wrong: {error}.") from None
    return cases


def edit_adding(location: Location, new: NewCases) -> Edit | None:
    """The edit that appends the cases and alters no other. None if they are all there already."""
    known = [each.case.sense for each in load_cases(location).cases if each.subject == new.subject]
    fresh = []
    for written, case in zip(new.cases, validated(new), strict=True):
        if case.sense not in known:
            known.append(case.sense)
            fresh.append(written)
    if not fresh:
        return None
    for path in paths_for(new.subject):
        file, old = location.root / path, None
        try:
            old = read_text(file) if os.path.lexists(file) else None
            return Edit(path=path, old=old, new=_extended(path, old, new, fresh))
        except FileError as fault:
            # A file that is full, broken or about something else is left as it is.
            if not os.path.lexists(file):
                raise InvalidInput(f"The case does not fit in a file. {fault}") from None
    raise AssertionError


def _extended(path: str, old: str | None, new: NewCases, fresh: Sequence[dict[str, Any]]) -> str:
    def append(tree: dict[str, Any]) -> None:
        key = next((each for each in tree if plain_key(each) == "cases"), "cases")
        if not tree.get(key):
            tree[key] = []
        others = [each for each in tree if plain_key(each) != "examples"]
        if not isinstance(tree[key], list) or not (old is None or len(others) == 2):
            raise FileError("It holds something else.")
        tree[key].extend(map(_readable, fresh))

    before = [each.case for each in parse_cases(path, old or "")]
    text = edited(f"{new.kind}: {new.subject}\n" if old is None else old, append)
    check_size(text.encode())
    after = parse_cases(path, text)
    if after[-1].subject != new.subject or [each.case for each in after[: -len(fresh)]] != before:
        raise FileError("It holds something else.")
    return text


def _readable(value: Any) -> Any:
    """Text of several lines is written as a block, where YAML can hold it so."""
    if isinstance(value, dict):
        return {key: _readable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_readable(each) for each in value]
    is_block = isinstance(value, str) and "\n" in value.strip() and not value[0].isspace()
    if is_block and value.replace("\n", "").isprintable() and not value.endswith("\n\n"):
        return LiteralScalarString(value)
    return value

"""The rows of a table as examples for an object. A row that cannot be scored is told of."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from prompt_objects.core.definitions import Problem, PromptObject
from prompt_objects.core.output import SchemaMismatch
from prompt_objects.core.text import as_items, as_text, counted, one_line
from prompt_objects.environment.case_files import TABLE_SUFFIXES, table_in
from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.case_file import Case, Examples, FiledCase, Stub
from prompt_objects.environment.formats.labels import LabelReader
from prompt_objects.environment.formats.table_file import Grid, column_key, read_bytes, read_grid
from prompt_objects.environment.known import real
from prompt_objects.environment.layout import TESTS
from prompt_objects.environment.loading.loader import Loader
from prompt_objects.environment.location import Location

_WARNINGS_OF_A_KIND = 10
_NO_LABEL = re.compile(r"|#(N/A|REF!|VALUE!|NAME\?|DIV/0!)")


@dataclass(frozen=True)
class Table:
    """`columns` has the names of the input's column and then of the expected ones."""

    path: str
    columns: list[str]
    cases: list[FiledCase]
    warnings: list[Problem]


def load_table(file: Path, po: PromptObject, input: str | None, expect: Sequence[str]) -> Table:
    try:
        return parse_table(str(file), read_bytes(file), po, input, as_items(expect), {})
    except FileError as fault:
        raise fault.at(file) from None


def pointed_table(location: Location, path: str, subject: str, examples: Examples) -> Table:
    """The one that the case file at `path` points to."""
    folder, shown = (location.root / path).parent, one_line(examples.file, 100)
    file = table_in(folder, examples.file)
    if not file or real(file) != real(folder) / file.relative_to(folder):
        raise FileError(
            f"{shown!r} is no table in {TESTS}/. Keep the table there, and give its path from "
            f"there, with no link on the way. It ends in one of {', '.join(TABLE_SUFFIXES)}."
        )
    table = os.path.relpath(file, location.root)
    if not os.path.isfile(file):  # noqa: PTH113 (it never raises)
        raise FileError(f"There is no table {one_line(table)}. Give its path from {TESTS}/.")
    po = _loader(location).current().objects.get(subject)
    # An object that is gone is reported as such, and not as a fault of the table.
    schema = po.output_schema if po else {"type": "object"} if examples.expect[1:] else None
    try:
        found = _remembered(table, read_bytes(file), subject, json.dumps(schema), examples)
    except FileError as fault:
        found = fault
    if isinstance(found, FileError):
        raise FileError(str(found.at(table)))
    return found


@lru_cache(maxsize=4)
def _loader(location: Location) -> Loader:
    return Loader(location, only_reading=True)


@lru_cache(maxsize=16)
def _remembered(
    path: str, data: bytes, subject: str, schema: str, examples: Examples
) -> Table | FileError:
    """A page that shows cases asks for them again and again."""
    po = PromptObject(subject, "", "", "", "", output_schema=json.loads(schema))
    try:
        return parse_table(path, data, po, examples.input, examples.expect, examples.stubs)
    except FileError as fault:
        return fault.with_traceback(None)


def parse_table(
    path: str,
    data: bytes,
    po: PromptObject,
    input: str | None,
    expect: Sequence[str],
    stubs: Mapping[str, list[Stub]],
) -> Table:
    grid = read_grid(data, input, expect)
    labels = [_Labels(po, grid, at) for at in range(1, len(grid.columns))]
    faults, cases = defaultdict[str, list[tuple[int, str]]](list), []
    for number in grid.overlong:
        cause = "has more cells than the header, so it is left out. Put quotes round its text."
        faults["too many cells"].append((number, cause))
    first: dict[tuple[str, str], tuple[int, object]] = {}
    for number, (message, *cells) in grid.rows:
        if not message:
            faults["no message"].append((number, f"has no {grid.columns[0]}, so it is left out."))
            continue
        right, same_message = {}, _loose(message)
        for each, cell in zip(labels, cells, strict=True):
            left = "it is left out" if len(labels) == 1 else "that is not scored"
            if _NO_LABEL.fullmatch(cell):
                faults["no label"].append((number, f"has no {each.column}, so {left}."))
            elif isinstance(value := each.value(cell), SchemaMismatch):
                cause = f"has a {each.column} that {po.name} cannot give, so {left}: {value}."
                faults["an impossible label"].append((number, cause))
            else:
                right[each.field] = value
                twin, other = first.setdefault((same_message, each.column), (number, value))
                if other != value:
                    both = " and ".join(repr(one_line(as_text(v), 60)) for v in (value, other))
                    cause = f"repeats row {twin} with another {each.column}: {both}. Mend one."
                    faults["the message of another, but not its label"].append((number, cause))
        if right:
            wanted = (
                {"answer": as_text(right[None]) or '""'} if None in right else {"fields": right}
            )
            name = f"row {number}: {one_line(message, 80)}"
            written = {"name": name, "message": message, "expect": wanted, "example": True}
            case = Case.model_validate(written).model_copy(update={"stubs": stubs} if stubs else {})
            cases.append(FiledCase("object", po.name, path, number, case, is_row=True))
    told = [*_told(faults), *([(None, grid.note)] if grid.note else [])]
    if not cases:
        raise FileError(f"This table has no row to score. {told[0][1] if told else 'Add some.'}")
    warnings = [Problem(path=path, line=n, severity="warning", message=text) for n, text in told]
    return Table(path, grid.columns, cases, warnings)


def _told(faults: Mapping[str, list[tuple[int, str]]]) -> Iterator[tuple[int | None, str]]:
    for kind, rows in faults.items():
        yield from ((n, f"Row {n} {cause}") for n, cause in rows[:_WARNINGS_OF_A_KIND])
        if rest := [*dict.fromkeys(str(number) for number, _ in rows[_WARNINGS_OF_A_KIND:])]:
            numbers = ", ".join(rest[:50]) + (", …" if rest[50:] else ".")
            yield None, f"{counted(len(rest), 'more row')} with {kind}: {numbers}"


def _loose(text: str) -> str:
    return " ".join(text.casefold().split())


class _Labels:
    """The right answers of one column, each spelt as the schema has it, or as most rows do."""

    def __init__(self, po: PromptObject, grid: Grid, at: int) -> None:
        self.column, schema = one_line(grid.columns[at], 60), po.output_schema or {}
        self.field = _field(po, grid.columns[at])
        if self.field is None and len(grid.columns) > 2:
            raise FileError(
                f"{po.name} gives one answer, so expect one column. For several, give it an "
                "`output_schema` with a field for each."
            )
        self._reader = LabelReader(schema, self.field) if schema else None
        spellings = Counter(row.cells[at] for row in grid.rows).most_common()
        self._usual = {_loose(text): text for text, _ in reversed(spellings)}
        self._values: dict[str, object] = {}

    def value(self, cell: str) -> object:
        """Or the `SchemaMismatch` that says why the object can never give it."""
        if (text := self._usual[_loose(cell)]) not in self._values:
            self._values[text] = self._reader.value(text) if self._reader else text
        return self._values[text]


def _field(po: PromptObject, column: str) -> str | None:
    """None if the column holds the whole answer."""
    schema = po.output_schema or {}
    if not (fields := schema.get("properties")):
        return column if schema.get("type") == "object" else None
    if found := [name for name in fields if column_key(name) == column_key(column)]:
        return column if column in found else str(found[0])
    raise FileError(
        f"The answer of {po.name} has no field {one_line(column, 60)!r}. Name the column after "
        f"one of its fields: {one_line(', '.join(fields), 500)}."
    )

"""`csv_parse`: tables as spreadsheets and people save them. Every cell stays text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from prompt_objects.capabilities.stdlib.bounds import MAX_TEXT, check_size
from prompt_objects.capabilities.stdlib.text import unwrapped
from prompt_objects.core.errors import InvalidInput, TooLarge
from prompt_objects.core.primitive import primitive

_DELIMITERS = ",;\t|"
_SAMPLE = 50


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


@primitive(repeatable=True)
def csv_parse(text: str, delimiter: str | None = None, header: bool = True) -> list[Any]:
    """Read CSV text as one object for each row, or without header as lists. Cells stay text.
    The delimiter (, ; tab |) is detected if not given.
    """
    check_size(text)
    text = unwrapped(text)
    if "\0" in text:
        raise InvalidInput("The text holds NUL characters. Save the file as UTF-8, not UTF-16.")
    if declared := re.match(r'"?sep=(.)"?(?=[\r\n])', text, re.IGNORECASE):
        text, delimiter = text[declared.end() :], delimiter or declared[1]
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter or _detect(text)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InvalidInput(f"The delimiter must be one character, such as ; not {delimiter[:9]!r}.")
    rows = list(_rows(text, delimiter))
    return _records(rows, delimiter) if header and rows else [row.cells for row in rows]


def _rows(text: str, delimiter: str, *, strict: bool = True) -> Iterator[_Row]:
    """The rows that hold anything, with spaces around the cells removed."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if any(cells := [each.strip() for each in cells]):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InvalidInput(
                f'Not valid CSV in the row at line {line}: {error}. Check its " marks; '
                "one inside a quoted cell is written twice."
            ) from None


def _detect(text: str) -> str:
    """The delimiter that gives the most rows one width. A tie is for the caller to settle."""
    agreeing = {}
    for delimiter in _DELIMITERS:
        widths = [len(row.cells) for row in islice(_rows(text, delimiter, strict=False), _SAMPLE)]
        agreeing[delimiter] = max(Counter(each for each in widths if each > 1).values(), default=0)
    first, second, *_ = sorted(agreeing, key=lambda each: -agreeing[each])
    if agreeing[first] == agreeing[second] > 0:
        raise InvalidInput(f"The delimiter could be {first!r} or {second!r}. Pass delimiter.")
    return first


def _records(rows: list[_Row], delimiter: str) -> list[dict[str, str]]:
    header, *body = _without_title(rows, delimiter)
    columns = {index: name for index, name in enumerate(header.cells) if name}
    if 0 not in columns and any(row.cells[0] for row in body):
        columns = {0: ""} | columns  # row labels, as pandas and R write them
    for name, count in Counter(columns.values()).items():
        if count > 1:
            raise InvalidInput(
                f"The header on line {header.line} has {count} columns called {name[:80]!r}. "
                "Rename one, or pass header=false."
            )
    if len(body) * sum(map(len, columns.values())) > 10 * MAX_TEXT:
        raise TooLarge("With the names in every row, the result is too long. Pass header=false.")
    width = max(columns) + 1
    for row in body:
        unnamed = any(cell and index not in columns for index, cell in enumerate(row.cells))
        if unnamed or len(row.cells) < width:
            raise InvalidInput(
                f"Line {row.line} has {len(row.cells)} cells, which do not fit the {len(columns)} "
                f"names on line {header.line}. Name every column and quote cells that hold "
                f"{delimiter!r}, or pass another delimiter or header=false."
            )
    return [{name: row.cells[index] for index, name in columns.items()} for row in body]


def _without_title(rows: list[_Row], delimiter: str) -> list[_Row]:
    """Drop lines of one cell above a wider header, if a gap or their padding sets them apart."""
    start = next((index for index, row in enumerate(rows[:_SAMPLE]) if row.filled > 1), 0)
    if start == 0 or not rows[0].cells[0]:
        return rows
    title, header = rows[start - 1], rows[start]
    if header.line > title.line + 1 or len(title.cells) > 2 or title.cells[0].startswith("#"):
        return rows[start:]
    raise InvalidInput(
        f"Line {title.line} has one cell and line {header.line} has {len(header.cells)}, split at "
        f"{delimiter!r}. Remove the title line or, for one column, pass another delimiter."
    )

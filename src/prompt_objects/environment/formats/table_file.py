"""Reading some columns of a table in CSV, JSON Lines or xlsx, as people save them.

The names of the columns tell which row is the header, and which separator or sheet is meant.
"""

import csv
import io
import json
import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from prompt_objects.core import decoding
from prompt_objects.core.text import as_text, one_line, storable
from prompt_objects.environment.files import FileError

MAX_TABLE_MB, MAX_ROWS, MAX_COLUMNS = 20, 20_000, 500
_MAX_UNPACKED_MB, _MB = 100, 1024 * 1024
_ROWS_BEFORE_HEADER, _ROWS_OF_A_SHEET = 20, 1_048_576
_SAVE_AS = "Save it as CSV, JSON Lines or xlsx."
_SPLIT = "Split it, or take a sample."
_TOO_LONG = f"This table is over the limit of {MAX_ROWS:,} rows. {_SPLIT}"


class Row(NamedTuple):
    """`number` is as a spreadsheet shows it. In JSON Lines it is the line."""

    number: int
    cells: list[str]


@dataclass(frozen=True)
class Grid:
    """`rows` has the cells of the wanted columns. `overlong` are rows that outrun the header."""

    columns: list[str]
    rows: list[Row]
    overlong: list[int]
    note: str | None


@dataclass
class _Reading:
    """One way to read a file: with one separator, or from one sheet. `rows` follow `header`."""

    header: list[str]
    rows: Iterator[Row]
    sheet: str | None = None

    def holds(self, names: Iterable[str]) -> int:
        return len({*map(column_key, names)} & {*map(column_key, self.header)})

    @property
    def width(self) -> int:
        return sum(map(bool, self.header))


def column_key(name: str) -> str:
    """The same for `Due date`, `due_date` and `DueDate`."""
    return re.sub(r"[\s_-]+", "", _cell(name).casefold()) or name.strip()


def read_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_TABLE_MB * _MB + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise FileError(f"This table cannot be read: {cause}. Check its path.") from None
    if len(data) > MAX_TABLE_MB * _MB:
        raise FileError(f"This table is over the limit of {MAX_TABLE_MB} MB. {_SPLIT}")
    return data


def read_grid(data: bytes, input: str | None, expect: Sequence[str]) -> Grid:
    """The input's column comes first. It need not be named if there is just one other."""
    names = [*([input] if input else []), *expect]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and charts that it drops
        readings = [each for each in _readings(data, names) if each.header]
        if not readings:
            raise FileError("This table is empty. Give it a header, and a row for each example.")
        best = max(readings, key=lambda each: (each.holds(names), each.width))
        places, rows, overlong = _places(best.header, input, expect), list[Row](), list[int]()
        for number, cells in best.rows:
            if len(rows) + len(overlong) == MAX_ROWS:
                raise FileError(_TOO_LONG)
            if any(cells[len(best.header) :]) and not best.sheet:
                overlong.append(number)
            elif cells != best.header:  # Tables that were joined repeat it.
                rows.append(Row(number, [cells[at] if at < len(cells) else "" for at in places]))
    note = None
    if best.sheet and sum(each.holds(names) == best.holds(names) for each in readings) > 1:
        note = f"Several sheets have these columns, and only {best.sheet!r} is read."
    return Grid([best.header[at] for at in places], rows, overlong, note)


def _places(header: list[str], input: str | None, expect: Sequence[str]) -> list[int]:
    keys = [*map(column_key, header)]
    listed = f"Its columns are: {one_line(', '.join(one_line(n, 40) for n in header if n), 1000)}."

    def place(name: str) -> int:
        found = [at for at, key in enumerate(keys) if key and key == column_key(name)]
        if not found:
            raise FileError(f"This table has no column {one_line(name, 60)!r}. {listed}")
        if len(found) > 1:
            raise FileError(f"Several columns are called {one_line(name, 60)!r}. Keep one.")
        return found[0]

    if not (expected := [*dict.fromkeys(map(place, expect))]):
        raise FileError(f"Name the column of right answers with --expect (`expect`). {listed}")
    others = [place(input)] if input else [n for n, k in enumerate(keys) if k and n not in expected]
    if len(others) != 1:
        raise FileError(f"Name the column of messages with --input (`input`). {listed}")
    if others[0] in expected:
        raise FileError(f"The messages and the right answers need a column each. {listed}")
    return [*others, *expected]


def _readings(data: bytes, names: Sequence[str]) -> list[_Reading]:
    if data.startswith(b"PK\x03\x04"):
        return [_below_titles(rows, names, title) for title, rows in _sheets(data)]
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise FileError(f"This is an old Excel file, or has a password. {_SAVE_AS}")
    if not decoding.encoding_of(data[: decoding.HEAD]):
        raise FileError(f"This is not text, as it has NUL or control bytes. {_SAVE_AS}")
    text = decoding.decode(data).rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if re.match(r"(\s*+(#|//|```).*+)*+\s*+(\[\s*+)?\{", text):
        return [_json_reading(text)]
    readings, faults = [], []
    for separator in ",;\t|":
        try:
            readings.append(_below_titles(_csv_rows(text, separator), names))
        except FileError as fault:
            faults.append(fault)
    if faults and not any(each.width > 1 for each in readings):
        raise faults[0]
    return readings


def _below_titles(rows: Iterator[Row], names: Sequence[str], sheet: str | None = None) -> _Reading:
    wanted, seen = {*map(column_key, names)}, list[Row]()
    for row in islice(rows, _ROWS_BEFORE_HEADER + 1):
        if wanted and len(row.cells) > 1 and wanted <= {*map(column_key, row.cells)}:
            return _Reading(row.cells, rows, sheet)
        seen.append(row)
    # A name is wrong. The likeliest header is found, to list the right ones.
    readings = [_Reading(row.cells, chain(), sheet) for row in seen] or [_Reading([], rows)]
    return max(readings, key=lambda each: (each.width > 1, each.holds(names)))


def _filled(number: int, values: Iterable[object]) -> Iterator[Row]:
    """The row, unless it is empty."""
    if any(cells := [*map(_cell, islice(values, MAX_COLUMNS))]):
        yield Row(number, cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # as many digits as a spreadsheet shows
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    text = "" if value is None else str(value) if isinstance(value, date | time) else as_text(value)
    text = unicodedata.normalize("NFC", storable(text).replace("\r\n", "\n"))
    return text.strip().strip("\ufeff\u200b").strip()


def _csv_rows(text: str, separator: str) -> Iterator[Row]:
    lines = (each[0] for each in re.finditer(r".*\n|.+", text))
    number, reader = 0, csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            if number > _ROWS_OF_A_SHEET:
                raise FileError(_TOO_LONG)
            if any(cells):
                yield from _filled(number, cells)
    except csv.Error as error:
        cause = "a cell of over 128 kB, or " if "limit" in str(error) else ""
        raise FileError(
            f"Row {number + 1} has {cause}a quote that does not end its cell. Put quotes round "
            "the whole cell, and double those within it.",
            number + 1,
        ) from None


def _json_reading(text: str) -> _Reading:
    header: dict[str, str] = {}
    records: list[tuple[int, dict[str, object]]] = []
    for number, record in islice(_json_values(text), MAX_ROWS + 1):
        if not isinstance(record, dict):
            raise FileError(f'Row {number} is no JSON object, such as {{"text": "Hi"}}.', number)
        keys = {column_key(name): name for name in record}
        records.append((number, {key: record[name] for key, name in keys.items()}))
        header |= {key: _cell(name) for key, name in keys.items() if key not in header}
        if len(header) > MAX_COLUMNS:
            raise FileError(f"This table is over the limit of {MAX_COLUMNS} columns. Drop some.")
    rows = (row for number, record in records for row in _filled(number, map(record.get, header)))
    return _Reading([*header.values()], rows)


def _json_values(text: str) -> Iterator[tuple[int, object]]:
    """Each with its line. They may span lines, or be the items of one list."""
    decoder, between = json.JSONDecoder(), re.compile(r"[\s,\ufeff]*+")
    text = text.rstrip()
    if is_list := text.lstrip().startswith("[") and text.endswith("]"):
        text = text.replace("[", " ", 1)[:-1]
    start = end = number = 0
    while (gap := between.match(text, end)) and gap.end() < len(text):
        number += 1 if is_list else text.count("\n", start, gap.end()) + (not end)
        try:
            value, end = decoder.raw_decode(text, start := gap.end())
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "It is too large").removesuffix(" at")
            raise FileError(f"Row {number} is not JSON. {cause}.", number) from None
        yield number, value


def _sheets(data: bytes) -> Iterator[tuple[str, Iterator[Row]]]:
    from openpyxl import load_workbook  # slow to import
    from openpyxl.utils.escape import unescape

    def rows(values: Iterable[Sequence[object]]) -> Iterator[Row]:
        try:
            for number, cells in enumerate(values, 1):
                if cells:
                    texts = (unescape(each) if isinstance(each, str) else each for each in cells)
                    yield from _filled(number, texts)
        except Exception as error:
            raise _damaged(error) from None

    try:
        unpacked = sum(each.file_size for each in ZipFile(io.BytesIO(data)).infolist())
        if unpacked > _MAX_UNPACKED_MB * _MB:
            raise FileError(f"This table is over {_MAX_UNPACKED_MB} MB when unpacked. {_SPLIT}")
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
    except FileError:
        raise
    except Exception as error:  # The library has no error of its own for a damaged file.
        raise _damaged(error) from None
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs state them wrongly.
            yield sheet.title, rows(sheet.iter_rows(max_row=_ROWS_OF_A_SHEET, values_only=True))


def _damaged(error: Exception) -> FileError:
    return FileError(f"This is no xlsx file, or is damaged ({one_line(str(error))}). {_SAVE_AS}")

"""Which files hold cases: the YAML in tests/, and the tables there that it points to."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from prompt_objects.environment.files import FileError, read_text
from prompt_objects.environment.formats.yaml_text import parse, plain_key
from prompt_objects.environment.layout import files_in, is_case_file

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".xlsx")
_POINTS = re.compile(r"""\bexamples["' \t]*:""", re.IGNORECASE)
_FILE = re.compile(r"""\bfile["' \t]*:["' \t]*([^"',}#\r\n]+)""", re.IGNORECASE)


def case_files(folders: Iterable[Path]) -> list[Path]:
    return [each for folder in folders for each in files_in(folder, "") if is_case_file(each.name)]


def tables_of(files: Iterable[Path]) -> list[Path]:
    """Those that these case files point to, whether or not they exist."""
    tables: list[Path] = []
    for file in files:
        with suppress(OSError):
            status = file.stat()
            named = _named_in(file, status.st_ctime_ns, status.st_size) if file.is_file() else ()
            tables += filter(None, (table_in(file.parent, each) for each in named))
    return tables


def with_tables(files: list[Path]) -> list[Path]:
    return [*files, *filter(os.path.isfile, tables_of(files))]


def table_in(folder: Path, written: str) -> Path | None:
    """None if the path is no table's, or leads out of the folder or into a hidden one."""
    path = Path(os.path.normpath(written.strip().replace("\\", "/")))
    is_inside = not path.anchor and not any(part.startswith(".") for part in path.parts)
    return folder / path if is_inside and path.suffix.lower() in TABLE_SUFFIXES else None


@lru_cache(maxsize=1024)
def _named_in(file: Path, *_stamp: int) -> list[str]:
    """Every call of a file primitive asks, so a file is parsed only if it may point to a table."""
    text = ""
    try:
        settings = parse(text).values if _POINTS.search(text := read_text(file)) else {}
    except FileError:
        return _FILE.findall(text)  # A typo elsewhere in the file must not lay its table open.
    sections = (each for key, each in settings.items() if plain_key(key) == "examples")
    return [
        value
        for section in sections
        if isinstance(section, dict)
        for key, value in section.items()
        if plain_key(key) == "file" and isinstance(value, str)
    ]

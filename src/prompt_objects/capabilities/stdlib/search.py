"""Primitives that look through a tree of files, leaving out what a developer would."""

import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from pydantic import Field

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib import paths
from prompt_objects.capabilities.stdlib.bounds import MAX_TEXT, Deadline, advice, cut, result_limit
from prompt_objects.capabilities.stdlib.globs import Glob, Selection
from prompt_objects.capabilities.stdlib.hits import Hits
from prompt_objects.capabilities.stdlib.saved_text import open_text
from prompt_objects.core import documents, nofollow
from prompt_objects.core.decoding import HEAD
from prompt_objects.core.errors import LimitReached
from prompt_objects.core.primitive import primitive
from prompt_objects.core.text import counted
from prompt_objects.environment.formats.regexes import compile_regex

if TYPE_CHECKING:
    from regex import Match

MAX_SECONDS = 20
_NARROW = "Use a narrower path or pattern."
_SKIPPED = {"node_modules", "__pycache__", ".hg", ".svn", ".tox", ".mypy_cache", ".ruff_cache"}
# With no anchor or repeat, a pattern can be tried on a whole file first, which is much faster.
_SIMPLE = re.compile(r"(?:[\w |.:=-]|\\[.(\[b])+")
# Each rule with the length of the path of the folder whose .gitignore holds it.
_Rules = tuple[tuple[int, Glob], ...]


@primitive(repeatable=True)
def find_files(ctx: CallContext, pattern: str = "*", path: str = ".") -> str:
    """Find files under path by a glob: *.py (at any depth) or src/**/*.{ts,tsx}. Skips ignored
    files.
    """
    files = _files(ctx, path, pattern, Deadline(MAX_SECONDS, _NARROW))
    return _collect(ctx, (str(each.relative_to(ctx.boundaries.workdir)) for each in files))


@primitive(repeatable=True)
def search_files(
    ctx: CallContext,
    pattern: str,
    path: str = ".",
    glob: str = "*",
    ignore_case: bool = False,
    context: Annotated[int, Field(ge=0)] = 0,
    files_only: bool = False,
    limit: Annotated[int, Field(ge=1)] | None = None,
    offset: Annotated[int, Field(ge=0)] = 0,
) -> str:
    """Find lines by a regular expression, as file:line: text, with `context` lines round each.
    glob (*.py) chooses the files. Gives up to 100 unless limit is set. Skips ignored and binary
    files.
    """
    expression = compile_regex(pattern, ignore_case)
    deadline = Deadline(MAX_SECONDS, _NARROW)
    is_simple = _SIMPLE.fullmatch(pattern)
    hits = Hits(ctx, context, files_only, limit, offset)
    pdfs: list[Path] = []

    def search(text: str) -> "Match[str] | None":
        return expression.search(text, timeout=deadline.left(), concurrent=True)

    try:
        for file in _files(ctx, path, glob, deadline):
            try:
                with nofollow.open_file(file) as (opened, status):
                    if not ctx.called_by_code and documents.is_pdf(opened.read(HEAD)):
                        pdfs.append(file)
                        continue
                    text = _text(opened, status.st_size)
            except OSError as error:
                hits.not_searched(file, error.strerror)
                continue
            if text and (not is_simple or search(text)):
                lines = text.removesuffix("\n").split("\n")
                found = ((n, at.start()) for n, line in enumerate(lines) if (at := search(line)))
                hits.add(file, status, lines, found)
            if hits.is_done:
                break
    except (TimeoutError, LimitReached):
        return cut(ctx, hits.text(), f"The search stopped after {MAX_SECONDS} s. {_NARROW}")
    shown = hits.text() or ("" if ctx.called_by_code else "No matches.")
    return f"{shown}\n{_note_on_pdfs(ctx, pdfs)}" if pdfs else shown


def _note_on_pdfs(ctx: CallContext, pdfs: list[Path]) -> str:
    names = ", ".join(str(each.relative_to(ctx.workdir)) for each in pdfs[:3])
    others = " and others" * (len(pdfs) > 3)
    instead = advice(ctx, " Use read_file to see their words.")
    return f"[{counted(len(pdfs), 'PDF')} not searched: {names}{others}.{instead}]"


def _text(file: BinaryIO, size: int) -> str:
    """A binary file has none."""
    if not (opened := open_text(file)):
        return ""
    with opened:
        if size > MAX_TEXT:
            raise OSError(0, f"over {MAX_TEXT:,} bytes")
        return opened.read(MAX_TEXT)


def _collect(ctx: CallContext, lines: Iterator[str]) -> str:
    shown: list[str] = []
    room = result_limit(ctx)
    try:
        for line in lines:
            if (room := room - len(line) - 1) < 0:
                return cut(ctx, "\n".join(shown), f"There is more. {_NARROW}")
            shown.append(line)
    except (TimeoutError, LimitReached):
        return cut(ctx, "\n".join(shown), f"The search stopped after {MAX_SECONDS} s. {_NARROW}")
    return "\n".join(shown) if shown or ctx.called_by_code else "No matches."


def _files(ctx: CallContext, path: str, glob: str, deadline: Deadline) -> Iterator[Path]:
    start = paths.existing(ctx, path)
    if not stat.S_ISDIR(nofollow.mode_of(start)):
        yield paths.regular_file(ctx, path)
        return
    selection, workdir = Selection(glob), ctx.boundaries.workdir
    above = (each for each in reversed(start.parents) if each.is_relative_to(workdir))
    rules = tuple(rule for each in above for rule in _rules_in(each))
    # A folder that is ignored itself was asked for by name, so what ignores it does not count.
    if _is_ignored(start, True, rules, deadline):
        rules = ()
    skips = {_prefix_length(start), _prefix_length(workdir)}  # `relative_to` is far slower.
    for file in _walk(ctx, start, rules, deadline):
        names = {file.as_posix()[skip:] for skip in skips}
        if selection.selects(names, deadline):
            yield file


def _walk(ctx: CallContext, folder: Path, rules: _Rules, deadline: Deadline) -> Iterator[Path]:
    """Links are not followed: one could lead outside, or round in a circle."""
    rules += _rules_in(folder)
    for entry, mode in paths.entries(ctx, folder):
        deadline.left()
        with suppress(PermissionError, FileNotFoundError, nofollow.Swapped):
            if _is_ignored(entry, stat.S_ISDIR(mode), rules, deadline):
                continue
            if stat.S_ISREG(mode):
                yield entry
            elif stat.S_ISDIR(mode) and not _is_generated(entry):
                yield from _walk(ctx, entry, rules, deadline)


def _prefix_length(folder: Path) -> int:
    return len(folder.as_posix().rstrip("/")) + 1


def _is_generated(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return folder.name in _SKIPPED or any((folder / mark).exists() for mark in marks)


def _rules_in(folder: Path) -> _Rules:
    file, rules = folder / ".gitignore", []
    if stat.S_ISREG(nofollow.mode_of(file)):
        with nofollow.open_file(file) as (opened, status):
            text = _text(opened, status.st_size) if status.st_size < 100_000 else ""
        for line in text.split("\n"):
            with suppress(ValueError):  # git passes over such a line too
                rules.append((_prefix_length(folder), Glob(line)))
    return tuple(rules)


def _is_ignored(entry: Path, is_folder: bool, rules: _Rules, deadline: Deadline) -> bool:
    path = entry.as_posix() + "/" * is_folder
    for skip, glob in reversed(rules):
        if glob.matches(path[skip:], deadline):
            return not glob.is_exception
    return False

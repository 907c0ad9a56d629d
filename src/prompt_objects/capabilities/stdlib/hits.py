"""The result of a search: one page of what matched, and a count of the rest."""

import os
import time
from collections.abc import Iterator
from itertools import islice
from math import inf
from pathlib import Path

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib.bounds import cut, excerpt, result_limit
from prompt_objects.core.text import counted

_USUAL_HITS, _USUAL_CHARACTERS = 100, 12_000
_UNSEARCHED_NAMED = 10
COUNTING_SECONDS = 2.0


class Hits:
    """A hit is a line or, with `files_only`, a file. Code gets all, unless it sets a limit."""

    def __init__(
        self, ctx: CallContext, context: int, files_only: bool, limit: int | None, offset: int
    ) -> None:
        self._ctx, self._context, self._files_only, self._offset = ctx, context, files_only, offset
        is_usual = not (limit or ctx.called_by_code)
        self._limit = _USUAL_HITS if is_usual else limit or inf
        self._room = _USUAL_CHARACTERS if is_usual else result_limit(ctx)
        self._rows: list[str] = []
        self._unsearched: list[str] = []
        self._found = self._shown = self._files_left = 0
        # Of the file in hand, the first line that is not shown yet.
        self._next_line = 0
        self._count_until = inf
        self.is_done = False
        """The page is full, and it would take too long to count on."""

    def add(
        self, file: Path, status: os.stat_result, lines: list[str], found: Iterator[tuple[int, int]]
    ) -> None:
        """`found` gives the index of each line that matches, and the position in it."""
        name, left_before = self._name(file), self._left
        # Whether a line of context matches too is known only later, so rows are kept by line.
        rows: dict[int, str] = {}
        self._next_line = 0
        try:
            for index, position in islice(found, 1) if self._files_only else found:
                self._found += 1
                if self._found <= self._offset:
                    continue
                if self._count_until == inf and self._show(rows, name, lines, index, position):
                    self._shown += 1
                elif self._has_counted_enough():
                    break
        finally:
            self._files_left += self._left > left_before
            if rows:
                self._ctx.files.note_read(status)
            for index in sorted(rows):
                if self._context and not self._files_only and self._rows and index - 1 not in rows:
                    self._rows.append("--")
                self._rows.append(rows[index])

    def not_searched(self, file: Path, cause: str | None) -> None:
        self._unsearched.append(f"{self._name(file)}: not searched ({cause})")

    def text(self) -> str:
        named = self._unsearched[: None if self._ctx.called_by_code else _UNSEARCHED_NAMED]
        if others := len(self._unsearched) - len(named):
            named.append(f"{counted(others, 'more file')} not searched")
        shown = "\n".join(self._rows + named)
        if self._found and self._found <= self._offset and not self._ctx.called_by_code:
            return f"The matches end at {self._found:,}. Use a smaller offset."
        if not self._left or (self._ctx.called_by_code and self._shown == self._limit):
            return shown
        more = counted(self._left, "more matching " + ("file" if self._files_only else "line"))
        where = "" if self._files_only else f", in {counted(self._files_left, 'file')}"
        return cut(
            self._ctx,
            shown,
            f"{'At least ' * self.is_done}{more}{where}. Go on with "
            f"offset={self._offset + self._shown}, raise limit, or use "
            f"{'' if self._files_only else 'files_only or '}a narrower path or pattern.",
        )

    @property
    def _left(self) -> int:
        return max(self._found - self._offset - self._shown, 0)

    def _name(self, file: Path) -> str:
        return str(file.relative_to(self._ctx.workdir))

    def _show(
        self, rows: dict[int, str], name: str, lines: list[str], index: int, position: int
    ) -> bool:
        """Add a hit with its context, if it fits."""
        if self._shown >= self._limit:
            return False

        def row(at: int, mark: str, position: int = 0) -> str:
            line = lines[at] if self._ctx.called_by_code else excerpt(lines[at], position)
            return f"{name}{mark}{at + 1}{mark} {line}"

        new = {index: name if self._files_only else row(index, ":", position)}
        room = self._room - len(new[index]) - 1 + len(rows.get(index, ""))
        if not self._files_only:
            start = max(index - self._context, self._next_line)
            for at in range(start, min(index + self._context + 1, len(lines))):
                if at != index and room >= 0:
                    new[at] = row(at, "-")
                    room -= len(new[at]) + 1
        # A model always gets one hit, or it could not page on.
        if room < 0 and (self._shown or self._ctx.called_by_code):
            return False
        rows |= new
        self._room, self._next_line = room, max(self._next_line, max(new) + 1)
        return True

    def _has_counted_enough(self) -> bool:
        self._count_until = min(self._count_until, time.monotonic() + COUNTING_SECONDS)
        self.is_done = self._ctx.called_by_code or time.monotonic() > self._count_until
        return self.is_done

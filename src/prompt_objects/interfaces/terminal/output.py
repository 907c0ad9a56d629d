"""Results go to stdout and all else to stderr. No text that passes here can drive the terminal."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, TextIO

import click

from prompt_objects.core.text import counted, one_line, spelled_out
from prompt_objects.core.text import verbatim as verbatim

if TYPE_CHECKING:
    from prompt_objects.core.definitions import Problem

_CONTROL_CHARACTERS = "\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_IN_PROSE = re.compile(f"[\x00-\x08\x0b-\x1f{_CONTROL_CHARACTERS}]")
_IN_JSON = re.compile(f"[{_CONTROL_CHARACTERS}]")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

_reserved: TextIO | None = None


def reserve_stdout() -> None:
    """From now on, whatever a user's code or its child processes print goes to stderr."""
    global _reserved
    if not _reserved:
        sys.stdout.flush()
        _reserved = os.fdopen(os.dup(1), "w", encoding="utf-8")
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def stdout() -> TextIO:
    return _reserved or sys.stdout


def has_terminal() -> bool:
    """Whether there is a person to ask."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def visible(text: str) -> str:
    """Spell out control characters, but for line ends and tabs."""
    return _IN_PROSE.sub(lambda found: spelled_out(found[0]), text.replace("\r\n", "\n"))


def say(text: str = "", **style: Any) -> None:
    _write(stdout(), text, style)


def note(text: str = "", **style: Any) -> None:
    _write(sys.stderr, text, style)


def complain(error: object) -> None:
    note(f"Error: {' '.join(str(error).splitlines())}", fg="red")


def _write(stream: TextIO, text: str, style: Mapping[str, Any]) -> None:
    is_styled = style and stream.isatty() and not os.environ.get("NO_COLOR")
    stream.write(f"{click.style(visible(text), **style) if is_styled else visible(text)}\n")
    stream.flush()


def say_json(value: object, indent: int | None = 2) -> None:
    """The exact text, which `say` would have made visible."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=_plain)
    say(_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def _plain(value: Any) -> object:
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """One line a row. On a terminal, the last column is cut to fit."""
    cells = [[visible(str(cell)).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header) - 1)]
    for row in cells:
        line = "".join(f"{cell:{width}}  " for cell, width in zip(row, widths, strict=False))
        room = shutil.get_terminal_size().columns - len(line) if stdout().isatty() else 1000
        say(f"{line}{one_line(row[-1], max(room, 20))}".rstrip(), bold=row is cells[0])


def diff_style(line: str) -> dict[str, Any]:
    if line.startswith(("+++ ", "--- ")):
        return {"bold": True}
    return {"fg": _DIFF_COLOURS.get(line[:1])}


def say_diff(diff: str) -> None:
    for line in diff.replace("\r\n", "\n").removesuffix("\n").split("\n"):
        say(verbatim(line), **diff_style(line))


def cost(usage: Mapping[str, Any]) -> str:
    dollars = usage["cost_usd"]
    if dollars is None:
        return "no known price"
    if not dollars:
        return "$0"
    return "<$0.0001" if dollars < 0.0001 else f"${dollars:.4f}"


def spent(usage: Mapping[str, Any]) -> str:
    tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
    return f"{counted(usage['calls'], 'model call')} · {tokens} · {cost(usage)}"


def when(moment: datetime | str | None) -> str:
    """In local time, with the date unless it is today's."""
    if not moment:
        return "-"
    local = (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone()
    return f"{local:%H:%M:%S}" if local.date() == datetime.now().date() else f"{local:%F %H:%M}"


def note_problems(problems: Iterable["Problem"]) -> None:
    for each in problems:
        note(f"{each.severity}: {each}", fg="yellow")

"""What a tree changed in the working directory, and what an undo did, as lines for a terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from prompt_objects.core.text import counted, verbatim
from prompt_objects.interfaces.terminal.output import diff_style, say

if TYPE_CHECKING:
    from prompt_objects.app import Changes, UndoReport

Lines = Iterator[tuple[str, dict[str, Any]]]
"""Each with its style, as `say` takes it."""

_STATES = {"applied": "", "undone": " (undone)", "partly_undone": " (partly undone)"}
_OUTCOME_COLOURS = {"merged": "yellow", "conflict": "red"}


def change_lines(changes: "Changes") -> Lines:
    if changes.count:
        files, state = counted(changes.count, "file"), _STATES[changes.state]
        yield f"Changed {files} in {_name(changes.workdir)}{state}", {"bold": True}
    for file in changes.files:
        counts = f"  +{file.added:,} -{file.removed:,}" if file.added or file.removed else ""
        undone = " (undone)" if file.undone and changes.state != "undone" else ""
        yield "", {}
        yield f"{file.change} {_name(file.path)}{counts}{undone}", {"bold": True}
        if file.note:
            yield file.note, {"dim": True}
        for line in file.diff.split("\n") if file.diff else ():
            yield verbatim(line), diff_style(line[:1])
    if more := changes.count - len(changes.files):
        yield f"And {more:,} more.", {"dim": True}
    if changes.count and changes.caches:
        yield f"And {counted(changes.caches, 'file')} in caches.", {"dim": True}
    for note in changes.notes:
        yield note, {"fg": "yellow"}


def undo_lines(report: "UndoReport") -> Lines:
    for file in report.files:
        line = f"{file.outcome:9} {_name(file.path)}  {file.reason}".rstrip()
        yield line, {"fg": _OUTCOME_COLOURS.get(file.outcome)}
    yield report.summary, {"bold": True}
    for note in report.notes:
        yield note, {"fg": "yellow"}


def say_changes(changes: "Changes") -> None:
    for line, style in change_lines(changes):
        say(line, **style)


def say_undo(report: "UndoReport") -> None:
    for line, style in undo_lines(report):
        say(line, **style)


def _name(path: str) -> str:
    return verbatim(path).replace("\n", "\\n")

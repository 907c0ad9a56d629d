"""Finding and ending child processes by a mark in their environment.

A child has the mark from its first instant and hands it down, so there is no moment at which a
crash could lose track of it, and no process id that could have been reused.
"""

import os
from collections.abc import Callable, Collection
from contextlib import suppress

import psutil

from prompt_objects.core.fold import CallState

MARK = "PROMPT_OBJECTS_STARTED_BY"
# The OS reports a process's start from its boot time, which is rounded to a second.
_CLOCK_SLACK = 1.0


def call_mark(run_id: str, call_id: str) -> str:
    return f"{run_id}/{call_id}"


def mark_all_children(process: str) -> None:
    """Mark every child process, also of primitives that ignore `ctx.child_environment()`."""
    os.environ[MARK] = process


def end_children_of_runs(run_ids: Collection[str]) -> None:
    _end(lambda mark, _: mark.partition("/")[0] in run_ids)


def end_children_of_calls(run_id: str, calls: Collection[CallState]) -> None:
    """Kill the processes that interrupted calls have left behind."""
    started = [(call.started, call.started_at) for call in calls if call.started]

    def is_leftover(mark: str, born: float) -> bool:
        return any(
            mark == call_mark(run_id, call.call_id)
            or (
                call.capability_kind == "custom"
                and mark == call.process
                and born > at - _CLOCK_SLACK
            )
            for call, at in started
        )

    if any(call.capability_kind in ("stdlib", "custom") for call, _ in started):
        _end(is_leftover)


def _end(is_ours: Callable[[str, float], bool]) -> None:
    ended = {each.pid for each in (psutil.Process(), *psutil.Process().parents())}
    # A process may start another before it is killed, so repeat until none is left.
    while found := [each for each in _marked(is_ours) if each.pid not in ended]:
        for process in found:
            ended.add(process.pid)
            with suppress(psutil.Error):
                process.kill()


def _marked(is_ours: Callable[[str, float], bool]) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):  # It has exited, or belongs to another user.
            if (mark := process.environ().get(MARK)) and is_ours(mark, process.create_time()):
                found += [process, *process.children(recursive=True)]
    return found

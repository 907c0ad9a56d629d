"""A watch says that a tree may be changing some paths now. This decides whose a change is."""

import fcntl
import os
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from sys import float_info
from typing import NamedTuple

from prompt_objects.capabilities.keeper import tell
from prompt_objects.core import events as ev
from prompt_objects.features.checkpoints.versions import Step, is_within
from prompt_objects.journal.store import Journal

HEARTBEAT_SECONDS = 0.1
_WATCHED_AFTER_END = 600
_CRASHED = "it changed after the runtime had stopped in one of the run's calls"
_IDLE = "it changed while the run only had a process in the background"
_SHARED = "it changed while another run's command was running too"


class Watch(NamedTuple):
    """Of a file primitive's `paths`, or else of everything, for a command or spawned `processes`.

    While its call runs, it holds a lock on the file named `id`, and keeps touching that file.
    """

    id: str
    tree: str
    paths: Sequence[str] | None = None
    deep: bool = False
    processes: Sequence[str] = ()
    head: str = ""


class Watcher:
    """A watch as it stands now. It is `over` once one more look is all that it needs."""

    def __init__(self, watch: Watch, locks: Path, journal: Journal, now: float) -> None:
        self.watch, self._until = watch, inf
        self._doubtful: list[tuple[float, float]] = []
        if watch.processes:
            self._doubt, self._doubtful = _IDLE, _idle_times(journal, watch.tree)
            ended = next((start for start, end in self._doubtful if end == inf), inf)
            last = max(_end_of(Path(each), min(ended, now)) for each in watch.processes)
            self._until = min(last, ended + _WATCHED_AFTER_END)
            self._doubtful.append((self._until, inf))
            self.is_over = self._until <= now
        else:
            beat = _last_beat(locks / watch.id)
            self._doubt, self._doubtful = _CRASHED, [(beat + 1.5 * HEARTBEAT_SECONDS, inf)]
            self.is_over = beat < inf

    @property
    def rank(self) -> int:
        """The lowest is the likeliest to have made a change that it covers."""
        return 0 if self.watch.paths else 2 if self.watch.processes or self.is_over else 1

    def covers(self, path: str, step: Step, earliest: float) -> bool:
        if (paths := self.watch.paths) is None:
            return earliest <= self._until
        made_the_way = not step.before and any(is_within(each, path) for each in paths)
        return made_the_way or any(is_within(path, each) for each in paths)

    def doubt(self, earliest: float, latest: float) -> str:
        overlaps = any(start < latest and earliest < end for start, end in self._doubtful)
        return self._doubt if overlaps else ""


def blame(watchers: Sequence[Watcher], earliest: float, latest: float) -> dict[str, str]:
    """Of the watchers that cover a change, the trees that made it, each with any doubt of that."""
    rank = min((each.rank for each in watchers), default=0)
    doubts = [(w.watch.tree, w.doubt(earliest, latest)) for w in watchers if w.rank == rank]
    if len(sure := {tree for tree, doubt in doubts if not doubt}) == 1:
        return dict.fromkeys(sure, "")
    return dict.fromkeys(sure, _SHARED) or dict(doubts)


def hold(lock: Path) -> int:
    """Until the descriptor is closed, or the process ends."""
    descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def _last_beat(lock: Path) -> float:
    """Infinite while the lock is held."""
    try:
        with lock.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return lock.stat().st_mtime
    except BlockingIOError:
        return inf
    except FileNotFoundError:
        return 0


def _end_of(process: Path, if_killed: float) -> float:
    if tell(process):
        return inf
    with suppress(OSError):
        return (process / "ending").stat().st_mtime
    return if_killed


def _idle_times(journal: Journal, tree: str) -> list[tuple[float, float]]:
    """When the tree waited for a person, and from when it had ended."""
    entries = journal.log.of_run(tree, ["asked", "answered", "withdrawn", "run_ended"])
    times: dict[str, tuple[float, float]] = {}
    for entry in entries:
        if isinstance(event := entry.event, ev.Asked):
            times[event.request_id] = (entry.at, float_info.max)
        elif isinstance(event, ev.Answered | ev.Withdrawn):
            times[event.request_id] = (times[event.request_id][0], entry.at)
    with journal.ledger() as ledger:
        if entries and not ledger.live_threads(tree):
            return [*times.values(), (entries[-1].at, inf)]
    return [*times.values()]

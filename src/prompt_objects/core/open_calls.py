"""The calls of a reply that have no result yet, indexed so that no event or step walks them all."""

from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import takewhile

from prompt_objects.core.conversation import Call


class OpenCalls:
    """A call is known by its position in the reply. Calls that other calls made are ignored."""

    def __init__(self, calls: Iterable[Call] = ()) -> None:
        self._calls = list(calls)
        self._positions = OrderedDict((call.id, at) for at, call in enumerate(self._calls))
        self._never_paused = OrderedDict.fromkeys(range(len(self._calls)))
        self._woken: set[int] = set()
        # For each paused call, its time, and the sets of ids of which it needs one to be complete.
        self._paused: dict[int, tuple[float | None, list[set[str]]]] = {}
        self._watchers: dict[str, set[int]] = {}
        self._alarms: list[tuple[float, int]] = []

    def __len__(self) -> int:
        return len(self._positions)

    @property
    def first(self) -> Call:
        return self._calls[next(iter(self._positions.values()))]

    @property
    def next_alarm(self) -> float | None:
        return self._alarms[0][0] if self._alarms else None

    def ready(self, now: float) -> Iterator[Call]:
        """Those that wait for nothing, in the order of the reply."""
        due = (at for _, at in takewhile(lambda alarm: alarm[0] <= now, self._alarms))
        return (self._calls[at] for at in merge(self._never_paused, sorted([*self._woken, *due])))

    def pause(self, call_id: str, until: float | None, awaited: list[set[str]]) -> None:
        """Until that time, or until `notice` has had every id in one of the sets."""
        if (at := self._positions.get(call_id)) is None:
            return
        self._unlist(at)
        if not all(awaited):
            self._woken.add(at)
            return
        self._paused[at] = (until, awaited)
        if until is not None:
            insort(self._alarms, (until, at))
        for ids in awaited:
            for each in ids:
                self._watchers.setdefault(each, set()).add(at)

    def notice(self, awaited_id: str) -> None:
        """A request has been answered, or a run has ended."""
        for at in self._watchers.pop(awaited_id, ()):
            _, awaited = self._paused.get(at, (None, []))
            for ids in awaited:
                ids.discard(awaited_id)
            if not all(awaited):
                self._wake(at)

    def enter(self, call_id: str) -> None:
        if (at := self._positions.get(call_id)) in self._paused:
            self._wake(at)

    def finish(self, call_id: str) -> None:
        if (at := self._positions.pop(call_id, None)) is not None:
            self._unlist(at)

    def _wake(self, at: int) -> None:
        self._unlist(at)
        self._woken.add(at)

    def _unlist(self, at: int) -> None:
        self._never_paused.pop(at, None)
        self._woken.discard(at)
        until, _ = self._paused.pop(at, (None, None))
        if until is not None:
            del self._alarms[bisect_left(self._alarms, (until, at))]

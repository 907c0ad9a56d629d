"""When each sleeping thread is due. Times are on the wall clock."""

import asyncio
import heapq
from collections.abc import Callable

from prompt_objects.core.decide import was_set_back
from prompt_objects.core.racing import wait_for_event

# The event loop's clock stops while a laptop sleeps, so the wall clock is read this often.
_LONGEST_SLEEP = 0.5


class Alarms:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._times: dict[str, float] = {}
        self._heap: list[tuple[float, str]] = []
        self._changed = asyncio.Event()
        self._last_seen = clock()

    def set(self, thread_id: str, at: float) -> None:
        self._times[thread_id] = at
        heapq.heappush(self._heap, (at, thread_id))
        self._last_seen = max(self._last_seen, self._clock())
        self._changed.set()

    def clear(self, thread_id: str) -> None:
        self._times.pop(thread_id, None)

    def is_due_within(self, seconds: float) -> bool:
        return any(at <= self._clock() + seconds for at in self._times.values())

    async def due(self) -> list[str]:
        """Wait for the next alarm, and give the threads that are due. There may be none."""
        self._changed.clear()
        delay = min(self._heap[0][0] - self._clock(), _LONGEST_SLEEP) if self._heap else None
        await wait_for_event(self._changed, delay)
        earlier, self._last_seen = self._last_seen, self._clock()
        due = list(self._times) if was_set_back(earlier, self._last_seen) else []
        while self._heap and self._heap[0][0] <= self._clock():
            at, thread_id = heapq.heappop(self._heap)
            if self._times.get(thread_id) == at:
                del self._times[thread_id]
                due.append(thread_id)
        return due

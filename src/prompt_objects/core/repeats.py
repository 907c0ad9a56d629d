"""Noticing that a model goes round in a circle: the same calls, with the same results.

A repeat is only idle if nothing in it waited, and nothing in it may have had an effect. So polling
with a pause goes on, and so does a move in a game that is always answered with "Done."
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from prompt_objects.core.conversation import Call
from prompt_objects.core.events import CallFinished, CallStarted
from prompt_objects.core.text import one_line
from prompt_objects.core.views import RunError

MAX_REPEATED_REQUESTS = 20
_LONGEST_CYCLE = 5
_ROUNDS_BEFORE_WARNING = 3
# A call that takes this long is taken to have waited, as a person's primitive may block.
_WAITING_SECONDS = 1
# What these say of work that is still under way, which is worth asking about again.
_LIVE_RUN = re.compile(r'"status": ?"(queued|running|waiting_for_human)"')
_STILL_WORKING = {
    "get_run_status": _LIVE_RUN,
    "join_runs": _LIVE_RUN,
    "read_process": re.compile(r"\) is running\.$", re.MULTILINE),
}


@dataclass(frozen=True)
class Exchange:
    """A reply's calls with their results. `request` counts the run's replies and summaries."""

    request: int
    content: list[object]
    names: list[str]
    succeeded: set[str]
    waited_or_acted: bool


def content_of(call: Call, started: CallStarted | None, done: CallFinished) -> object:
    """Equal for a call and its repeat. The text of a cut result is not, as it names its call."""
    arguments = started.arguments if started else call.arguments
    return call.name, arguments, done.full_text or done.text, done.images


def is_polling(done: CallFinished, seconds: float) -> bool:
    working = _STILL_WORKING.get(done.name)
    return seconds >= _WAITING_SECONDS or bool(working and working.search(done.text))


@dataclass(frozen=True)
class Circle:
    """The latest exchanges, which repeat those `period` before them."""

    exchanges: Sequence[Exchange]
    period: int

    @property
    def warning(self) -> str | None:
        if len(self.exchanges) % (self.period * _ROUNDS_BEFORE_WARNING):
            return None
        return (
            f"You are repeating yourself: you have made {self._what}. Another try will give "
            "nothing new. Use what you have, try something else, or answer and say what is in "
            "your way. If you are waiting for a change, pause between tries. If you go on like "
            "this, the run is stopped."
        )

    @property
    def error(self) -> RunError | None:
        requests = self.exchanges[-1].request - self.exchanges[0].request + 1
        was_warned = len(self.exchanges) > self.period * _ROUNDS_BEFORE_WARNING
        if requests < MAX_REPEATED_REQUESTS or not was_warned:
            return None
        return RunError(
            code="repeated_calls",
            message=f"The model kept repeating itself, although it was told so: it made "
            f"{self._what}. Check that the object's prompt and capabilities let it finish the "
            "task, or try a stronger model. If it is meant to poll, give it `sleep` to call "
            "between tries.",
        )

    @property
    def _what(self) -> str:
        names = [name for each in self.exchanges[-self.period :] for name in each.names]
        listed, s = one_line(", ".join(dict.fromkeys(names))), "s" if len(names) > 1 else ""
        rounds = len(self.exchanges) // self.period
        return f"the same call{s} ({listed}) {rounds} times in a row, with the same result{s}"


def circle_in(exchanges: Sequence[Exchange], repeatable: Callable[[str], bool]) -> Circle | None:
    for period in range(1, min(_LONGEST_CYCLE, len(exchanges) // _ROUNDS_BEFORE_WARNING) + 1):
        newest = exchanges[-period]
        if newest.waited_or_acted or not all(map(repeatable, newest.succeeded)):
            return None
        start = len(exchanges) - period
        # Earlier rounds that waited are not counted, so a model that stops pausing is warned first.
        while start and _repeats(exchanges[start - 1], exchanges[start - 1 + period]):
            start -= 1
        if len(exchanges) - start >= period * _ROUNDS_BEFORE_WARNING:
            return Circle(exchanges[start:], period)
    return None


def _repeats(earlier: Exchange, later: Exchange) -> bool:
    return not earlier.waited_or_acted and earlier.content == later.content

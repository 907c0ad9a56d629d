"""Which old results a model no longer needs to be sent. It can read them again with `read_result`.

A drop rewrites the request, so the provider's cache is lost and all that stays is paid for in full
once more. It is therefore made only when it frees much at once.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from prompt_objects.core.conversation import AssistantTurn, Call, CallResult, ResultsTurn
from prompt_objects.core.cuts import DROPPED
from prompt_objects.core.events import ResultsDropped
from prompt_objects.core.history import CHARACTERS_PER_TOKEN, ModelHistory, Unit, size_of
from prompt_objects.core.kept_skills import LOAD_SKILL
from prompt_objects.core.plans import UPDATE_PLAN

_BULKY_CHARACTERS = 1000
_LEAST_FREED_EARLY = 10_000 * CHARACTERS_PER_TOKEN
# The first three are instructions, which hold however old they are. The last is what a model went
# back for: if that were dropped too, a job with many sources would read them in turn for ever.
_KEPT = (LOAD_SKILL, UPDATE_PLAN, "ask_human", "read_result")


def drop_to_free(
    history: ModelHistory, recent: int, characters: float, spared: Collection[str] = ()
) -> ResultsDropped | None:
    """The bulky results before the last `recent` units, if they come to that many characters."""
    at = len(history.units) - recent
    if history.unseen:
        at = min(at, history.units.index(history.unseen))
    in_use = {_path_in(call) for call, _ in _exchanges(history.units[at:])} - {None}
    sizes = {
        result.call_id: size
        for call, result in _exchanges(history.units[:at])
        if (size := size_of(ResultsTurn((result,)))) > _BULKY_CHARACTERS
        and not result.text.startswith(DROPPED)  # The note on many images is bulky itself.
        and call.name not in _KEPT
        and call.id not in spared
        and _path_in(call) not in in_use
    }
    is_enough = sizes and sum(sizes.values()) >= characters
    return ResultsDropped(call_ids=tuple(sizes)) if is_enough else None


def early_drop(history: ModelHistory, kept_replies: int) -> ResultsDropped | None:
    """A drop that halves the conversation. With cached tokens at a tenth, it pays in ten steps."""
    if history.size < _LEAST_FREED_EARLY:
        return None
    replies = [number for number, unit in enumerate(history.units) if unit.results]
    if len(replies) <= kept_replies:
        return None
    recent = len(history.units) - replies[-kept_replies]
    return drop_to_free(history, recent, max(history.size / 2, _LEAST_FREED_EARLY))


def read_again(history: ModelHistory) -> set[str]:
    """The ids of the calls that repeat a dropped one. A full thread keeps those for its summary."""
    exchanges = list(_exchanges(history.units))
    gone = {(c.name, c.arguments) for c, result in exchanges if result.text.startswith(DROPPED)}
    return {c.id for c, _ in exchanges if (c.name, c.arguments) in gone}


def _exchanges(units: Sequence[Unit]) -> Iterator[tuple[Call, CallResult]]:
    calls: list[Call] = []
    for turn in (turn for unit in units if unit.results for turn in unit.turns):
        if isinstance(turn, AssistantTurn):
            calls = turn.calls
        elif isinstance(turn, ResultsTurn):
            yield from zip(calls, turn.results, strict=False)


def _path_in(call: Call) -> str | None:
    """A model that still names a file is still working from what it has read of it."""
    if '"path"' in call.arguments:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return str(json.loads(call.arguments)["path"])
    return None

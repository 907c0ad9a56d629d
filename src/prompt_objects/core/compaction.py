"""Which part of a long thread to summarise next, and how to ask for it.

Each round folds the oldest units into the summary with a request that itself fits, and removes at
least one unit, so compaction always ends. Results that the model has yet to see are not summarised
but cut, each time to less than before. If dropping old results makes enough room, that comes first.
"""

from bisect import bisect_right
from dataclasses import dataclass

from prompt_objects.core.conversation import AssistantTurn, ResultsTurn, Turn, UserTurn
from prompt_objects.core.cuts import cut_results
from prompt_objects.core.dropping import drop_to_free, read_again
from prompt_objects.core.events import ResultsCut, ResultsDropped, SkillsKept
from prompt_objects.core.fold import RunState
from prompt_objects.core.history import (
    CHARACTERS_PER_TOKEN,
    IMAGE_CHARACTERS,
    ModelHistory,
    Unit,
    size_of,
)
from prompt_objects.core.model import ModelError
from prompt_objects.core.text import clip, counted

SUMMARY_PROMPT = (
    "Summarise the conversation below for the assistant, who will carry on from your summary "
    "alone. Keep the goals, decisions, names, paths, ids and figures, what has been done, and what "
    "is left to do. Be brief. Do not answer or continue the conversation."
)
_SMALLEST_BUDGET = 200
# Shares of the budget: recent turns that stay verbatim, the summary, and one round's new material.
_RECENT, _SUMMARY, _CHUNK = 0.25, 0.2, 0.7
# A drop must leave no more than this share, or a summary would soon be due all the same.
_AFTER_DROP = 0.6
# Just over the share of one result, so that any skill that was shown whole can be kept.
_SKILLS = 0.27
# In characters of one result. Reading on needs room too, so results take all of it only for this.
_USEFUL_PART = 200
_SMALLEST_PART = 20


Fitting = ResultsCut | ResultsDropped | SkillsKept


class FitFirst(Exception):
    """No request can be built until this event is stored. It needs no model."""

    def __init__(self, event: Fitting) -> None:
        self.event = event


@dataclass(frozen=True)
class Round:
    transcript: str
    through: int
    summary_characters: int


def context_budget_for(run: RunState, context_tokens: int, window: int | None) -> int:
    """How many tokens a request may hold. Part of the model's window is left for its reply."""
    budget = min(context_tokens, int(window * 0.8)) if window else context_tokens
    if run.overflowed_at:
        budget = min(budget, run.overflowed_at // 2)
    return max(budget, _SMALLEST_BUDGET)


def plan_round(
    history: ModelHistory, run: RunState, overhead: int, budget: int, notes: int = 0
) -> Round | None:
    """None if the request fits, or if no more can go. The run's own message always stays.

    `notes` is the size of notes that are about to be shown. Raises `FitFirst` if a change that
    needs no summary is due.
    """
    _fit_skills(history, run, overhead, budget)
    overhead += notes
    tokens = history.tokens(overhead)
    last = run.failures[-1] if run.failures else None
    refused = bool(last and last.error.code == "overflow" and tokens >= last.request_tokens)
    if tokens <= budget and not refused:
        return None
    # Where the provider counted more tokens than we estimate, fewer characters fit.
    characters = budget * min((history.size + overhead) / max(tokens, 1), CHARACTERS_PER_TOKEN)
    in_use = len(_leading(history.units[::-1], characters * _RECENT))
    excess = history.size + overhead - characters * _AFTER_DROP
    if drop := drop_to_free(history, in_use, excess, spared=read_again(history)):
        raise FitFirst(drop)
    candidates = [unit for unit in history.units if unit is not run.message]
    recent = len(_leading(candidates[::-1], characters * _RECENT))
    old = candidates[: len(candidates) - recent]
    if refused:
        old = old or candidates
    elif sum(unit.size for unit in old) < characters * _RECENT:
        # The prompt or the message is what fills the budget; a summary would gain next to nothing.
        return None
    if history.unseen in old:
        old = _spare_unseen(history, run, old, characters, overhead, refused)
    if not old:
        return None

    most = int(budget * CHARACTERS_PER_TOKEN * _CHUNK)
    summary_characters = int(budget * CHARACTERS_PER_TOKEN * _SUMMARY)
    chunk = _leading(old, most) or old[:1]
    lines = [_describe(turn) for unit in chunk for turn in unit.turns]
    earlier = clip(history.summary, summary_characters)
    transcript = f"Summary so far: {earlier}\n\n" if earlier else ""
    return Round(transcript + clip("\n\n".join(lines), most), chunk[-1].seq, summary_characters)


def _fit_skills(history: ModelHistory, run: RunState, overhead: int, budget: int) -> None:
    characters, skills = budget * CHARACTERS_PER_TOKEN, history.skills
    # Notes are left out, as a change in them must not alter the summary's turn.
    message = run.message.turns if run.message else ()
    taken = overhead + len(history.summary) + sum(map(size_of, message))
    room = max(min(int(characters * _SKILLS), (characters - taken) // 2), 0)
    if history.summary and skills.text(room) != skills.text(skills.room):
        raise FitFirst(SkillsKept(characters=room))


def _spare_unseen(
    history: ModelHistory,
    run: RunState,
    old: list[Unit],
    characters: float,
    overhead: int,
    refused: bool,
) -> list[Unit]:
    """The units that may be summarised. The unseen results are cut if that will not be enough."""
    unseen = history.unseen
    assert unseen
    assert unseen.results
    earlier = old[: old.index(unseen)]
    others = history.size - unseen.size - sum(unit.size for unit in earlier)
    room = characters - overhead - others
    if earlier and unseen.size <= room:
        return earlier
    is_own = not run.message or unseen.seq > run.message.seq
    # Even if the prompt fills the budget, the model must be able to read something.
    least = characters * _RECENT
    if refused and is_own:
        least = min(least, unseen.size / 2)
    calls = unseen.size - size_of(unseen.results)
    share = _share(unseen.results, max(room / 2, least) - calls)
    if share.characters < min(_USEFUL_PART, _longest(unseen.results)):
        share = _share(unseen.results, max(room * 0.9, least) - calls)
    if _size_after(unseen.results, share.characters, share.images) < size_of(unseen.results):
        raise FitFirst(share)
    if not (earlier or is_own) and (refused or old[-1] is not unseen):
        return old  # What a run has left behind must not block its thread for good.
    if earlier or not refused:
        return earlier
    raise ModelError(
        "overflow",
        f"The results of {counted(len(unseen.results.results), 'call')} in one reply do not fit "
        "the model's context window, even when cut short. Tell the object to make fewer calls at "
        "a time, send a shorter message, or choose a model with a larger window.",
    )


def _share(results: ResultsTurn, room: float) -> ResultsCut:
    """The most that each result can keep. Short ones stay whole, and leave more for the others."""
    texts = size_of(results) - len(results.images) * IMAGE_CHARACTERS
    fitting = int(max(room - texts, room / 2) // IMAGE_CHARACTERS)
    images = min(max(fitting, 1), len(results.images))
    lengths = range(_SMALLEST_PART, _longest(results) + 1)
    count = bisect_right(lengths, room, key=lambda n: _size_after(results, n, images))
    return ResultsCut(characters=_SMALLEST_PART + max(count - 1, 0), images=images)


def _longest(results: ResultsTurn) -> int:
    return max(len(each.text) for each in results.results)


def _size_after(results: ResultsTurn, characters: int, images: int) -> int:
    return size_of(cut_results(results, characters, images).turn)


def _leading(units: list[Unit], characters: float) -> list[Unit]:
    for count, unit in enumerate(units):
        characters -= unit.size
        if characters < 0:
            return units[:count]
    return units


def _describe(turn: Turn) -> str:
    if isinstance(turn, UserTurn):
        return f"User: {turn.text}"
    if isinstance(turn, AssistantTurn):
        calls = "".join(f"\nCalled {call.name} {call.arguments}" for call in turn.calls)
        return f"Assistant: {turn.text}{calls}"
    return "\n".join(f"Result of {result.name}: {result.text}" for result in turn.results)

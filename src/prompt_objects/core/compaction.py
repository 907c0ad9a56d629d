"""Which part of a long thread to summarise next, and how to ask for it.

Each round folds the oldest units into the summary with a request that itself fits, and removes at
least one unit, so compaction always ends.
"""

from dataclasses import dataclass

from prompt_objects.core.conversation import AssistantTurn, Turn, UserTurn
from prompt_objects.core.fold import RunState
from prompt_objects.core.history import CHARACTERS_PER_TOKEN, ModelHistory, Unit
from prompt_objects.core.text import clip

SUMMARY_PROMPT = (
    "Summarise the conversation below for the assistant, who will carry on from your summary "
    "alone. Keep the goals, decisions, names, paths, ids and figures, what has been done, and what "
    "is left to do. Be brief. Do not answer or continue the conversation."
)
_SMALLEST_BUDGET = 200
# Shares of the budget: recent turns that stay verbatim, the summary, and one round's new material.
_RECENT, _SUMMARY, _CHUNK = 0.25, 0.2, 0.7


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


def plan_round(history: ModelHistory, run: RunState, overhead: int, budget: int) -> Round | None:
    """None if the request fits, or if no more can go. The run's own message always stays."""
    tokens = history.tokens(overhead)
    refused = bool(run.failures) and run.failures[-1].error.code == "overflow"
    if tokens <= budget and not refused:
        return None
    # Where the provider counted more tokens than we estimate, fewer characters fit.
    characters = budget * min((history.size + overhead) / max(tokens, 1), CHARACTERS_PER_TOKEN)
    candidates = [unit for unit in history.units if unit is not run.message]
    recent = len(_leading(candidates[::-1], characters * _RECENT))
    old = candidates[: len(candidates) - recent]
    if refused:
        old = old or candidates
    elif sum(unit.size for unit in old) < characters * _RECENT:
        # The prompt or the message is what fills the budget; a summary would gain next to nothing.
        return None
    if not old:
        return None

    most = int(budget * CHARACTERS_PER_TOKEN * _CHUNK)
    summary_characters = int(budget * CHARACTERS_PER_TOKEN * _SUMMARY)
    chunk = _leading(old, most) or old[:1]
    lines = [_describe(turn) for unit in chunk for turn in unit.turns]
    earlier = clip(history.summary, summary_characters)
    transcript = f"Summary so far: {earlier}\n\n" if earlier else ""
    return Round(transcript + clip("\n\n".join(lines), most), chunk[-1].seq, summary_characters)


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

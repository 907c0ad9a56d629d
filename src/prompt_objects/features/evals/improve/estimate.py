"""What a search will cost, going by the sizes of the prompt and the rows."""

from dataclasses import asdict, dataclass
from math import ceil
from statistics import mean

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.history import CHARACTERS_PER_TOKEN
from prompt_objects.core.model import Tokens
from prompt_objects.core.text import as_text
from prompt_objects.features.evals.improve.split import Split
from prompt_objects.models.pool import ModelPool

REWRITES, FAILURES_READ = 4, 8
# The original, the rewrites, and four choices of examples.
_CANDIDATES = 1 + REWRITES + 4
# The gate runs a case on both prompts, and again if it fails.
TRIES_IN_GATE = 3
_CALLS_WITH_TOOLS, _ANSWER_TOKENS, _TEACHER_CALL = 3, 100, Tokens(input=3000, output=1500)


@dataclass(frozen=True)
class Estimate:
    """Of the whole search. `cost_usd` is None if a model has no known price."""

    calls: int
    cost_usd: float | None
    teacher_call_cost: float


def calls_of_a_row(po: PromptObject, is_judged: bool) -> int:
    """A guess, until the first rows have run."""
    return (_CALLS_WITH_TOOLS if po.capabilities else 1) + is_judged


def tries_of_search(split: Split) -> int:
    """At most how many times the search and its proof run a row."""
    scored = 2 * len(split.held_out) + _CANDIDATES * len(split.validation)
    return scored + len(split.training) + 2 * REWRITES * FAILURES_READ


def usual_call(registry: Registry, po: PromptObject, split: Split, room: int) -> Tokens:
    """With half as many examples as fit in `room`."""
    rows = [*split.training, *split.validation, *split.held_out]
    message = mean([len(row.case.message or "") for row in rows] or [0])
    size = len(po.body) + len(as_text([asdict(tool) for tool in registry.offered(po)])) + message
    size += min(room, message * len(split.training)) / 2
    return Tokens(input=ceil(size / CHARACTERS_PER_TOKEN), output=_ANSWER_TOKENS)


def estimate(pool: ModelPool, calls: list[tuple[str, int]], size: Tokens, teacher: str) -> Estimate:
    """`calls` are of this `size`, each count with its model. It may take a moment."""
    rewrite = pool.cost_of(teacher, _TEACHER_CALL)
    priced = [*((pool.cost_of(model, size), count) for model, count in calls), (rewrite, REWRITES)]
    is_known = all(price is not None for price, _ in priced)
    return Estimate(
        calls=sum(count for _, count in priced),
        cost_usd=sum((price or 0) * count for price, count in priced) if is_known else None,
        teacher_call_cost=rewrite or 0,
    )

"""What `improve` reports before, during and after a search. Field names are public JSON keys."""

from typing import Literal

from pydantic import BaseModel

from prompt_objects.core.capability import Edit
from prompt_objects.core.scores import Difference, Score
from prompt_objects.core.verdicts import Verdict
from prompt_objects.core.views import Usage


class SearchPlan(BaseModel, frozen=True):
    """`estimated_cost_usd` is None if a model has no known price.

    `refusal` says why no gain could be proved, and then the search calls no model.
    """

    po_name: str
    model: str
    teacher: str
    seed: int
    training_rows: int
    validation_rows: int
    held_out_rows: int
    max_calls: int
    max_cost: float
    estimated_cost_usd: float | None
    refusal: str | None = None
    rows_needed: int | None = None


class ScoredCandidate(BaseModel, frozen=True):
    """Its `score` is on the validation rows, or on some of them if it fell behind early.

    It `leads` if it was the best so far.
    """

    name: str
    kind: Literal["original", "examples", "rewrite"]
    score: Score
    leads: bool


class SearchProgress(BaseModel, frozen=True):
    """`done` and `total` count the rows of this `step`. `usage` leaves out cached results."""

    plan: SearchPlan
    step: str
    done: int = 0
    total: int = 0
    candidates: tuple[ScoredCandidate, ...] = ()
    notes: tuple[str, ...] = ()
    usage: Usage = Usage()


class ModelComparison(BaseModel, frozen=True):
    """The teacher's model with the old prompt, beside the searched model with its best one.

    Both are on the held-out rows. The costs are of a thousand messages, or None with no price.
    """

    teacher_score: Score
    score: Score
    teacher_cost_usd: float | None
    cost_usd: float | None
    summary: str


Outcome = Literal["applied", "found", "no_gain", "too_few_rows", "breaks_cases", "over_budget"]


class Improvement(BaseModel, frozen=True):
    """`before` and `after` are on the held-out rows, and are the same if no candidate got that far.

    The outcome `found` is a proved gain that was not to be applied yet. `edit` and `diff` are
    those of the best candidate, whether or not it was applied.
    """

    plan: SearchPlan
    outcome: Outcome
    summary: str
    applied: bool = False
    commit: str | None = None
    before: Score = Score()
    after: Score = Score()
    difference: Difference = Difference()
    rows_needed: int | None = None
    edit: Edit | None = None
    diff: str = ""
    verdict: Verdict | None = None
    comparison: ModelComparison | None = None
    candidates: tuple[ScoredCandidate, ...] = ()
    notes: tuple[str, ...] = ()
    usage: Usage = Usage()

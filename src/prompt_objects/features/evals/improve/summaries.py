"""What came of a search, in words for a person."""

from collections.abc import Sequence
from statistics import mean

from prompt_objects.core.scores import Difference, Score
from prompt_objects.core.text import counted
from prompt_objects.core.verdicts import CaseResult, Verdict
from prompt_objects.features.evals.improve.scorer import passes
from prompt_objects.features.evals.improve.split import SIGNIFICANCE
from prompt_objects.features.evals.improve.views import ModelComparison, SearchPlan


def gain_in_words(before: Score, after: Score, difference: Difference) -> str:
    chance = "< 0.001" if difference.p_value < 0.001 else f"= {difference.p_value:.3f}"
    return (
        f"From {before.passed} to {after.passed} of {counted(after.total, 'held-out row')} "
        f"({difference.mended} mended, {difference.broken} broken; p {chance})"
    )


def refusal_in_words(verdict: Verdict) -> str:
    return f"With the better prompt, {verdict.summary}."


def compare_models(
    plan: SearchPlan, strong: Sequence[CaseResult], cheap: Sequence[CaseResult], prompt: str
) -> ModelComparison:
    """`prompt` says which one the cheap model had."""
    theirs, ours = Score.of(passes(strong)), Score.of(passes(cheap))
    behind = Difference.of(passes(cheap), passes(strong))
    if behind.gain <= 0:
        verdict = f"On these rows, {plan.model} does the job as well."
    elif behind.p_value < SIGNIFICANCE:
        verdict = f"{plan.model} does the job worse."
    else:
        verdict = f"{plan.model} is behind, by so little that it could be chance."
    dear, cheaper = _of_a_thousand(strong), _of_a_thousand(cheap)
    if dear is None or cheaper is None:
        unpriced = plan.teacher if dear is None else plan.model
        saving = f"The saving is not known, as {unpriced} has no price."
    else:
        saving = f"A thousand messages cost ${cheaper:,.2f} in place of ${dear:,.2f}"
        saving += (
            f", {1 - cheaper / dear:.0%} less." if cheaper < dear else ", so it saves nothing."
        )
    summary = (
        f"{plan.teacher} with the old prompt passes {theirs}, and {plan.model} with the {prompt} "
        f"one {ours}. {verdict} {saving}"
    )
    return ModelComparison(
        teacher_score=theirs, score=ours, teacher_cost_usd=dear, cost_usd=cheaper, summary=summary
    )


def _of_a_thousand(results: Sequence[CaseResult]) -> float | None:
    costs = [each.usage.cost_usd for each in results]
    return None if None in costs else round(1000 * mean(each or 0 for each in costs), 6)

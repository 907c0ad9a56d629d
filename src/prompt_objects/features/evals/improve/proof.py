"""One `improve` from start to end: the score before, the search, the gate and the score after."""

from collections.abc import Sequence
from math import ceil

from prompt_objects.capabilities.policy import diff_of
from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.scores import Difference, Score
from prompt_objects.core.text import counted
from prompt_objects.core.verdicts import CaseResult, Verdict
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.budget import BudgetSpent
from prompt_objects.features.evals.improve.candidates import Candidate
from prompt_objects.features.evals.improve.estimate import TRIES_IN_GATE
from prompt_objects.features.evals.improve.job import Job
from prompt_objects.features.evals.improve.scorer import Scorer, passes
from prompt_objects.features.evals.improve.search import Finalist, Search
from prompt_objects.features.evals.improve.split import (
    FEWEST_HELD_OUT,
    HELD_OUT_SHARE,
    SIGNIFICANCE,
    rows_to_prove,
)
from prompt_objects.features.evals.improve.summaries import (
    compare_models,
    gain_in_words,
    refusal_in_words,
)
from prompt_objects.features.evals.improve.views import Improvement, Outcome
from prompt_objects.features.evals.results import object_version
from prompt_objects.features.evals.score_log import ScoreLog, rows_version
from prompt_objects.runtime.host import Host

_MOST_FINALISTS = 3
_MORE_BUDGET = "Raise --max-calls or --max-cost, and it goes on from what it has scored."


class Proof:
    """It writes no file. Only one candidate is ever scored on the held-out rows."""

    def __init__(self, host: Host, job: Job, scorer: Scorer) -> None:
        self._host, self._job, self._scorer = host, job, scorer
        self._found = Improvement(plan=job.plan, outcome="no_gain", summary="")
        # Those of the best prompt that is proved, which is the old one until another is.
        self._results: Sequence[CaseResult] = ()

    async def run(self) -> Improvement:
        try:
            outcome, summary = await self._decide()
        except BudgetSpent as spent:
            outcome, summary = "over_budget", f"{spent} What has been scored is kept."
        if self._job.compares_models and self._results and outcome != "over_budget":
            await self._compare("new" if outcome == "found" else "old")
        progress = self._scorer.progress
        self._keep(
            outcome=outcome,
            summary=summary,
            candidates=progress.candidates,
            notes=progress.notes,
            usage=self._scorer.usage,
        )
        return self._found

    def _keep(self, **found: object) -> None:
        self._found = self._found.model_copy(update=found)

    async def _decide(self) -> tuple[Outcome, str]:
        job, split = self._job, self._job.split
        for warning in job.rows.warnings:
            self._scorer.note(str(warning))
        if job.plan.refusal:
            self._keep(rows_needed=job.plan.rows_needed)
            return "too_few_rows" if job.plan.rows_needed else "over_budget", job.plan.refusal

        self._results = old = await self._held_out("before", job.original)
        before = Score.of(passes(old))
        self._keep(before=before, after=before)
        if not (failures := before.total - before.passed):
            return "no_gain", f"{job.po.name} passes all {before.total} held-out rows already."
        if failures < FEWEST_HELD_OUT:
            needed = ceil(2 * FEWEST_HELD_OUT * before.total / failures / HELD_OUT_SHARE)
            return self._too_few(
                f"{job.po.name} fails only {failures} of {before.total} held-out rows, so even a "
                "perfect prompt could not be told from chance.",
                needed,
            )

        kept_back = before.total * (1 + job.compares_models) + TRIES_IN_GATE * job.rows.for_gate
        search = Search(job, self._scorer, split.training, split.validation, kept_back)
        finalists = await search.finalists()
        if search.was_cut_short:
            if len(self._scorer.progress.candidates) == 1:
                return "over_budget", f"The budget was too small to try a candidate. {_MORE_BUDGET}"
            self._scorer.note(f"The budget left some candidates untried. {_MORE_BUDGET}")
        if not finalists:
            return "no_gain", "No candidate was clearly better on the validation rows."
        for finalist in finalists[:_MOST_FINALISTS]:
            # The held-out rows must have no say in the choice, not even as cases.
            if not (refusal := await self._refusal(finalist.candidate, split.held_out)):
                return await self._prove(finalist, old)
            self._scorer.note(f"{finalist.name}: passed over, as {refusal.summary}.")
        assert refusal
        return self._breaks_cases(refusal)

    async def _prove(self, finalist: Finalist, old: Sequence[CaseResult]) -> tuple[Outcome, str]:
        winner = finalist.candidate
        if all(each.name != finalist.name for each in self._scorer.progress.candidates):
            self._scorer.note(f"The prompt for the proof has {finalist.name}.")
        new = await self._held_out("after", winner)
        after, difference = Score.of(passes(new)), Difference.of(passes(old), passes(new))
        self._keep(after=after, difference=difference)
        gain = gain_in_words(self._found.before, after, difference)
        if difference.gain <= 0:
            return "no_gain", f"{gain}: the best candidate's lead did not hold."
        if difference.p_value >= SIGNIFICANCE:
            needed = rows_to_prove(difference, after.total)
            return self._too_few(f"{gain}, which could be chance.", needed)
        has_cases_held_out = any(not row.case.example for row in self._job.split.held_out)
        if has_cases_held_out and (refusal := await self._refusal(winner)):
            return self._breaks_cases(refusal)
        self._results = new
        return "found", f"{gain}."

    async def _held_out(self, when: str, candidate: Candidate) -> list[CaseResult]:
        job, rows = self._job, self._job.split.held_out
        self._scorer.step(f"Scoring the held-out rows {when}", len(rows))
        results = await self._scorer.results(candidate, rows)
        log, po, score = ScoreLog(self._host), job.object_with(candidate), Score.of(passes(results))
        # A search that is started again comes to the same scores.
        kept = [(e.object_version, e.model, e.rows, e.score) for e in log.of(po.name)]
        if (object_version(po), job.plan.model, rows_version(rows), score) not in kept:
            label = f"{counted(len(rows), 'held-out row')} of {job.rows.source}"
            await log.add(
                po, model=job.plan.model, rows=rows_version(rows), label=label, score=score
            )
        return results

    async def _refusal(
        self, candidate: Candidate, leaving_out: Sequence[FiledCase] = ()
    ) -> Verdict | None:
        """The gate, without the examples that the search has compared the two prompts on."""
        job, scorer = self._job, self._scorer
        edit = Edit(path=job.po.path, old=job.po.source, new=job.object_with(candidate).source)
        scorer.step("Running its cases")
        left_out = {row.version for row in (*job.rows.covered, *leaving_out)}
        verdict = await scorer.check(candidate, left_out)
        self._keep(edit=edit, diff=diff_of([edit]), verdict=verdict)
        return verdict if verdict and verdict.blocking else None

    def _breaks_cases(self, verdict: Verdict) -> tuple[Outcome, str]:
        could_not_run = any(each.status == "error" for each in verdict.blocking)
        if could_not_run and (spent := self._scorer.overrun):
            raise spent
        return "breaks_cases", refusal_in_words(verdict)

    def _too_few(self, cause: str, needed: int) -> tuple[Outcome, str]:
        self._keep(rows_needed=needed)
        has = self._job.distinct_rows
        if needed <= has:
            return "too_few_rows", (
                f"{cause} It would take about {needed:,} rows to tell, and fewer were used. "
                "Raise --max-calls, and it uses more, up to 1,000."
            )
        return "too_few_rows", f"{cause} It would take about {needed:,} rows to tell, not {has:,}."

    async def _compare(self, prompt: str) -> None:
        job, scorer, rows = self._job, self._scorer, self._job.split.held_out
        scorer.step(f"Scoring the held-out rows on {job.plan.teacher}", len(rows))
        try:
            # One row first, as a teacher that fails would fail on each.
            await scorer.results(job.original, rows[:1], job.plan.teacher)
            scorer.step(scorer.progress.step, len(rows))
            strong = await scorer.results(job.original, rows, job.plan.teacher)
        except PromptObjectsError as error:
            scorer.note(f"The two models were not compared. {error}")
        else:
            self._keep(comparison=compare_models(job.plan, strong, self._results, prompt))

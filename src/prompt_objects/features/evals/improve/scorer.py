"""Running candidates on rows for one search: cached, counted against its budget, and shown."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.text import digest
from prompt_objects.core.verdicts import CaseResult, Verdict
from prompt_objects.core.views import Usage
from prompt_objects.environment.formats.case_file import Case
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.budget import BudgetSpent, CaseBudget
from prompt_objects.features.evals.cache import ResultCache
from prompt_objects.features.evals.gate import check_change
from prompt_objects.features.evals.improve.candidates import Candidate
from prompt_objects.features.evals.improve.job import Job, model_for_cases
from prompt_objects.features.evals.improve.views import SearchProgress
from prompt_objects.features.evals.runner import CaseRunner
from prompt_objects.features.evals.scratch import TEACHER
from prompt_objects.journal.ledger import Spend
from prompt_objects.runtime.host import Host

# A provider that is down is found out after this many rows.
_BATCH = 32


class Scorer:
    """A result from the cache counts as spent too. So a search that is started again makes the
    same choices as before, comes to where it stopped at no cost, and keeps to one budget in all.
    """

    def __init__(
        self,
        host: Host,
        job: Job,
        runner: CaseRunner,
        budget: CaseBudget,
        show: Callable[[SearchProgress], None],
    ) -> None:
        self._job, self._runner, self._show = job, runner, show
        self._cache = ResultCache(host)
        self._counted: dict[object, Spend] = {}
        self._budget, self._host = budget, host
        self.progress = SearchProgress(plan=job.plan, step="Starting")

    @property
    def spent(self) -> Spend:
        counted, paid = self._counted.values(), self._runner.spend
        # Only what was paid includes the price of judges, and attempts that failed.
        return Spend(
            max(sum(each.model_calls for each in counted), paid.model_calls),
            max(sum(each.cost_usd for each in counted), paid.cost_usd),
        )

    @property
    def usage(self) -> Usage:
        return self._runner.usage

    @property
    def overrun(self) -> BudgetSpent | None:
        return self._budget.overrun(self._runner.spend)

    def tell(self, **changes: Any) -> None:
        self.progress = self.progress.model_copy(update=changes | {"usage": self._runner.usage})
        self._show(self.progress)

    def note(self, text: str) -> None:
        if text not in self.progress.notes:
            self.tell(notes=(*self.progress.notes, text))

    def step(self, step: str, rows: int = 0) -> None:
        self.tell(step=step, done=0, total=rows)

    def registry_with(self, candidate: Candidate) -> Registry:
        definitions, po = self._job.registry.definitions, self._job.object_with(candidate)
        return Registry(replace(definitions, objects={**definitions.objects, po.name: po}))

    async def results(
        self, candidate: Candidate, rows: Sequence[FiledCase], model: str | None = None
    ) -> list[CaseResult]:
        """Raises if a row cannot be run, as a gap in a score could pass for a gain."""
        registry, model, results = self.registry_with(candidate), model or self._job.model, []

        async def count(result: CaseResult) -> None:
            self.tell(done=self.progress.done + (result.status != "error"))

        for start in range(0, len(rows), _BATCH):
            batch = rows[start : start + _BATCH]
            tried = await self._cache.try_all(self._runner, registry, batch, model, count)
            if 0 < len(errors := _errors(tried)) < len(batch):
                tried = await self._cache.try_all(self._runner, registry, batch, model)
                errors = _errors(tried)
            if errors:
                raise self.overrun or PromptObjectsError(
                    f"{errors[0].reasons[0]} What has been scored is kept for the next try."
                )
            for row, result in zip(batch, tried, strict=True):
                self._counted[candidate, model, row] = spend_on(row, result)
            results += tried
        return results

    async def check(self, candidate: Candidate, leave_out: Collection[str]) -> Verdict | None:
        host, job, after = self._host, self._job, self.registry_with(candidate)
        model = model_for_cases(host, job.po, job.plan.model)
        return await check_change(
            host,
            job.registry,
            after,
            self._budget,
            job.workdir,
            model,
            leave_out=leave_out,
            runner=self._runner,
        )

    async def ask_teacher(self, question: str) -> str:
        teacher = self._job.plan.teacher
        asked = FiledCase("object", TEACHER, "", None, Case.model_validate({"message": question}))
        version = digest(f"{TEACHER} {teacher} {question}")[:24]
        if not (result := self._cache.read(version).get(asked.version)):
            [result] = await self._runner.try_all(self._job.registry, [(asked, teacher)])
            if result.status != "passed":
                raise PromptObjectsError(result.reasons[0].removeprefix("It failed: "))
            result = result.model_copy(update={"message": ""})
            result = await self._cache.add(version, asked.version, result, whole=True)
        self._counted[version] = spend_on(asked, result)
        return result.response or ""


def spend_on(row: FiledCase, result: CaseResult) -> Spend:
    return Spend(result.usage.calls + len(row.case.expect.judge), result.usage.cost_usd or 0)


def passes(results: Sequence[CaseResult]) -> list[bool]:
    return [each.status == "passed" for each in results]


def _errors(results: Sequence[CaseResult]) -> list[CaseResult]:
    return [each for each in results if each.status == "error"]

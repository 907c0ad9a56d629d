"""One `test`: trying its cases afresh, keeping what comes of them, and scoring each object."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Problem
from prompt_objects.core.verdicts import CaseResult
from prompt_objects.environment.loading.cases import FiledCase, Suite
from prompt_objects.features.evals.cache import ResultCache
from prompt_objects.features.evals.report import CaseReport
from prompt_objects.features.evals.results import ResultLog
from prompt_objects.features.evals.runner import CaseRunner
from prompt_objects.features.evals.score_log import ScoreLog, change_since, rows_version
from prompt_objects.features.evals.scoring import ScoreReport, Tries, outcomes_of, score_report
from prompt_objects.runtime.host import Host

# With a wrong key or a provider that is down, the other thousands of rows would fail alike.
_ERRORS_IN_A_ROW = 20

_Try = tuple[FiledCase, str | None]


@dataclass
class TestProgress:
    """It counts tries. `by_path` has those that are done, for each file or table."""

    total: int
    problems: Sequence[Problem]
    done: int = 0
    passed: int = 0
    by_path: Counter[str] = field(default_factory=Counter)


class _GivenUp(Exception):
    """Too many rows in a row could not be run."""


class SuiteRun:
    def __init__(self, host: Host, registry: Registry, tries: Sequence[_Try], repeat: int) -> None:
        self._host, self._registry, self._repeat = host, registry, repeat
        self._objects = registry.definitions.objects
        self._ended: dict[_Try, list[CaseResult]] = {each: [] for each in tries}
        self._cache, self._versions = ResultCache(host), dict[tuple[str, str | None], str]()

    def calls_for_examples(self) -> int:
        """Each may use what one run of its object may, so that no table is too long."""
        limits = self._host.manifest.limits
        objects = (self._objects.get(each.subject) for each, _ in self._ended if each.case.example)
        most = {
            po.name: limits.overridden_by(po.limits).model_calls for po in self._objects.values()
        }
        return self._repeat * sum(most[po.name] for po in objects if po)

    async def run(
        self,
        runner: CaseRunner,
        problems: Sequence[Problem],
        on_progress: Callable[[TestProgress], None],
    ) -> list[CaseReport]:
        await self._cache.prune()
        for name, model in {(each.subject, model) for each, model in self._ended}:
            if name in self._objects:
                version = await self._cache.version(self._registry, name, model, runner.workdir)
                self._versions[name, model] = version
        on_progress(progress := TestProgress(len(self._ended) * self._repeat, problems))

        def count(result: CaseResult) -> None:
            progress.done += 1
            progress.passed += result.status == "passed"
            progress.by_path[result.path] += 1
            on_progress(progress)

        batches = defaultdict[object, list[_Try]](list)
        for filed, model in self._ended:
            batches[(filed.subject, model) if filed.is_row else None].append((filed, model))
        for key in sorted(batches, key=bool):
            await self._run_batch(runner, batches[key] * self._repeat, count)
        return [CaseReport.of(each, filed) for (filed, _), each in self._ended.items()]

    async def _run_batch(
        self, runner: CaseRunner, tries: list[_Try], count: Callable[[CaseResult], None]
    ) -> None:
        errors: list[CaseResult] = []

        async def keep(index: int, result: CaseResult) -> None:
            errors[:] = [*errors, result] if result.status == "error" else []
            await self._keep(*tries[index], result, runner.judge)
            count(result)
            if tries[index][0].is_row and len(errors) == _ERRORS_IN_A_ROW:
                raise _GivenUp(result)

        try:
            await runner.try_all(self._registry, tries, keep)
        except* _GivenUp as group:
            [last] = group.exceptions[0].args
            cause = f"Not run, after {_ERRORS_IN_A_ROW} errors in a row. {last.reasons[0]}"
            for filed, model in tries:
                if len(ended := self._ended[filed, model]) < self._repeat:
                    known = last.model_dump(include={"subject", "model", "status"})
                    named = {"name": filed.case.title, "path": filed.path}
                    ended.append(CaseResult(**known, **named, reasons=(cause,)))

    async def _keep(
        self, filed: FiledCase, model: str | None, result: CaseResult, judge: str | None
    ) -> None:
        """Case by case, so that a test that is stopped keeps what it has learned."""
        (ended := self._ended[filed, model]).append(result)
        is_first, is_last = len(ended) == 1, len(ended) == self._repeat
        if not (po := self._objects.get(filed.subject)):
            return
        if is_last and not filed.is_row:
            await ResultLog(self._host).add(po, filed, CaseReport.of(ended, filed))
        if is_first:
            key = await self._cache.key(filed, judge or model)
            await self._cache.add(self._versions[po.name, model], key, result)

    async def scores(self, suite: Suite) -> list[ScoreReport]:
        """Only a test of all that the suite has for an object is logged."""
        groups = defaultdict[tuple[str, str], dict[FiledCase, list[CaseResult]]](dict)
        for (filed, _), ended in self._ended.items():
            if filed.subject in self._objects and (model := ended[0].model):
                groups[filed.subject, model][filed] = ended
        log, reports = ScoreLog(self._host), []
        # Before any is added, so that of two models neither is the other's last test.
        earlier = {name: log.outcomes(name) for name, _ in groups}

        def scored(name: str, model: str, tries: Tries) -> ScoreReport:
            change = change_since(earlier[name], model, outcomes_of(tries))
            return score_report(name, model, tries, change, self._host.scrub)

        for (name, model), tries in groups.items():
            po, outcomes = self._objects[name], outcomes_of(tries)
            reports.append(report := scored(name, model, tries))
            for file, table in suite.tables.items():
                if file and table.cases[0] in tries:
                    rows = {each: tries[each] for each in table.cases}
                    await log.add_table(po, file, rows, scored(name, model, rows))
            is_whole = len(tries) == len(suite.about(name).cases)
            if outcomes and (is_whole or any(each.is_row for each in tries)):
                await log.add_outcomes(name, model, outcomes)
            if is_whole and not report.errors:
                label, score = report.label, report.score
                await log.add(po, model=model, rows=rows_version(tries), label=label, score=score)
        return reports

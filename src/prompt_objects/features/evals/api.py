"""`Environment.cases`: what a person does with cases."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Unpack

from pydantic import BaseModel

from prompt_objects.core.capability import Edit, NewCases
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound
from prompt_objects.core.text import as_items
from prompt_objects.core.verdicts import Verdict
from prompt_objects.environment.loading.cases import Suite, edit_adding, load_cases
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.evals.budget import CaseBudget, budget_for_person
from prompt_objects.features.evals.feedback.files import Feedback, FeedbackFiles
from prompt_objects.features.evals.feedback.marking import mark, unmark
from prompt_objects.features.evals.gate import check_change
from prompt_objects.features.evals.improve.api import apply_improvement, improve
from prompt_objects.features.evals.improve.job import SearchOptions, prepare
from prompt_objects.features.evals.improve.searches import Searches
from prompt_objects.features.evals.improve.views import Improvement, SearchPlan, SearchProgress
from prompt_objects.features.evals.object_cases import ObjectCases
from prompt_objects.features.evals.pinning import case_from
from prompt_objects.features.evals.refusals import Refusal, RefusalLog
from prompt_objects.features.evals.report import Report
from prompt_objects.features.evals.results import ResultLog
from prompt_objects.features.evals.runner import open_runner
from prompt_objects.features.evals.suite import (
    case_problems,
    select_cases,
    table_suite,
    table_within,
)
from prompt_objects.features.evals.suite_run import SuiteRun, TestProgress
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import check_label, check_type, checked_text
from prompt_objects.runtime.process.blocking import in_own_thread

MAX_REPEAT = 100


class Pinned(BaseModel, frozen=True):
    po_name: str
    name: str
    path: str
    commit: str
    expect: dict[str, object]
    case_id: str


class Cases:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.of_objects = ObjectCases(host, self.test)
        self.searches = Searches(host)

    async def test(
        self,
        subject: str | None = None,
        *,
        models: Sequence[str] = (),
        judge_model: str | None = None,
        repeat: int = 1,
        max_calls: int | None = None,
        max_cost: float | None = None,
        workdir: str | Path | None = None,
        only: str | None = None,
        examples: str | Path | None = None,
        input: str | None = None,
        expect: Sequence[str] = (),
        min_score: float | None = None,
        on_progress: Callable[[TestProgress], None] | None = None,
    ) -> Report:
        """Run the cases of one object or primitive, or all, or `only` the one with this id.

        With `examples`, the rows of that table are run in their place.
        """
        host = self._host
        folder, models = host.workdir(workdir), as_items(models)
        if not 1 <= repeat <= MAX_REPEAT:
            raise InvalidInput(f"Repeat the cases from 1 to {MAX_REPEAT} times.")
        if min_score is not None and not 0 <= min_score <= 1:
            raise InvalidInput("The least score is from 0 to 1, such as 0.8 for 80%.")
        registry = host.registry(max_age=0)

        def load() -> Suite:
            if examples or input or expect:
                return table_suite(registry, subject, examples, input, expect)
            return select_cases(load_cases(host.location), subject, registry)

        suite = await in_own_thread(load)
        cases = suite.cases if only is None else suite.chosen(only)
        if only is not None and not cases:
            raise NotFound("That case is gone, or has another name now. Choose it again.")
        problems = [*case_problems(suite, registry)]
        chosen: list[str | None] = [*dict.fromkeys(map(host.models.pool.id_of, models))] or [None]
        tries = [
            (each, model)
            for each in cases
            if registry.kind(each.subject)
            for model in (chosen if each.kind == "object" else chosen[:1])
        ]
        # A missing key is one error, and not one for each case.
        for name, model in {(each.subject, model) for each, model in tries}:
            if po := registry.definitions.objects.get(name):
                await host.models.get(po, model)
        # Models are compared fairly only under one judge.
        judge = host.models.pool.id_of(judge_model) if judge_model else chosen[0]
        run = SuiteRun(host, registry, tries, repeat)
        limits = host.manifest.limits
        enough = limits.model_calls * repeat * len(chosen) + run.calls_for_examples()
        budget = CaseBudget(
            enough if max_calls is None else max_calls,
            limits.cost_usd if max_cost is None else max_cost,
            has_flags=True,
        )
        if not examples:
            await ResultLog(host).prune(suite)
        async with open_runner(host, budget, folder, judge) as runner:
            reports = await run.run(runner, problems, on_progress or (lambda _: None))
            spend = vars(runner.spend)
        scores = await run.scores(suite)
        return Report(cases=reports, problems=problems, scores=scores, min_score=min_score, **spend)

    def table_within(self, written: str) -> Path:
        """The table at a path that a request over HTTP gives."""
        return table_within(self._host, written)

    async def improve(
        self,
        po_name: str,
        *,
        dry_run: bool = False,
        on_progress: Callable[[SearchProgress], None] | None = None,
        **options: Unpack[SearchOptions],
    ) -> Improvement:
        """Search for a better prompt, and unless `dry_run`, commit it if its gain is proved."""
        return await improve(self._host, po_name, options, dry_run, on_progress or (lambda _: None))

    async def plan_improvement(self, po_name: str, **options: Unpack[SearchOptions]) -> SearchPlan:
        """The rows and the cost of the same `improve`. It calls no model."""
        return (await prepare(self._host, po_name, options)).plan

    async def apply_improvement(self, improvement: Improvement) -> Improvement:
        """Commit what a dry run found, if its file is unchanged and the cases still pass."""
        return await apply_improvement(self._host, improvement)

    async def pin(
        self,
        run_id: str,
        *,
        name: str | None = None,
        contains: Sequence[str] = (),
        judge: str | None = None,
    ) -> Pinned:
        """Keep a completed run as a case of its object, and commit it."""
        check_type("`run_id`", run_id, str)
        host, run = self._host, self._host.journal.read.run(run_id)
        host.registry(max_age=0).object(run.po_name)
        expect = {
            key: [checked_text(host, text, f"text for `{key}`") for text in texts]
            for key, texts in (
                ("contains", as_items(contains)),
                ("judge", [judge] if judge else []),
            )
            if texts
        }
        check_label("name", name or None)

        def write() -> Pinned:
            case = case_from(host.journal.log, run, name, expect)
            history = GitHistory(host.location)
            with history.lock():
                new = NewCases(kind="object", subject=run.po_name, cases=(case,))
                if not (edit := edit_adding(host.location, new)):
                    raise Conflict(f"Run {run.run_id[:8]} is pinned already. `test` runs its case.")
                commit = history.save(edit.path, edit.new, f"Pin a case for {run.po_name}")
                filed = load_cases(host.location).by_id()
            return Pinned(
                po_name=run.po_name,
                name=case["name"],
                path=edit.path,
                commit=commit,
                expect=case.get("expect", {}),
                case_id=[id for id, each in filed.items() if each.path == edit.path][-1],
            )

        return await in_own_thread(write)

    async def feedback(
        self, run_id: str, *, right: bool | None = None, answer: str | None = None
    ) -> Feedback:
        """Keep a run as an example: its answer was `right`, or should have been `answer`."""
        return await in_own_thread(lambda: mark(self._host, run_id, right, answer))

    async def remove_feedback(self, run_id: str) -> Feedback:
        """Take it back, and delete its case."""
        return await in_own_thread(lambda: unmark(self._host, run_id))

    async def feedback_in(self, thread_id: str) -> list[Feedback]:
        """That of a thread's runs, newest run first."""
        check_type("`thread_id`", thread_id, str)
        read = self._host.journal.read
        thread = read.thread(thread_id)
        files = FeedbackFiles(self._host.location, thread.po_name)
        return await in_own_thread(lambda: files.of(read.run_ids(thread.id)))

    async def check(self, path: str, text: str) -> Verdict | None:
        """Run the cases on a file's new text, without saving it. None if it has no cases."""
        host = self._host
        after = host.definitions.registry_of(
            host.definitions.loader.preview([Edit(path=path, old=None, new=text)])
        )
        budget = budget_for_person(host)
        return await check_change(host, host.registry(), after, budget, host.workdir(), None)

    async def refusals(self, count: int = 50, po_name: str | None = None) -> list[Refusal]:
        """The changes that a check refused, newest first."""
        refused = RefusalLog(self._host.location, self._host.journal.log)
        return await in_own_thread(lambda: refused.latest(count, po_name))

    async def overrule(self, refusal_id: str) -> str:
        """Apply a refused change after all. Returns the commit's hash."""
        refused = RefusalLog(self._host.location, self._host.journal.log)
        return await in_own_thread(lambda: refused.overrule(refusal_id))

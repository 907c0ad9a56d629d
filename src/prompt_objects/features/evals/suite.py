"""`test`: running an environment's cases, on one model or several."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Problem
from prompt_objects.core.errors import InvalidInput, NotFound, suggest
from prompt_objects.environment.loading.cases import Suite, load_cases
from prompt_objects.features.evals.budget import CaseBudget
from prompt_objects.features.evals.report import CaseReport, Report
from prompt_objects.features.evals.runner import open_runner
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.process.blocking import in_own_thread

MAX_REPEAT = 100


async def run_cases(
    host: Host,
    subject: str | None,
    models: Sequence[str],
    judge_model: str | None,
    repeat: int,
    max_calls: int | None,
    max_cost: float | None,
    workdir: Path,
) -> Report:
    if not 1 <= repeat <= MAX_REPEAT:
        raise InvalidInput(f"Repeat the cases from 1 to {MAX_REPEAT} times.")
    registry = host.registry(max_age=0)
    suite = _chosen(await in_own_thread(lambda: load_cases(host.location)), subject, registry)
    problems = [*case_problems(suite, registry)]
    chosen: list[str | None] = [*dict.fromkeys(map(host.models.pool.id_of, models))] or [None]
    tries = [
        (each, model)
        for each in suite.cases
        if registry.kind(each.subject)
        for model in (chosen if each.kind == "object" else chosen[:1])
    ]
    # A missing key is one error, and not one for each case.
    for name, model in {(each.subject, model) for each, model in tries}:
        if po := registry.definitions.objects.get(name):
            await host.models.get(po, model)
    # Models are compared fairly only under one judge.
    judge = host.models.pool.id_of(judge_model) if judge_model else chosen[0]
    limits = host.manifest.limits
    budget = CaseBudget(
        limits.model_calls * repeat * len(chosen) if max_calls is None else max_calls,
        limits.cost_usd if max_cost is None else max_cost,
        has_flags=True,
    )
    async with open_runner(host, budget, workdir, judge) as runner:
        results = await runner.try_all(registry, tries * repeat)
        cases = [CaseReport.of(results[index :: len(tries)]) for index in range(len(tries))]
        return Report(cases=cases, problems=problems, **vars(runner.spend))


def _chosen(suite: Suite, subject: str | None, registry: Registry) -> Suite:
    if subject is not None:
        if not registry.kind(subject):
            registry.object(subject)
        suite = Suite(
            [each for each in suite.cases if each.subject == subject],
            {
                problem: text
                for problem, text in suite.broken.items()
                if subject in PurePosixPath(problem.path).stem + text
            },
        )
    if not suite.cases and not suite.broken:
        raise NotFound(
            f"There are no cases{f' for {subject}' if subject else ''}. Make one from a run with "
            f"`prompt_objects pin ENV RUN`, or write tests/{subject or 'NAME'}.yml."
        )
    return suite


def case_problems(suite: Suite, registry: Registry) -> Iterator[Problem]:
    """Files that do not load, and names that lead nowhere."""
    yield from suite.broken
    lost = set()
    for each in suite.cases:
        expect = each.case.expect
        names = [*each.case.stubs, *(call.name for call in (*expect.calls, *expect.never_calls))]
        if not registry.kind(each.subject):
            if each.path not in lost:
                lost.add(each.path)
                hint = suggest(each.subject, registry.names())
                yield Problem(
                    path=each.path,
                    line=None,
                    # An object may delete a primitive, and may not delete its cases.
                    severity="error" if each.kind == "object" else "warning",
                    message=f"There is no {each.kind} {each.subject!r} to run this on. {hint}",
                )
            continue
        for name in (name for name in dict.fromkeys(names) if not registry.kind(name)):
            message = f"There is no capability {name!r}. {suggest(name, registry.names())}"
            yield Problem(path=each.path, line=each.line, severity="warning", message=message)

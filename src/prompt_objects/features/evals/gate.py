"""Whether a change breaks a case that passes today."""

import re
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from prompt_objects.capabilities.authority import touched
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.verdicts import CaseResult, Verdict
from prompt_objects.environment.loading.cases import FiledCase, load_cases
from prompt_objects.features.evals.budget import CaseBudget, budget_for_check
from prompt_objects.features.evals.runner import CaseRunner, open_runner
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.loop.hooks import ProposedChange
from prompt_objects.runtime.process.blocking import in_own_thread


async def check_proposed(host: Host, proposed: ProposedChange) -> Verdict | None:
    """The hook for a change by an object, whose own tree pays for the cases."""
    budget, tree = budget_for_check(host, proposed), proposed.settings
    before, after = proposed.before, proposed.after
    return await check_change(host, before, after, budget, Path(tree.workdir), tree.model)


async def check_change(
    host: Host,
    before: Registry,
    after: Registry,
    budget: CaseBudget,
    workdir: Path,
    model: str | None,
) -> Verdict | None:
    """Compare the cases before and after a change. Returns None if it affects no case."""
    if not (subjects := _concerned(before, after)):
        return None
    suite = await in_own_thread(lambda: load_cases(host.location))
    # A typo in a file must not turn its cases off.
    unread = tuple(
        CaseResult(
            subject=name,
            name=problem.path,
            path=problem.path,
            status="error",
            reasons=(str(problem),),
        )
        for problem, text in suite.broken.items()
        for name in _named_in(f"{PurePosixPath(problem.path).stem} {text}", subjects)[:1]
    )
    if unread:
        return Verdict(blocking=unread)
    if not (cases := [each for each in suite.cases if each.subject in subjects]):
        return None
    async with open_runner(host, budget, workdir, judge=None) as runner:
        failing = await _failing(runner, after, await _failing(runner, after, cases, model), model)
        # A new subject gets no excuses, or deleting and recreating one would evade its cases.
        compared = [
            case
            for case, result in failing.items()
            if result.status == "failed" and before.kind(case.subject)
        ]
        today = await _failing(runner, before, compared, model)
        excused = {case for case, result in today.items() if result.status == "failed"}
        return Verdict(
            passed=len(cases) - len(failing),
            failed_before=len(excused),
            blocking=tuple(
                today.get(case, result) for case, result in failing.items() if case not in excused
            ),
            usage=runner.usage,
            by_model=runner.by_model,
            **vars(runner.spend),
        )


async def _failing(
    runner: CaseRunner, registry: Registry, cases: Collection[FiledCase], model: str | None
) -> dict[FiledCase, CaseResult]:
    results = await runner.try_all(registry, [(case, model) for case in cases])
    return {c: r for c, r in zip(cases, results, strict=True) if r.status != "passed"}


def _concerned(before: Registry, after: Registry) -> set[str]:
    """The edited definitions, the primitives that call them, and the objects that hold those."""
    old, new = before.definitions.learned, after.definitions.learned
    changed = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    users = {name for name, each in new.items() if _named_in(each.source, changed)}
    return {po.name for po in touched(before, after)} | (changed & {*new}) | users


def _named_in(text: str, names: Collection[str]) -> list[str]:
    return [name for name in sorted(names) if re.search(rf"\b{re.escape(name)}\b", text)]

"""Whether a change makes things worse: it may break no case, and no more examples than it mends."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path, PurePosixPath

from prompt_objects.capabilities.authority import touched
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.scores import Difference, Score
from prompt_objects.core.text import counted
from prompt_objects.core.verdicts import CaseResult, Verdict
from prompt_objects.environment.loading.cases import FiledCase, load_cases
from prompt_objects.features.evals.budget import CaseBudget, budget_for_tree
from prompt_objects.features.evals.cache import ResultCache
from prompt_objects.features.evals.runner import CaseRunner, open_runner
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.loop.hooks import PayingTree, ProposedChange
from prompt_objects.runtime.process.blocking import in_own_thread

# A verdict is stored, so of a long table it keeps only some.
_MOST_LISTED = 10

_Results = Mapping[FiledCase, CaseResult]


async def check_proposed(host: Host, proposed: ProposedChange) -> Verdict | None:
    """The hook for a change by an object, whose own tree pays for the cases."""
    budget, tree = budget_for_tree(host, proposed.payer), proposed.payer.settings
    before, after = proposed.before, proposed.after
    return await check_change(host, before, after, budget, Path(tree.workdir), tree.model)


async def run_cases(host: Host, payer: PayingTree, po_name: str) -> Verdict:
    """The hook for `run_cases`. It tries the cases as a check does, and shares its results."""
    cases, unread = await _cases_of(host, {po_name})
    if unread or not cases:
        return Verdict(blocking=unread)
    budget, tree = budget_for_tree(host, payer), payer.settings
    async with open_runner(host, budget, Path(tree.workdir), None) as runner:
        cache = await _pruned_cache(host)
        results = (await _tried(cache, runner, payer.registry, cases, tree.model)).values()
        score = Score.of(each.status == "passed" for each in results)
        verdict = Verdict(
            passed=score.passed,
            after=score,
            failing=tuple(each for each in results if each.status == "failed"),
            blocking=tuple(each for each in results if each.status == "error"),
        )
        return _with_usage(verdict, runner)


async def check_change(
    host: Host,
    before: Registry,
    after: Registry,
    budget: CaseBudget,
    workdir: Path,
    model: str | None,
    *,
    leave_out: Collection[str] = (),
    runner: CaseRunner | None = None,
) -> Verdict | None:
    """Compare the cases before and after a change. Returns None if it affects no case.

    `leave_out` has the versions of cases that are not to be run. A `runner` that is given has
    its own budget and working directory, and the verdict has all its usage.
    """
    if not (subjects := _concerned(before, after)):
        return None
    cases, unread = await _cases_of(host, subjects)
    if unread:
        return Verdict(blocking=unread)
    skipped = set(leave_out)
    if not (cases := [each for each in cases if each.version not in skipped]):
        return None
    opened = nullcontext(runner) if runner else open_runner(host, budget, workdir, None)
    async with opened as runner:
        cache = await _pruned_cache(host)
        if budget.is_for_checks and (
            too_many := await _beyond_budget(cache, runner, after, cases, model)
        ):
            return Verdict(blocking=(too_many,), after=Score(total=len(cases)))
        new = await _tried(cache, runner, after, cases, model)
        old: dict[FiledCase, CaseResult] = {}
        if all(each.status != "error" for each in new.values()):
            # Those that fail come first. The others are run mainly for the score.
            for status in ("failed", "passed"):
                some = [c for c in cases if new[c].status == status and before.kind(c.subject)]
                old |= await _tried(cache, runner, before, some, model)
        return _with_usage(_compared(old, new), runner)


async def _cases_of(
    host: Host, subjects: Collection[str]
) -> tuple[list[FiledCase], tuple[CaseResult, ...]]:
    """With an error for each file that does not load: a typo must not turn its cases off."""
    suite = await in_own_thread(lambda: load_cases(host.location))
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
    return [each for each in suite.cases if each.subject in subjects], unread


async def _pruned_cache(host: Host) -> ResultCache:
    cache = ResultCache(host, reuses_live=False)
    await cache.prune()
    return cache


async def _beyond_budget(
    cache: ResultCache,
    runner: CaseRunner,
    registry: Registry,
    cases: Sequence[FiledCase],
    model: str | None,
) -> CaseResult | None:
    """A check that cannot end is not begun. Each case of an object takes a model call at least."""
    of_objects = [each for each in cases if each.kind == "object"]
    _, missing = await cache.look_up(runner, registry, of_objects, model)
    if not (missing and (spent := runner.budget.overrun(runner.spend, len(missing) - 1))):
        return None
    [first, *_], *_ = missing.values()
    return CaseResult(
        subject=first.subject,
        name=counted(len(missing), "case"),
        path=first.path,
        status="error",
        reasons=(str(spent),),
    )


async def _tried(
    cache: ResultCache,
    runner: CaseRunner,
    registry: Registry,
    cases: Sequence[FiledCase],
    model: str | None,
) -> dict[FiledCase, CaseResult]:
    """An example gets one try and any other case two, on whichever version. An error gets another.

    The second try is kept apart from the first, so one unlucky result never stands for both.
    """
    found = dict(zip(cases, await cache.try_all(runner, registry, cases, model), strict=True))
    errors = [each for each in cases if found[each].status == "error"]
    failures = [each for each in cases if found[each].status == "failed" and not each.case.example]
    for attempt, again in ((1, errors), (2, failures)):
        results = await cache.try_all(runner, registry, again, model, attempt=attempt)
        found |= zip(again, results, strict=True)
    return found


def _compared(old: _Results, new: _Results) -> Verdict:
    """`old` lacks the cases of a new subject, and all of them if some could not run in `new`."""
    failing = [case for case, result in new.items() if result.status == "failed"]
    was = {case: result.status for case, result in old.items()}
    errors = [result for result in new.values() if result.status == "error"]
    broken = [case for case in failing if was.get(case) == "passed"]
    if not errors:
        errors = [old[case] for case in failing if was.get(case) == "error"]
        # A model can delete a primitive and make it anew, so a new subject gets no excuses.
        broken += [
            c for c in failing if c not in old and (c.kind != "object" or not c.case.example)
        ]
    gains = Counter(
        case.subject
        for case, status in was.items()
        if case.case.example and (status, new[case].status) == ("failed", "passed")
    )
    gains.subtract(case.subject for case in broken if case.case.example)
    losses = [case for case in broken if case.case.example and gains[case.subject] < 0]
    # Examples that could not run on the old version might have made up for the losses.
    errors += [old[c] for c in old if c.case.example and was[c] == "error" and gains[c.subject] < 0]
    refusing = [case for case in broken if not case.case.example]
    # What the change has broken says more about it than what failed anyway.
    blocked = {*refusing, *losses}
    tolerated = [case for case in dict.fromkeys([*broken, *failing]) if case not in blocked]
    outcomes = [new[case].status == "passed" for case in new]
    earlier = [was[case] == "passed" for case in new if was.get(case, "error") != "error"]
    is_known = len(earlier) == len(new)
    return Verdict(
        passed=sum(outcomes),
        failed_before=sum(was.get(case) == "failed" for case in failing),
        blocking=(
            *(new[case] for case in (*refusing, *losses[:_MOST_LISTED])),
            *list(dict.fromkeys(errors))[:_MOST_LISTED],
        ),
        failing=tuple(new[case] for case in tolerated[:_MOST_LISTED]),
        before=Score.of(earlier) if is_known else None,
        after=Score.of(outcomes),
        difference=Difference.of(earlier, outcomes) if is_known else None,
    )


def _with_usage(verdict: Verdict, runner: CaseRunner) -> Verdict:
    used = {"usage": runner.usage, "by_model": runner.by_model, **vars(runner.spend)}
    return verdict.model_copy(update=used)


def _concerned(before: Registry, after: Registry) -> set[str]:
    """The edited definitions, the primitives that call them, and the objects that hold those."""
    old, new = before.definitions.learned, after.definitions.learned
    changed = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    users = {name for name, each in new.items() if _named_in(each.source, changed)}
    return {po.name for po in touched(before, after)} | (changed & {*new}) | users


def _named_in(text: str, names: Collection[str]) -> list[str]:
    return [name for name in sorted(names) if re.search(rf"\b{re.escape(name)}\b", text)]

"""`improve` for `Environment.cases`: planning a search, running it, and committing its result."""

from collections.abc import Callable
from dataclasses import replace

from prompt_objects.core.capability import Edit
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.verdicts import Verdict
from prompt_objects.environment.loading.cases import load_cases
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.evals.budget import CaseBudget, Payer, budget_for_person
from prompt_objects.features.evals.cache import ResultCache
from prompt_objects.features.evals.gate import check_change
from prompt_objects.features.evals.improve.job import SearchOptions, model_for_cases, prepare
from prompt_objects.features.evals.improve.proof import Proof
from prompt_objects.features.evals.improve.scorer import Scorer
from prompt_objects.features.evals.improve.summaries import gain_in_words, refusal_in_words
from prompt_objects.features.evals.improve.views import Improvement, SearchProgress
from prompt_objects.features.evals.runner import open_runner
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.process.blocking import in_own_thread


async def improve(
    host: Host,
    po_name: str,
    options: SearchOptions,
    dry_run: bool,
    on_progress: Callable[[SearchProgress], None],
    payer: Payer | None = None,
) -> Improvement:
    job = await prepare(host, po_name, options)
    if not dry_run:
        await in_own_thread(lambda: _check_editable(host, job.po))
    await ResultCache(host).prune()
    budget = CaseBudget(job.plan.max_calls, job.plan.max_cost, payer, has_flags=True)
    async with open_runner(host, budget, job.workdir, job.judge) as runner:
        scorer = Scorer(host, job, runner, budget, on_progress)
        scorer.tell()
        found = await Proof(host, job, scorer).run()
    if dry_run or found.outcome != "found":
        return found
    return await _commit(host, found, found.verdict)


async def apply_improvement(
    host: Host, found: Improvement, payer: Payer | None = None
) -> Improvement:
    """Time has passed since the search, so the cases run again, but for the examples."""
    if found.outcome not in ("found", "applied") or not (edit := found.edit):
        raise InvalidInput(f"This search proved no gain, so nothing is applied. {found.summary}")
    before = host.registry(max_age=0)
    po, verdict = before.object(found.plan.po_name), found.verdict
    if po.source != edit.new:
        await in_own_thread(lambda: GitHistory(host.location).check([edit]))
        after = host.definitions.registry_of(host.definitions.loader.preview([edit]))
        suite = await in_own_thread(lambda: load_cases(host.location))
        verdict = await check_change(
            host,
            before,
            after,
            replace(budget_for_person(host), payer=payer),
            host.workdir(),
            model_for_cases(host, po, found.plan.model),
            leave_out={each.version for each in suite.cases if each.case.example},
        )
    if verdict and verdict.blocking:
        summary = refusal_in_words(verdict)
        refused = {"outcome": "breaks_cases", "summary": summary, "verdict": verdict}
        return found.model_copy(update=refused)
    return await _commit(host, found, verdict)


def _check_editable(host: Host, po: PromptObject) -> None:
    """Before the search is paid for."""
    try:
        host.definitions.loader.preview([Edit(path=po.path, old=po.source, new=po.source)])
    except InvalidInput as error:
        raise InvalidInput(f"{error} With --dry-run (`dry_run`) you get the diff.") from None


async def _commit(host: Host, found: Improvement, verdict: Verdict | None) -> Improvement:
    history, edit, plan = GitHistory(host.location), found.edit, found.plan
    assert edit
    before, after = found.before, found.after
    summary = (
        f"Improve {plan.po_name} from {before.passed}/{before.total} "
        f"to {after.passed}/{after.total} held-out rows"
    )
    gain = gain_in_words(before, after, found.difference)

    def commit() -> str:
        with history.lock():
            if host.registry(max_age=0).object(plan.po_name).source == edit.new:
                made = (each.hash for each in history.log() if each.summary == summary)
                if earlier := next(made, None):
                    return earlier
            host.definitions.loader.preview([edit])  # It must load beside the other files.
            return history.apply(
                [edit],
                summary=summary,
                reason=f"{gain}, on {plan.model} with seed {plan.seed}.",
                check=verdict.scores if verdict else "",
            )

    made = {"outcome": "applied", "applied": True, "commit": await in_own_thread(commit)}
    host.registry(max_age=0)
    return found.model_copy(update=made | {"verdict": verdict})

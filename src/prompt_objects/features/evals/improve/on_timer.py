"""The job that a timer starts: search, ask an owner, and on a yes, apply.

Each step may be taken again after a crash. The search then goes on from the cache of results.
"""

from contextlib import suppress
from dataclasses import dataclass

from prompt_objects.core import events as ev
from prompt_objects.core.approvals import APPROVE, REFUSE, approves
from prompt_objects.core.capability import Question
from prompt_objects.core.errors import Conflict, LimitReached, PromptObjectsError
from prompt_objects.core.model import Tokens
from prompt_objects.features.evals.budget import BudgetSpent, Payer
from prompt_objects.features.evals.improve.api import apply_improvement, improve
from prompt_objects.features.evals.improve.job import SearchOptions
from prompt_objects.features.evals.improve.views import Improvement
from prompt_objects.journal.ledger import Ledger, Spend
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.limits.object_budget import unattended_overrun
from prompt_objects.runtime.loop.hooks import JobQuestion, JobStep


async def improve_on_timer(host: Host, step: JobStep) -> JobQuestion | str:
    if not host.location.trusted:
        raise Conflict("Timers are off until you run `prompt_objects env trust NAME`.")
    if step.answer is None:
        return await _search(host, step)
    if not approves(step.answer):
        return "The better prompt was refused, so nothing was changed."
    found = Improvement.model_validate(step.memo)
    if _has_changed(host, found):
        return _outdated(found)
    try:
        # An owner has said yes, so the cases are run even if today's budget is spent.
        payer = _JobPayer(host, step.tree, step.place, keeps_to_the_day=False)
        done = await apply_improvement(host, found, payer)
    except PromptObjectsError as error:
        return f"The better prompt was not applied. {error} {_by_hand(found)}"
    if not done.commit:
        return f"The better prompt was not applied. {done.summary}"
    undo = f"To undo it: `prompt_objects revert ENV {done.commit[:8]}`"
    return f"The better prompt is applied. {done.summary} {undo}"


async def _search(host: Host, step: JobStep) -> JobQuestion | str:
    po = host.registry(max_age=0).object(step.place.po_name)
    if not (timer := po.improve):
        return f"{po.path} no longer has `improve`, so nothing was searched."
    options = SearchOptions(
        teacher=timer.teacher,
        max_calls=timer.max_calls,
        max_cost=timer.max_cost,
        workdir=step.tree.settings.workdir,
    )
    payer = _JobPayer(host, step.tree, step.place)
    found = await improve(host, po.name, options, True, lambda _: None, payer)
    with host.journal.ledger() as ledger:
        # Whatever the search made of it, it has to go on when there is budget again.
        if found.outcome != "found" and (spent := payer.daily_limit(ledger)):
            raise spent
    said = " ".join([found.summary, *found.notes])
    said = said.replace("--max-calls", "`improve.max_calls`")
    said = said.replace("--max-cost", "`improve.max_cost`")
    if found.outcome == "over_budget":
        raise BudgetSpent(said)
    if found.outcome != "found":
        return f"No better prompt was proved. {said}"
    if _has_changed(host, found):
        return _outdated(found)
    question = Question(
        kind="confirm_action",
        question=f"A search has found a better prompt for {po.name}. {found.summary} Apply it?",
        options=(APPROVE, REFUSE),
        detail=found.diff,
    )
    return JobQuestion(question, found.model_dump(mode="json"))


def _has_changed(host: Host, found: Improvement) -> bool:
    """It has the new text already if a crash came just after the commit."""
    po = host.registry(max_age=0).definitions.objects.get(found.plan.po_name)
    return not (po and found.edit and po.source in (found.edit.old, found.edit.new))


def _outdated(found: Improvement) -> str:
    return (
        f"The file of {found.plan.po_name} has changed since the search began, so the better "
        f"prompt was not applied. {_by_hand(found)}"
    )


def _by_hand(found: Improvement) -> str:
    return f"To search again now: `prompt_objects improve ENV {found.plan.po_name}`"


@dataclass(frozen=True)
class _JobPayer(Payer):
    """Charges the job's run call by call, so that the day's budgets and spend outlast a crash.

    The search's own limits stand in for those of a run.
    """

    place: ev.Place
    keeps_to_the_day: bool = True

    def daily_limit(self, ledger: Ledger) -> LimitReached | None:
        definitions = self.host.registry().definitions
        return unattended_overrun(ledger, definitions, self.place.po_name, self.host.clock())

    def overrun(self, ledger: Ledger, ahead: int = 0) -> BudgetSpent | None:
        if self.host.location.cluster and ledger.owner(self.tree.tree_id) != self.host.presence.id:
            return BudgetSpent("Another process has taken this search over.")
        spent = self.keeps_to_the_day and self.daily_limit(ledger)
        return BudgetSpent(str(spent)) if spent else None

    def admit(self, tx: Transaction) -> None:
        if spent := self.overrun(tx.ledger):
            raise spent
        tx.ledger.charge(self.tree.tree_id, tx.now, Spend(model_calls=1))

    def settle(self, tx: Transaction, model_id: str, used: Tokens) -> None:
        with suppress(StaleWriter):  # The run has been erased.
            tx.append(self.place, ev.ModelInterrupted(model=model_id, tokens=used))

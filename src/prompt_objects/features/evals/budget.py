"""Who pays for the model calls of cases.

A tree's checks have calls of their own, `check_calls`. Their dollars come out of the tree's
`cost_usd`, so that this stays the most that a message can cost. Daily limits count both.
"""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from sqlalchemy import delete, select

from prompt_objects.core.errors import LimitReached
from prompt_objects.core.model import Model, ModelReply, ModelRequest, Tokens
from prompt_objects.core.providers import provider_of
from prompt_objects.core.text import counted
from prompt_objects.journal.db.schema import background, trees
from prompt_objects.journal.ledger import Ledger, Spend
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.limits.budget import daily_overrun, tree_overrun
from prompt_objects.runtime.limits.object_budget import object_overrun
from prompt_objects.runtime.limits.waiting import in_line
from prompt_objects.runtime.loop.hooks import PayingTree

_CALLS_BY_TREE = "check calls"


class BudgetSpent(LimitReached):
    code = "budget"


@dataclass(frozen=True)
class CaseBudget:
    """For all the cases together, judges included. `payer` is the tree that asked for them."""

    model_calls: int
    cost_usd: float
    payer: "Payer | None" = None
    has_flags: bool = False
    is_for_checks: bool = False

    def overrun(self, spend: Spend, ahead: int = 0) -> BudgetSpent | None:
        """What forbids the next call, or else one of the `ahead` that would follow it."""
        if self.payer:
            with self.payer.host.journal.ledger() as ledger:
                if spent := self.payer.overrun(ledger, ahead):
                    return spent
        if spend.model_calls + ahead >= (calls := self.model_calls):
            if self.is_for_checks:
                return _out_of_calls(calls)
            used, flag = f"used their {counted(calls, 'model call')}", "--max-calls"
        elif spend.cost_usd and spend.cost_usd >= self.cost_usd:
            used, flag = f"spent their ${self.cost_usd:g}", "--max-cost"
        else:
            return None
        advice = f" Raise {flag} (`{flag[2:].replace('-', '_')}`)." if self.has_flags else ""
        advice += " Raise `limits: cost_usd` in manifest.yml." * self.is_for_checks
        return BudgetSpent(f"The cases have {used}.{advice}")


def budget_for_person(host: Host) -> CaseBudget:
    """For a check that no run pays for."""
    limits = host.manifest.limits
    return CaseBudget(limits.check_calls, limits.cost_usd, is_for_checks=True)


def budget_for_tree(host: Host, tree: PayingTree) -> CaseBudget:
    calls = host.manifest.limits.check_calls
    return CaseBudget(calls, tree.settings.cost_usd, Payer(host, tree), is_for_checks=True)


def _out_of_calls(limit: int) -> BudgetSpent:
    return BudgetSpent(
        f"The checks need more than their {counted(limit, 'model call')}. "
        "Raise `limits: check_calls` in manifest.yml, then retry."
    )


@dataclass(frozen=True)
class Payer:
    host: Host
    tree: PayingTree

    def overrun(self, ledger: Ledger, ahead: int = 0) -> BudgetSpent | None:
        host, tree_id, settings = self.host, self.tree.tree_id, self.tree.settings
        limits, now = host.manifest.limits, host.clock()
        if self._calls(ledger) + ahead >= limits.check_calls:
            return _out_of_calls(limits.check_calls)
        spent = tree_overrun(Spend(0, ledger.tree_spend(tree_id).cost_usd), settings)
        # One call of the day is left for the run to read the verdict.
        if not spent and not settings.attended:
            today = ledger.daily_spend(now)
            spent = daily_overrun(Spend(today.model_calls + ahead + 1, today.cost_usd), limits)
        objects = self.tree.registry.definitions.objects
        if not spent and (root := objects.get(ledger.root_object(tree_id))):
            spent = object_overrun(ledger, root, now, ahead + 1)
        return BudgetSpent(str(spent)) if spent else None

    def admit(self, tx: Transaction) -> None:
        """Count a call before it starts, in case the check is interrupted."""
        if spent := self.overrun(tx.ledger):
            raise spent
        if not (calls := self._calls(tx.ledger)):
            live = select(trees.c.id).where(trees.c.live_runs > 0, trees.c.id == background.c.name)
            ended = (background.c.kind == _CALLS_BY_TREE) & ~live.exists()
            tx.connection.execute(delete(background).where(ended))
        tx.ledger.set_background_state(_CALLS_BY_TREE, self.tree.tree_id, str(calls + 1))
        tx.ledger.charge(self.tree.tree_id, tx.now, Spend(model_calls=1))

    def settle(self, tx: Transaction, model_id: str, used: Tokens) -> None:
        """Charge for a call that has ended. The verdict adds its tokens to the run's usage."""
        if used.cost_usd:
            tx.ledger.charge(self.tree.tree_id, tx.now, Spend(0, used.cost_usd))

    def _calls(self, ledger: Ledger) -> int:
        return int(ledger.background_states(_CALLS_BY_TREE).get(self.tree.tree_id, 0))


class PaidModel:
    """Charges each call to the paying tree."""

    def __init__(self, payer: Payer, model: Model) -> None:
        self._payer, self._model = payer, model
        self.id, self.context_window, self.small = model.id, model.context_window, model.small

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        journal, tree = self._payer.host.journal, self._payer.tree
        async with AsyncExitStack() as turn:
            with in_line():
                slot = tree.locks.provider_slot(provider_of(self.id), tree.tree_id)
                await turn.enter_async_context(slot)
            await journal.write(self._payer.admit)
            try:
                return await self._model.complete(request, on_text)
            finally:
                if used := request.meter.tokens:
                    await journal.write(lambda tx: self._payer.settle(tx, self.id, used))

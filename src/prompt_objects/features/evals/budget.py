"""Who pays for the model calls of cases."""

from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from prompt_objects.core.errors import LimitReached
from prompt_objects.core.model import Model, ModelReply, ModelRequest
from prompt_objects.core.providers import provider_of
from prompt_objects.core.text import counted
from prompt_objects.journal.ledger import Spend
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.limits.budget import overrun
from prompt_objects.runtime.limits.object_budget import object_overrun
from prompt_objects.runtime.limits.waiting import in_line
from prompt_objects.runtime.loop.hooks import ProposedChange


@dataclass(frozen=True)
class CaseBudget:
    """For all the cases together, judges included. `payer` is the tree that proposed a change."""

    model_calls: int
    cost_usd: float
    payer: ProposedChange | None = None
    has_flags: bool = False

    def overrun(self, spend: Spend) -> "BudgetSpent | None":
        if spend.model_calls >= (calls := self.model_calls):
            used, flag = f"used their {counted(calls, 'model call')}", "--max-calls"
        elif spend.cost_usd and spend.cost_usd >= self.cost_usd:
            used, flag = f"spent their ${self.cost_usd:g}", "--max-cost"
        else:
            return None
        advice = f" Raise {flag} (`{flag[2:].replace('-', '_')}`)." if self.has_flags else ""
        return BudgetSpent(f"The cases have {used}.{advice}")


class BudgetSpent(LimitReached):
    code = "budget"


def budget_for_check(host: Host, payer: ProposedChange) -> CaseBudget:
    """What the tree has left, less one call for its model to read the verdict."""
    settings, objects = payer.settings, payer.before.definitions.objects
    with host.journal.ledger() as ledger:
        left = [(settings.model_calls, settings.cost_usd, ledger.tree_spend(payer.tree_id))]
        if not settings.attended:
            limits, today = host.manifest.limits, ledger.daily_spend(host.clock())
            left.append((limits.daily_model_calls, limits.daily_cost_usd, today))
        if root := objects.get(ledger.root_object(payer.tree_id)):
            calls, dollars = map(root.limits.stated, ("daily_model_calls", "daily_cost_usd"))
            left.append((calls, dollars, ledger.object_spend(root.name, host.clock())))
    return CaseBudget(
        max(min(most - spend.model_calls for most, _, spend in left if most is not None) - 1, 0),
        min(most - spend.cost_usd for _, most, spend in left if most is not None),
        payer,
    )


class PaidModel:
    """Charges each call to the paying tree before it starts, in case the check is interrupted."""

    def __init__(self, host: Host, payer: ProposedChange, model: Model) -> None:
        self._host, self._payer, self._model = host, payer, model
        self.id, self.context_window, self.small = model.id, model.context_window, model.small

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        host, tree_id, settings = self._host, self._payer.tree_id, self._payer.settings
        limits, objects = host.manifest.limits, self._payer.before.definitions.objects

        def admit(tx: Transaction) -> None:
            spent = overrun(tx, tree_id, settings, limits)
            if not spent and (root := objects.get(tx.ledger.root_object(tree_id))):
                spent = object_overrun(tx.ledger, root, tx.now)
            if spent:
                raise BudgetSpent(str(spent))
            tx.ledger.charge(tree_id, tx.now, Spend(model_calls=1))

        async with AsyncExitStack() as turn:
            with in_line():
                slot = self._payer.locks.provider_slot(provider_of(self.id), tree_id)
                await turn.enter_async_context(slot)
            await host.journal.write(admit)
            try:
                return await self._model.complete(request, on_text)
            finally:
                if (used := request.meter.tokens) and used.cost_usd:
                    spend = Spend(0, used.cost_usd)
                    await host.journal.write(lambda tx: tx.ledger.charge(tree_id, tx.now, spend))

"""What a tree may spend. Calls are counted in the transaction that starts them."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from prompt_objects.core.definitions import Limits
from prompt_objects.core.durations import format_duration
from prompt_objects.core.errors import LimitReached
from prompt_objects.core.events import TreeSettings
from prompt_objects.core.text import counted
from prompt_objects.journal.ledger import Spend
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.limits.waiting import timed_step

DAILY_SPENT = "Timers, services, webhooks and artifacts reached today's limit of"


def _spent(what: str, limit: str, after: str = "then retry") -> LimitReached:
    return LimitReached(f"{what}. Raise `limits: {limit}` in manifest.yml, {after}.")


def _tree_spent(what: str, limit: str) -> LimitReached:
    return _spent(
        f"This message and its delegations reached the limit of {what}",
        limit,
        "or in the frontmatter of the object that it went to, then retry",
    )


def tree_overrun(spend: Spend, settings: TreeSettings) -> LimitReached | None:
    if spend.model_calls >= settings.model_calls:
        return _tree_spent(counted(settings.model_calls, "model call"), "model_calls")
    if spend.cost_usd and spend.cost_usd >= settings.cost_usd:
        return _tree_spent(f"${settings.cost_usd:g} (spent: ${spend.cost_usd:.4f})", "cost_usd")
    return None


def daily_overrun(spend: Spend, limits: Limits) -> LimitReached | None:
    today, reset = DAILY_SPENT, "or wait until 00:00 UTC"
    if spend.model_calls >= limits.daily_model_calls:
        calls = counted(limits.daily_model_calls, "model call")
        return _spent(f"{today} {calls}", "daily_model_calls", reset)
    if spend.cost_usd and spend.cost_usd >= limits.daily_cost_usd:
        return _spent(f"{today} ${limits.daily_cost_usd:g}", "daily_cost_usd", reset)
    return None


def overrun(
    tx: Transaction, tree_id: str, tree: TreeSettings, limits: Limits
) -> LimitReached | None:
    """The budget that forbids a tree's next model call. The daily one binds unattended trees."""
    spent = tree_overrun(tx.ledger.tree_spend(tree_id), tree)
    return spent if spent or tree.attended else daily_overrun(tx.ledger.daily_spend(tx.now), limits)


def growth_overrun(
    tx: Transaction, tree_id: str, tree: TreeSettings, calls: int
) -> LimitReached | None:
    """Count a write, with the capability calls that it begins. Gives the limit that it passes."""
    if not (tree.tool_calls or tree.stored_mb) or not (calls or tx.added_bytes):
        return None
    all_calls, all_bytes = tx.ledger.add_growth(tree_id, calls, tx.added_bytes)
    if tree.tool_calls and all_calls > tree.tool_calls:
        return _tree_spent(counted(tree.tool_calls, "capability call"), "tool_calls")
    # A run may always end.
    if tree.stored_mb and all_bytes > tree.stored_mb * 1_000_000 and not tx.ended:
        return _tree_spent(f"{tree.stored_mb:g} MB added to the journal", "stored_mb")
    return None


def deadline_passed(settings: TreeSettings) -> LimitReached:
    return _tree_spent(f"{format_duration(settings.deadline)} of work", "deadline")


def too_deep(chain: str, settings: TreeSettings) -> LimitReached:
    return _spent(
        f"Delegation may go {settings.depth} deep, and this would be deeper ({chain})",
        "depth",
        "or do the work without delegating",
    )


class Stopwatch:
    """Measures a tree's working time, during which a step of it does more than wait in line."""

    def __init__(self, used: float, deadline: float, on_deadline: Callable[[], object]) -> None:
        self.saved = self._used = used
        self._deadline = deadline
        self._on_deadline = on_deadline
        self._steps = 0
        self._since = 0.0
        self._alarm: asyncio.TimerHandle | None = None

    @property
    def used(self) -> float:
        return self._used + (time.monotonic() - self._since if self._steps else 0)

    def running(self) -> AbstractContextManager[None]:
        return timed_step(self._count)

    def _count(self, steps: int) -> None:
        if not self._steps:
            self._since = time.monotonic()
            left = self._deadline - self._used
            self._alarm = asyncio.get_running_loop().call_later(left, self._on_deadline)
        elif not self._steps + steps and self._alarm:
            self._used = self.used
            self._alarm.cancel()
        self._steps += steps

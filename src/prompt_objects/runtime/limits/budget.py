"""What a tree may spend. Calls are counted in the transaction that starts them."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from prompt_objects.core.definitions import Limits
from prompt_objects.core.durations import format_duration
from prompt_objects.core.errors import LimitReached
from prompt_objects.core.events import TreeSettings
from prompt_objects.core.text import counted
from prompt_objects.journal.ledger import Spend
from prompt_objects.journal.transaction import Transaction

DAILY_SPENT = "Timers, services, webhooks and artifacts reached today's limit of"


def _spent(what: str, limit: str, after: str = "then send the message again") -> LimitReached:
    return LimitReached(f"{what}. Raise `limits: {limit}` in manifest.yml, {after}.")


def _tree_spent(what: str, limit: str) -> LimitReached:
    return _spent(
        f"This message and its delegations reached the limit of {what}",
        limit,
        "or in the frontmatter of the object that it went to, then send another message",
    )


def _tree_overrun(spend: Spend, settings: TreeSettings) -> LimitReached | None:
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
    spent = _tree_overrun(tx.ledger.tree_spend(tree_id), tree)
    return spent if spent or tree.attended else daily_overrun(tx.ledger.daily_spend(tx.now), limits)


def deadline_passed(settings: TreeSettings) -> LimitReached:
    return _tree_spent(f"{format_duration(settings.deadline)} of work", "deadline")


def too_deep(chain: str, settings: TreeSettings) -> LimitReached:
    return _spent(
        f"Delegation may go {settings.depth} deep, and this would be deeper ({chain})",
        "depth",
        "or do the work without delegating",
    )


class Stopwatch:
    """Measures a tree's working time, during which at least one of its runs is in a step."""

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

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._steps:
            self._since = time.monotonic()
            left = self._deadline - self._used
            self._alarm = asyncio.get_running_loop().call_later(left, self._on_deadline)
        self._steps += 1
        try:
            yield
        finally:
            if self._steps == 1 and self._alarm:
                self._used = self.used
                self._alarm.cancel()
            self._steps -= 1

"""Fair limits on concurrent work: people's messages go first, and sources take turns."""

import asyncio
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from prompt_objects.core.definitions import Limits
from prompt_objects.core.events import TreeSettings
from prompt_objects.runtime.process.presence import PermitUse

_Queues = OrderedDict[str, deque[asyncio.Future[None]]]


class PermitPool:
    def __init__(self, size: Callable[[], int]) -> None:
        self._size = size
        self._in_use = 0
        self._attended: _Queues = OrderedDict()
        self._unattended: _Queues = OrderedDict()

    @property
    def use(self) -> PermitUse:
        queues = [*self._attended.values(), *self._unattended.values()]
        return PermitUse(in_use=self._in_use, waiting=sum(map(len, queues)))

    @asynccontextmanager
    async def held(self, tree: TreeSettings) -> AsyncIterator[None]:
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        queues = self._attended if tree.attended else self._unattended
        # A service takes one turn for all its conversations.
        is_service = tree.source.startswith("service:")
        source = ":".join(tree.source.split(":")[:2]) if is_service else tree.source
        queues.setdefault(source, deque()).append(turn)
        self._grant()
        try:
            await turn
            yield
        finally:
            # A task can be cancelled after its turn was given and before it ran.
            if turn.done() and not turn.cancelled():
                self._in_use -= 1
                self._grant()

    def _grant(self) -> None:
        while (queues := self._attended or self._unattended) and self._in_use < self._size():
            source, waiting = queues.popitem(last=False)
            turn = waiting.popleft()
            if waiting:
                queues[source] = waiting
            if not turn.cancelled():
                self._in_use += 1
                turn.set_result(None)


class _ProviderPools(dict[str, PermitPool]):
    def __init__(self, limits: Callable[[], Limits]) -> None:
        self._limits = limits

    def __missing__(self, provider: str) -> PermitPool:
        # A local model takes one request at a time. Its line is here, where waiting is not work.
        self[provider] = PermitPool(
            lambda: 1 if provider == "local" else self._limits().provider_calls
        )
        return self[provider]


class Permits:
    """The pools of one process: one for steps, and one for the calls to each provider."""

    def __init__(self, limits: Callable[[], Limits], shares_with: "Permits | None" = None) -> None:
        self.workers = PermitPool(lambda: limits().workers)
        self.providers: dict[str, PermitPool] = (
            shares_with.providers if shares_with else _ProviderPools(limits)
        )
        # Runs that were in flight at several crashes go one at a time, to find the one at fault.
        self.quarantine = asyncio.Lock()

    def use(self) -> dict[str, PermitUse]:
        return {"workers": self.workers.use} | {n: p.use for n, p in self.providers.items()}

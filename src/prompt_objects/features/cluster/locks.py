"""Resource keys and provider limits across machines, as queues of tickets in the journal.

A ticket survives a restart of the database. A dead process's tickets are removed by the process to
which Temporal gives its tree.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from uuid import uuid4

from prompt_objects.core.errors import StorageError
from prompt_objects.core.text import digest
from prompt_objects.journal.claims import Claims
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.limits.locks import Locks

_RETRY_SECONDS = 0.5


class ClusterLocks(Locks):
    def __init__(self, host: Host) -> None:
        super().__init__(host.location.state)
        self._host = host
        # The tickets that this process has, by tree.
        self.held: Counter[str] = Counter()
        self._seen: tuple[asyncio.Event | None, dict[str, int]] = (None, {})

    async def take(self, keys: Iterable[str], until: AsyncExitStack, tree_id: str) -> None:
        for name in sorted(set(map(digest, keys))):
            await until.enter_async_context(self._queues.setdefault(name, asyncio.Lock()))
            await until.enter_async_context(self._ticket(name, lambda: 1, tree_id))

    def provider_slot(self, provider: str, tree_id: str) -> AbstractAsyncContextManager[None]:
        return self._ticket(provider, lambda: self._host.manifest.limits.provider_calls, tree_id)

    @asynccontextmanager
    async def _ticket(self, key: str, size: Callable[[], int], tree_id: str) -> AsyncIterator[None]:
        ticket, host = uuid4().hex, self._host

        def join(tx: Transaction) -> int:
            host.check_owner(tx, tree_id)
            return Claims(tx.connection).join(key, ticket, tree_id, host.presence.id)

        self.held[tree_id] += 1
        try:
            ahead = await host.journal.write(join)
            while ahead >= size():
                ahead = await self._wait_for_place(ticket, size)
            yield
        finally:
            host.tasks.start(self._release(ticket, tree_id))

    async def _wait_for_place(self, ticket: str, size: Callable[[], int]) -> int:
        change = self._host.journal.next_change()
        if self._seen[0] is not change:  # All waiters share one read after each change.
            with self._host.journal.database.connect() as connection:
                self._seen = (change, Claims(connection).places())
        if (ahead := self._seen[1].get(ticket)) is None:
            raise StaleWriter
        if ahead >= size():
            await change.wait()
        return ahead

    async def _release(self, ticket: str, tree_id: str) -> None:
        while True:
            with suppress(StorageError):
                await self._host.journal.write(lambda tx: Claims(tx.connection).leave(ticket))
                self.held -= Counter([tree_id])
                return
            await asyncio.sleep(_RETRY_SECONDS)

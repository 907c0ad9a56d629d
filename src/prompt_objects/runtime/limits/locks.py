"""Resource keys: calls with the same key run one at a time, in order, across processes too."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path
from weakref import WeakValueDictionary

from prompt_objects.core.text import digest
from prompt_objects.runtime.process.presence import try_lock

_POLL_SECONDS = 0.01
# Lock files cannot safely be deleted, so keys share a bounded set of them.
_NAME_LENGTH = 4


class Locks:
    def __init__(self, state: Path) -> None:
        self._folder = state / "locks"
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def take(self, keys: Iterable[str], until: AsyncExitStack, tree_id: str) -> None:
        """Hold the keys until the stack closes. Taking them in sorted order prevents deadlock."""
        for name in sorted({digest(key)[:_NAME_LENGTH] for key in keys}):
            await until.enter_async_context(self._held(name))

    def provider_slot(self, provider: str, tree_id: str) -> AbstractAsyncContextManager[None]:
        """Wait for the cluster's limit on calls to a provider. One machine has no such limit."""
        return nullcontext()

    @asynccontextmanager
    async def _held(self, name: str) -> AsyncIterator[None]:
        async with self._queues.setdefault(name, asyncio.Lock()):
            while not (lock := try_lock(self._folder / name)):
                await asyncio.sleep(_POLL_SECONDS)
            try:
                yield
            finally:
                lock.release()

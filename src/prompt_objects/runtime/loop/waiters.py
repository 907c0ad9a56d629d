"""Waiting for a run. Only the waiters that an event concerns look at the journal again."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from prompt_objects.core.views import Run
from prompt_objects.journal.store import Journal

_Poke = asyncio.Future[Exception | None]


class Waiters:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._by_key: dict[str, set[_Poke]] = defaultdict(set)

    async def wait(self, run: Run, past: Collection[str] | None) -> Run:
        """Until it ends, or is held up by a request that is not in `past`; None passes all."""
        while not run.ended and (past is None or all(each.id in past for each in run.requests)):
            with self._poked_by(run.run_id, run.thread_id) as poke:
                if error := await poke:
                    raise error
            run = self._journal.read.run(run.run_id)
        return run

    async def unless_trouble(self, work: Awaitable[object]) -> None:
        with self._poked_by("trouble") as poke:
            task: asyncio.Future[Any] = asyncio.ensure_future(work)
            try:
                await asyncio.wait([task, poke], return_when=asyncio.FIRST_COMPLETED)
            finally:
                task.cancel()
            if poke.done() and (error := poke.result()):
                raise error

    def notice(self, kind: str, thread_id: str, run_id: str, tree_id: str) -> None:
        if kind == "run_ended":
            self._poke(run_id)
        elif kind == "call_paused":  # it may have joined a run that is held up already
            self._poke(thread_id)
        elif kind == "asked" and self._by_key:
            # It holds up the asker's callers, and whatever is queued behind any of them.
            with self._journal.ledger() as ledger:
                for held_up in ledger.threads_held_up(tree_id):
                    self._poke(held_up)

    def fail(self, error: Exception) -> bool:
        """Raise an error in all who wait. False if nobody does."""
        for key in self._by_key:
            self._poke(key, error)
        return bool(self._by_key)

    def _poke(self, key: str, error: Exception | None = None) -> None:
        for poke in self._by_key.get(key, ()):
            if not poke.done():
                poke.set_result(error)

    @contextmanager
    def _poked_by(self, *keys: str) -> Iterator[_Poke]:
        poke: _Poke = asyncio.get_running_loop().create_future()
        for key in keys:
            self._by_key[key].add(poke)
        try:
            yield poke
        finally:
            for key in keys:
                self._by_key[key].discard(poke)
                if not self._by_key[key]:
                    del self._by_key[key]

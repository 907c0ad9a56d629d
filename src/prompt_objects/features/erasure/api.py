"""`Eraser`: carries out erasures, one at a time, and finishes those that were interrupted."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from functools import partial
from typing import TypeVar
from uuid import uuid4

from sqlalchemy import Connection, func, select

from prompt_objects.core import notes
from prompt_objects.core.errors import InvalidInput, PromptObjectsError, StorageError, log
from prompt_objects.core.redaction import Redactor
from prompt_objects.core.views import Erasure
from prompt_objects.environment.layout import SCRATCH
from prompt_objects.features.erasure import files, intents
from prompt_objects.features.erasure.intents import Intent
from prompt_objects.features.erasure.plans import Copies, Plan, Planner
from prompt_objects.features.erasure.traces import Traces, notes_shown_in
from prompt_objects.journal.db.schema import events, threads
from prompt_objects.journal.erasing.common import announce, chunks
from prompt_objects.journal.erasing.expiry import expired, idle_threads
from prompt_objects.journal.erasing.sweep import Sweep
from prompt_objects.journal.erasing.texts import TextEraser
from prompt_objects.journal.erasing.threads import (
    delete_threads,
    delete_workspace,
    existing_threads,
    live_runs,
    with_delegations,
)
from prompt_objects.journal.erasing.values import ValueHistory
from prompt_objects.journal.search.index import purge
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import check_label, check_type
from prompt_objects.runtime.process.children import end_children_of_runs
from prompt_objects.runtime.process.presence import try_lock

T = TypeVar("T")

_LOCK = "erasure.lock"
# Other writes wait for each batch.
_THREADS_AT_ONCE = 100
# The process that has a cancelled run needs a moment to store what its last model call cost.
_WINDING_DOWN_SECONDS = 0.6
# Less room than this is left for new threads to use, which spares writing the database anew.
_WORTH_RETURNING = 0.1
_BEHIND = "An earlier erasure, which could not be finished. The log says why."


class Eraser:
    def __init__(self, host: Host, copies: Copies) -> None:
        self._host, self._journal, self._location = host, host.journal, host.location
        self._copies = copies

    async def erase(
        self, thread_id: str | None, workspace: str | None, text: str | None, dry_run: bool
    ) -> Erasure:
        targets = {Planner.thread: thread_id, Planner.workspace: workspace, Planner.text: text}
        given = [(method, target) for method, target in targets.items() if target is not None]
        if len(given) != 1:
            raise InvalidInput("Give one thing to erase: a thread, a workspace or a text.")
        [(method, target)] = given
        check_type("thing to erase", target, str)
        check_label("workspace", workspace)

        def plan(connection: Connection) -> Plan:
            return method(Planner(self._host, self._copies, connection), target)

        if dry_run:
            return (await self._read(plan)).report
        async with self._turn():
            is_behind = not await self._finish_pending()
            planned, name = await self._read(plan), uuid4().hex
            # Even if nothing is found: text that was deleted earlier may be in the free pages.
            await self._save(name, planned.intent)
            await self._carry_out(name, planned.intent, planned.finder)
        stays = [_BEHIND] * is_behind + planned.report.stays
        return planned.report.model_copy(update={"done": True, "stays": stays})

    async def finish_pending(self) -> None:
        """Unless another process is at it."""
        if lock := try_lock(self._location.state / _LOCK):
            try:
                await self._finish_pending()
            finally:
                lock.release()

    async def expire(self, keep_days: float) -> None:
        before = self._host.clock() - keep_days * 86400
        async with self._turn():
            idle, values = await self._read(lambda c: idle_threads(c, before)), ValueHistory()
            await self._read(values.look)

            def erase(chunk: list[str], tx: Transaction) -> int:
                if not (doomed := expired(tx.connection, chunk, before)):
                    return 0
                values.hand_over(tx.connection, doomed, goes=lambda _: False)
                return delete_threads(tx, doomed)

            count = 0
            for chunk in chunks(idle, _THREADS_AT_ONCE):
                count += await self._journal.write(partial(erase, chunk))
            count += await self._journal.write(
                lambda tx: values.drop_replaced(tx.connection, before)
            )
            if count:
                await self._drop_orphans(thoroughly=False)
                await self._sweep()
                left = await self._read(lambda c: c.scalar(select(func.count(events.c.id))) or 0)
                free = await asyncio.to_thread(self._journal.database.free_share)
                if max(free, count / (count + left)) >= _WORTH_RETURNING:
                    await self._compact()

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        while not (lock := try_lock(self._location.state / _LOCK)):
            await asyncio.sleep(0.1)
        try:
            yield
        finally:
            lock.release()

    async def _finish_pending(self) -> bool:
        """Whether all are finished. One that is stuck holds up neither the others nor the start."""
        with self._journal.ledger() as ledger:
            unfinished = intents.pending(ledger)
        for name, intent in [*unfinished.items()]:
            try:
                await self._carry_out(name, intent)
                del unfinished[name]
            except StorageError as error:
                log.error("%s", error)
        return not unfinished

    async def _carry_out(self, name: str, intent: Intent, finder: TextEraser | None = None) -> None:
        try:
            match intent.kind:
                case "text":
                    await self._erase_text(finder or TextEraser(Redactor.of_text(intent.target)))
                case "thread":
                    await self._erase_thread(intent)
                case "workspace":
                    await self._erase_workspace(intent.target)
            await self._save(name, Intent(kind="compact"))
            await self._sweep()
            await self._compact()
            await self._save(name, None)
        except Exception as error:
            raise StorageError(
                f"The erasure is not finished. {self._cause(error)} "
                "It goes on at the next start or `erase`."
            ) from None

    def _cause(self, error: Exception) -> str:
        """A file's name or an unexpected error's message could hold the text."""
        if isinstance(error, PromptObjectsError):
            return str(error)
        if isinstance(error, OSError):
            return f"{error.strerror}, in {self._location.state}."
        log.debug("An erasure failed on an unexpected error.", exc_info=error)
        return f"Unexpected {type(error).__name__}. If it happens again, report it."

    async def _erase_text(self, finder: TextEraser) -> None:
        # First, as a terminal reads its history again when it sees the erasure in the journal.
        await asyncio.to_thread(files.drop_typed_entries, self._location, finder.redactor.is_in)
        await self._redact_journal(finder)
        await asyncio.to_thread(self._copies.erase_text, finder.redactor)
        await asyncio.to_thread(files.redact_state_files, self._location, finder.redactor)

    async def _redact_journal(self, finder: TextEraser) -> None:
        await self._read(finder.look)
        found = [*finder.found]
        await self._cancel(await self._read(lambda c: finder.runs_to_cancel(c, found)))
        for chunk in chunks(found, _THREADS_AT_ONCE):
            await self._journal.write(partial(finder.erase_in, thread_ids=chunk))
        await self._journal.write(finder.finish)
        if self._journal.read.live_runs(1):  # A call may have read the text, and not yet ended.
            await asyncio.sleep(_WINDING_DOWN_SECONDS)
            await self._journal.write(finder.finish)

    async def _erase_thread(self, intent: Intent) -> None:
        def family(connection: Connection) -> list[str]:
            return with_delegations(connection, [intent.target]).get(intent.target, [])

        await self._wind_down(await self._read(family))
        scratch = self._location.state / SCRATCH
        spawned = [
            path for each in intent.processes for path in scratch.glob(f"*/processes/{each}")
        ]
        await asyncio.to_thread(files.drop_processes, spawned)
        await self._read((values := ValueHistory()).look)

        def erase(tx: Transaction) -> None:
            doomed = family(tx.connection)
            values.hand_over(tx.connection, doomed, goes=lambda key: key.startswith(notes.PREFIX))
            delete_threads(tx, doomed)

        await self._journal.write(erase)
        if intent.notes:  # The same words anywhere else are not its note.
            shown = notes_shown_in(intent.workspace)
            await self._redact_journal(TextEraser(Redactor.of_passages(intent.notes), only=shown))
        if intent.passages:
            await self._redact_journal(TextEraser(Redactor.of_passages(intent.passages)))
        await self._drop_orphans(thoroughly=True)

    async def _erase_workspace(self, name: str) -> None:
        own = select(threads.c.id).filter_by(workspace_id=name)
        await self._wind_down(await self._read(lambda c: c.scalars(own).all()))
        scratch = self._location.scratch(name)
        await asyncio.to_thread(files.drop_processes, [*scratch.glob("processes/*"), scratch])

        def erase(chunk: list[str], tx: Transaction) -> None:
            families = with_delegations(tx.connection, chunk).values()
            delete_threads(tx, [each for family in families for each in family])

        roots = await self._read(lambda c: c.scalars(own.filter_by(parent_thread_id=None)).all())
        for chunk in chunks(roots, _THREADS_AT_ONCE):
            await self._journal.write(partial(erase, chunk))
        await self._journal.write(partial(delete_workspace, workspace_id=name))
        await self._drop_orphans(thoroughly=True)

    async def _wind_down(self, thread_ids: Collection[str]) -> None:
        """What has to be done while the threads can still be read."""
        await self._cancel(await self._read(lambda c: live_runs(c, thread_ids)))
        typed = await self._read(lambda c: Traces(c, thread_ids).typed())
        await asyncio.to_thread(files.drop_typed_entries, self._location, typed.__contains__)

    async def _cancel(self, run_ids: Collection[str]) -> None:
        """In one write, or a caller or a queued run would go on in between."""

        def write(tx: Transaction) -> set[str]:
            return {each for top in run_ids for each in tx.end_subtree(top, "cancelled", None)}

        if run_ids:
            await asyncio.to_thread(end_children_of_runs, await self._journal.write(write))
            await asyncio.sleep(_WINDING_DOWN_SECONDS)

    async def _drop_orphans(self, thoroughly: bool) -> None:
        def existing(thread_ids: list[str]) -> set[str]:
            with self._journal.database.connect() as connection:
                return existing_threads(connection, thread_ids)

        await asyncio.to_thread(files.drop_temporary_folders, self._location, existing)
        await asyncio.to_thread(self._copies.erase_orphans, existing, thoroughly)

    async def _sweep(self) -> None:
        sweep = await self._read(Sweep)
        await self._journal.write(lambda tx: sweep.delete_unused(tx.connection))

    async def _compact(self) -> None:
        await self._journal.write(lambda tx: purge(tx.connection))
        await asyncio.to_thread(self._journal.database.compact)

    async def _save(self, name: str, intent: Intent | None) -> None:
        def write(tx: Transaction) -> None:
            intents.save(tx.ledger, name, intent)
            if not intent:
                announce(tx)

        await self._journal.write(write, sync=True)

    async def _read(self, reading: Callable[[Connection], T]) -> T:
        def read() -> T:
            with self._journal.database.snapshot() as connection:
                return reading(connection)

        return await asyncio.to_thread(read)

"""Searches that run in the background, and each object's last one, for a live view."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal, cast
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from prompt_objects.core.errors import Conflict, InvalidInput
from prompt_objects.features.evals.background import BackgroundJob, BackgroundJobs
from prompt_objects.features.evals.improve.api import apply_improvement, improve
from prompt_objects.features.evals.improve.job import SearchOptions, prepare
from prompt_objects.features.evals.improve.views import Improvement, SearchPlan, SearchProgress
from prompt_objects.features.evals.results import write_results
from prompt_objects.features.evals.suite import table_within
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.process.blocking import in_own_thread

_KIND = "last search"
Task = Literal["searching", "applying"]


class KeptSearch(BaseModel, frozen=True):
    """`options` start it again. With no `improvement`, it has not come to its end."""

    id: str
    at: datetime
    options: dict[str, Any]
    progress: SearchProgress
    improvement: Improvement | None = None


class SearchState(BaseModel, frozen=True):
    """`running` is what this process is doing, and `error` is what ended that early.

    `file` is the side of the improvement's edit that the object's file is on now, if either.
    """

    search: KeptSearch | None
    running: Task | None
    error: str | None
    file: Literal["old", "new"] | None


@dataclass
class _Work(BackgroundJob):
    task: Task
    search: KeptSearch


class Searches:
    """The last is kept among the journal's small states, so a result outlasts a restart."""

    def __init__(self, host: Host) -> None:
        self._host = host
        busy = "A search for a better {name} is under way. Wait, or stop it."
        self._jobs = BackgroundJobs[_Work](host, busy)

    async def plan(self, po_name: str, options: dict[str, Any]) -> SearchPlan:
        return (await prepare(self._host, po_name, self._resolved(options))).plan

    async def start(self, po_name: str, options: dict[str, Any]) -> SearchState:
        """What it finds is left for `apply`."""
        await self._start(po_name, options, dry_run=True)
        return await self.state(po_name)

    async def run(self, po_name: str, options: dict[str, Any], dry_run: bool) -> Improvement:
        """As `start`, but it waits for the end, and applies a gain unless `dry_run`."""
        work = await self._start(po_name, options, dry_run)
        await work.ended.wait()
        if not work.search.improvement:
            raise work.error or Conflict(
                "The search was stopped. The same request goes on with it."
            )
        return work.search.improvement

    async def stop(self, po_name: str) -> None:
        await self._jobs.stop(po_name)

    async def apply(self, po_name: str, search_id: str) -> SearchState:
        """The id makes sure that what is applied is what the person has read."""
        state = await self.state(po_name)
        if not (search := state.search) or search.id != search_id:
            raise Conflict("That is not the last search. Read the last one, and apply that.")
        if not (found := search.improvement) or found.outcome not in ("found", "applied"):
            raise InvalidInput("This search has proved no gain, so there is nothing to apply.")
        if not state.file:
            raise Conflict(f"{found.plan.po_name} has been edited since this search. Search again.")
        if state.running == "applying" or (found.applied and state.file == "new"):
            return state
        work = _Work("applying", search)

        async def perform() -> None:
            await self._keep(work, improvement=await apply_improvement(self._host, found))

        self._jobs.start(found.plan.po_name, work, perform)
        return await self.state(po_name)

    async def state(self, po_name: str) -> SearchState:
        return await in_own_thread(lambda: self._state(po_name))

    def _state(self, po_name: str) -> SearchState:
        # The job comes first, so that it is never seen to have ended without its result.
        live = self._jobs.live(self._host.registry().object(po_name).name)
        po = self._host.registry(max_age=0).object(po_name)
        search = live.search if live else self._read(po.name)
        edit = search and search.improvement and search.improvement.edit
        sides: dict[str | None, Literal["old", "new"]] = (
            {edit.old: "old", edit.new: "new"} if edit else {}
        )
        return SearchState(
            search=search,
            running=live and live.task,
            error=self._jobs.error(po.name),
            file=sides.get(po.source),
        )

    async def _start(self, po_name: str, options: dict[str, Any], dry_run: bool) -> _Work:
        plan = await self.plan(po_name, options)
        search = KeptSearch(
            id=uuid4().hex,
            at=datetime.fromtimestamp(self._host.clock(), UTC),
            options=options,
            progress=SearchProgress(plan=plan, step="Starting"),
        )
        work = _Work("searching", search)

        def show(progress: SearchProgress) -> None:
            work.search = work.search.model_copy(update={"progress": progress})

        async def perform() -> None:
            # Kept from the start, so that after a crash the page can offer to go on.
            await self._keep(work)
            found = None
            try:
                found = await improve(self._host, po_name, self._resolved(options), dry_run, show)
            finally:
                await self._keep(work, improvement=found)

        self._jobs.start(plan.po_name, work, perform)
        return work

    def _resolved(self, options: dict[str, Any]) -> SearchOptions:
        if table := options.get("examples"):
            options = options | {"examples": table_within(self._host, table)}
        return cast(SearchOptions, options)

    def _read(self, name: str) -> KeptSearch | None:
        with self._host.journal.ledger() as ledger:
            stored = ledger.background_states(_KIND).get(name, "")
        with suppress(ValidationError):  # There is none, or it is a newer version's.
            return KeptSearch.model_validate_json(stored)
        return None

    async def _keep(self, work: _Work, **changes: object) -> None:
        work.search = work.search.model_copy(update=changes)
        name = work.search.progress.plan.po_name
        state = self._host.scrub(work.search.model_dump_json())
        await write_results(
            self._host, lambda tx: tx.ledger.set_background_state(_KIND, name, state)
        )

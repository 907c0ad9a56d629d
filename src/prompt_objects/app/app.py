"""`App`: one environment, with the kernel and the features put together."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from pydantic import TypeAdapter

from prompt_objects.app.channels import Channels
from prompt_objects.app.connections import Connections
from prompt_objects.app.diagnostics import diagnose
from prompt_objects.app.file_changes import tell_thread
from prompt_objects.app.model_setup import SetupJob
from prompt_objects.app.problems import Problems
from prompt_objects.app.prompts import EnvironmentPrompts
from prompt_objects.app.queries import Queries
from prompt_objects.app.status import StatusMonitor
from prompt_objects.app.wiring import create_host
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.events import ThreadOpened
from prompt_objects.core.message_options import GivenModel, MessageOptions
from prompt_objects.core.primitive import Primitive, primitive
from prompt_objects.core.providers import model_override
from prompt_objects.core.verdicts import Verdict
from prompt_objects.core.views import DEFAULT_WORKSPACE, Erasure, Grant, Run, Thread
from prompt_objects.environment.home import Home
from prompt_objects.environment.known import remember
from prompt_objects.environment.location import locate
from prompt_objects.features.automation import webhooks
from prompt_objects.features.automation.leader import elect_leader, run_automation
from prompt_objects.features.automation.schedules import Schedules
from prompt_objects.features.automation.services import service_statuses
from prompt_objects.features.automation.timers import Timers
from prompt_objects.features.checkpoints.api import Checkpoints
from prompt_objects.features.checkpoints.calls import CallWatcher
from prompt_objects.features.checkpoints.store import Store
from prompt_objects.features.checkpoints.views import UndoReport
from prompt_objects.features.editing.drafts import CapabilityDraft
from prompt_objects.features.editing.files import DefinitionFiles
from prompt_objects.features.editing.ruby_port import RubyPort
from prompt_objects.features.monitoring.tracing import start_tracing
from prompt_objects.journal.grants import revoke
from prompt_objects.journal.ledger import PENDING_ERASURES
from prompt_objects.journal.projection import add_workspace
from prompt_objects.journal.views.bus import BusEvent
from prompt_objects.journal.views.floor import Box, Layout, move_stations
from prompt_objects.runtime import intake
from prompt_objects.runtime.artifacts import Artifacts
from prompt_objects.runtime.env_data import WorkspaceData
from prompt_objects.runtime.follow import Delta, follow
from prompt_objects.runtime.fork import Edits, Fork
from prompt_objects.runtime.loop.engine import Engine
from prompt_objects.runtime.loop.hooks import (
    Hooks,
    JobQuestion,
    JobStep,
    PayingTree,
    ProposedChange,
)
from prompt_objects.runtime.retry import Retry

if TYPE_CHECKING:
    from prompt_objects.app.autostart import Autostart
    from prompt_objects.features.erasure.api import Eraser
    from prompt_objects.features.evals.api import Cases

DRAIN_SECONDS = 10


class App:
    """One environment. Reading works at once, and running needs `async with`.

    `Environment` documents the options. `default_workdir` serves if nothing else names a folder,
    and `wrapper` is the `Environment` around this, which prompts get as their `environment`.
    A `temporary` one leaves no record in the home folder.
    """

    def __init__(
        self,
        name_or_path: str | Path,
        model: GivenModel = None,
        workdir: str | Path | None = None,
        primitives: Sequence[Primitive | Callable[..., Any]] = (),
        background: bool = False,
        clock: Callable[[], float] = time.time,
        default_workdir: Path | None = None,
        wrapper: object = None,
        temporary: bool = False,
    ) -> None:
        given = [each if isinstance(each, Primitive) else primitive(each) for each in primitives]
        self.location = location = locate(name_or_path, Home())
        model = model or model_override()
        self._host = host = create_host(location, model, workdir, default_workdir, given, clock)
        self.models, self.presence, self.tasks = host.models, host.presence, host.tasks
        self.workdir, self.recent_registry, self.mcp = host.workdir, host.registry, host.mcp
        self.problems, self.timers, self.setup = Problems(host), Timers(host), SetupJob(host)
        self.schedules = Schedules(host)
        self._store = store = Store(location.state, clock)
        self.status = StatusMonitor(host, self.timers, self.problems, self.setup, store.revision)
        self.artifacts = Artifacts(host, lambda id: self._open_engine().watch_thread(id))
        self.prompts = EnvironmentPrompts(host.registry, lambda: self.read, wrapper or self)
        self.channels = Channels(
            host, self.timers, self.prompts, lambda: self.files, lambda: self.cases
        )
        self.services = partial(service_statuses, host)
        self.diagnostics = partial(diagnose, host, self.timers, self.problems)
        self.draft, self.ruby_port = partial(CapabilityDraft, host), partial(RubyPort, host)
        self.connections = Connections(host, self.channels)
        self._runs_background, self._is_temporary = background, temporary
        self._engine: Engine | None = None
        self._election: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        return await self.open()

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def open(self) -> Self:
        if self._engine:
            raise InvalidInput("This environment is open already. Use one `async with` for it.")
        host = self._host
        host.open()
        hooks = Hooks(
            self._check_change,
            self._run_cases,
            watch_call=CallWatcher(self._store, host.journal),
            jobs={"improve": self._improve},
        )
        if not self._is_temporary:
            remember(self.models.home, self.location)
        host.journal.observer = start_tracing(host.journal, self.location.name)
        jobs = self.apply_retention, self.channels.serve
        lead = partial(run_automation, host, self.timers, *jobs, partial(self.wait, past=None))
        elect: Callable[[], Any] = partial(elect_leader, self.location.state, lead)
        if self.location.cluster:
            from prompt_objects.features.cluster.election import ClusterElection
            from prompt_objects.features.cluster.engine import ClusterEngine

            self._engine = ClusterEngine(host, hooks, adopts_all=self._runs_background)
            elect = ClusterElection(host, self._engine.temporal, lead).run
        else:
            self._engine = Engine(host, hooks, adopts_all=self._runs_background)
        self._election = asyncio.create_task(elect()) if self._runs_background else None
        try:
            await self._finish_erasures()
        except BaseException:
            await self.aclose()
            raise
        return self

    async def aclose(self, grace: float = DRAIN_SECONDS) -> None:
        engine, election, self._engine = self._engine, self._election, None
        if not engine:
            return
        try:
            if election:
                election.cancel()
                await asyncio.wait([election])
            await engine.drain(grace)
        finally:
            await asyncio.shield(self._release())

    async def _release(self) -> None:
        await self._host.tasks.cancel()
        await self._host.mcp.aclose()
        await self._host.models.pool.aclose()
        await self._host.close()

    @property
    def is_open(self) -> bool:
        return self._engine is not None

    @property
    def registry(self) -> Registry:
        """The definitions and capabilities as the files are now."""
        return self._host.registry(max_age=0)

    @cached_property
    def read(self) -> Queries:
        return Queries(self._host.journal)

    @property
    def files(self) -> DefinitionFiles:
        return DefinitionFiles(self.location, self._host.definitions, self.models.pool)

    @cached_property
    def cases(self) -> "Cases":
        from prompt_objects.features.evals.api import Cases

        return Cases(self._host)

    @property
    def autostart(self) -> "Autostart":
        from prompt_objects.app.autostart import Autostart

        return Autostart(self._host)

    @cached_property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.location, self._store, self._host.journal, self._host.secrets)

    def workspace_data(self, workspace: str) -> WorkspaceData:
        return WorkspaceData.outside_run(self._host, workspace, "human")

    async def submit(
        self,
        po_name: str,
        content: str,
        output_type: TypeAdapter[Any] | None = None,
        **options: Unpack[MessageOptions],
    ) -> Run:
        options["attachments"] = await intake.with_pdfs_read(options.get("attachments", ()))
        engine = self._open_engine()
        message = intake.Submission(self._host, po_name, content, output_type, **options)
        await engine.watch_message(
            place := await self._host.journal.write(message.store, sync=True)
        )
        return self.run(place.run_id or "")

    async def wait(self, run_id: str, *, past: Collection[str] | None = ()) -> Run:
        return await self._open_engine().waiters.wait(self._watched(run_id), past)

    def events(
        self, run_id: str | None = None, *, after: int | None = None
    ) -> AsyncIterator[BusEvent | Delta | Run]:
        self._open_engine()
        if run_id is None:
            return follow(self._host, None, self.read.log.cursor() if after is None else after)
        return follow(self._host, self._watched(run_id), after or 0)

    async def deliver(self, name: str, headers: Mapping[str, str], body: bytes) -> webhooks.Receipt:
        """Take in a webhook's delivery."""
        self._open_engine()
        return await webhooks.deliver(self._host, name, headers, body)

    async def settle(self) -> None:
        await self._open_engine().settle()

    def run(self, run_id: str) -> Run:
        intake.check_type("`run_id`", run_id, str)
        return self.read.run(run_id)

    async def respond(self, request_id: str, response: str) -> Run:
        engine = self._open_engine()
        place = await intake.respond(self._host, request_id, response)
        engine.watch_thread(place.thread_id)
        return self.run(place.tree_id or "")

    async def revoke_grant(self, grant_id: str) -> Grant:
        intake.check_type("`grant_id`", grant_id, str)
        return await self._host.journal.write(lambda tx: revoke(tx.connection, grant_id), sync=True)

    async def cancel(self, run_id: str) -> Run:
        await intake.stop(self._host, self.run(run_id).run_id, "cancelled")
        return self.run(run_id)

    async def retry(self, run_id: str, model: GivenModel = None) -> Run:
        engine = self._open_engine()
        retry = await asyncio.to_thread(Retry, self._host, self.run(run_id), model)
        await engine.watch_message(place := await self._host.journal.write(retry.store, sync=True))
        return self.run(place.run_id or "")

    async def fork(self, run_id: str, at: int | None = None, **edits: Any) -> Run:
        self._open_engine()
        fork = await asyncio.to_thread(
            Fork, self._host, self.run(run_id).run_id, at, Edits(**edits)
        )
        return self.run((await self._host.journal.write(fork.store, sync=True)).run_id or "")

    async def undo(self, run_id: str, **options: Any) -> UndoReport:
        """With the options of `Environment.undo`. It goes on if its caller is cancelled."""
        undo = partial(self.checkpoints.undo, self.run(run_id).run_id, self._host.manifest)

        async def undo_and_tell() -> UndoReport:
            report = await asyncio.to_thread(undo, **options)
            await tell_thread(self._host.journal, report)
            return report

        return await asyncio.shield(undo_and_tell())

    async def erase(
        self,
        *,
        thread_id: str | None = None,
        workspace: str | None = None,
        text: str | None = None,
        dry_run: bool = False,
    ) -> Erasure:
        """One of the three, for good. It goes on if its caller is cancelled."""
        if dry_run:
            return await self._eraser.erase(thread_id, workspace, text, dry_run)
        self._open_engine()
        erasing = asyncio.create_task(self._eraser.erase(thread_id, workspace, text, dry_run))
        self.tasks.start(asyncio.gather(erasing, return_exceptions=True))
        return await asyncio.shield(erasing)

    async def apply_retention(self) -> None:
        """Erase what is past `keep_days`. The leader does so once an hour."""
        await self._finish_erasures()
        if days := self._host.manifest.limits.keep_days:
            await self._eraser.expire(days)

    async def create_thread(
        self, po_name: str, *, name: str | None = None, workspace: str = DEFAULT_WORKSPACE
    ) -> Thread:
        self.registry.object(po_name)
        intake.check_label("thread's name", name)
        intake.check_label("workspace", workspace)
        opened = ThreadOpened(workspace_id=workspace, name=name)
        store = partial(intake.open_thread, po_name=po_name, opened=opened)
        return self.read.thread(await self._host.journal.write(store, sync=True))

    async def create_workspace(self, name: str) -> None:
        """A workspace is also created when a message first names it."""
        intake.check_label("workspace", name)
        await self._host.journal.write(
            lambda tx: add_workspace(tx.connection, name, tx.now), sync=True
        )

    async def move_stations(self, boxes: Mapping[str, Box | None]) -> Layout:
        return await self._host.journal.write(lambda tx: move_stations(tx.connection, boxes))

    async def check_ready(self) -> None:
        """Raises if this process cannot do its work now."""
        await self._open_engine().check()

    def metrics(self, accept: str) -> tuple[bytes, str]:
        from prompt_objects.features.monitoring.metrics import scrape

        return scrape(self._host, accept)

    async def _check_change(self, proposed: ProposedChange) -> Verdict | None:
        from prompt_objects.features.evals.gate import check_proposed

        return await check_proposed(self._host, proposed)

    async def _run_cases(self, payer: PayingTree, po_name: str) -> Verdict:
        from prompt_objects.features.evals.gate import run_cases

        return await run_cases(self._host, payer, po_name)

    async def _improve(self, step: JobStep) -> JobQuestion | str:
        from prompt_objects.features.evals.improve.on_timer import improve_on_timer

        return await improve_on_timer(self._host, step)

    @cached_property
    def _eraser(self) -> "Eraser":
        from prompt_objects.features.checkpoints.erasing import CheckpointEraser
        from prompt_objects.features.erasure.api import Eraser

        return Eraser(self._host, CheckpointEraser(self._store))

    async def _finish_erasures(self) -> None:
        with self._host.journal.ledger() as ledger:
            if not ledger.background_states(PENDING_ERASURES):
                return
        await self._eraser.finish_pending()

    def _watched(self, run_id: str) -> Run:
        """If the process that owns the run has gone, this one takes it over."""
        if not (run := self.run(run_id)).ended:
            self._open_engine().watch_thread(run.thread_id)
        return run

    def _open_engine(self) -> Engine:
        if not self._engine:
            raise InvalidInput(
                "This environment is not open. Use `async with Environment(…) as env`, or in a "
                "web app, `lifespan=env.lifespan`."
            )
        return self._engine

"""`Environment`: the one door to the runtime, for Python programs and for our own interfaces."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from prompt_objects.app.diagnostics import diagnose
from prompt_objects.app.prompts import EnvironmentPrompts
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.capability import Attachment
from prompt_objects.core.context import EnvData
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.events import ThreadOpened
from prompt_objects.core.output import Schema
from prompt_objects.core.primitive import Primitive, primitive
from prompt_objects.core.views import Request, Run, Thread
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import locate
from prompt_objects.features.automation import webhooks
from prompt_objects.features.automation.leader import Background
from prompt_objects.features.automation.timers import Timers
from prompt_objects.features.monitoring.tracing import start_tracing
from prompt_objects.journal.projection import add_workspace
from prompt_objects.journal.reader import DEFAULT_WORKSPACE
from prompt_objects.journal.store import Journal
from prompt_objects.journal.views.bus import BusEvent
from prompt_objects.runtime import intake
from prompt_objects.runtime.artifacts import Artifacts
from prompt_objects.runtime.env_data import SharedData
from prompt_objects.runtime.follow import Delta, follow
from prompt_objects.runtime.host import GivenModel, Host
from prompt_objects.runtime.loop.engine import Engine

if TYPE_CHECKING:
    from prompt_objects.features.evals.api import Cases

DRAIN_SECONDS = 10


class Environment:
    """A folder of objects with its journal. Reading works at once; running needs `async with`.

    model: `provider:model` or a pydantic-ai `Model`, for every object in place of their own.
    workdir: where file and process primitives act.
    primitives: more capabilities, beside those in the environment's files.
    background: act as a server does. Run timers and services, and resume unfinished runs.
    clock: the time in seconds since the epoch, for tests that move it.
    """

    def __init__(
        self,
        name_or_path: str | Path,
        *,
        model: GivenModel = None,
        workdir: str | Path | None = None,
        primitives: Sequence[Primitive | Callable[..., Any]] = (),
        background: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        home = Home()
        given = [each if isinstance(each, Primitive) else primitive(each) for each in primitives]
        self.location = locate(name_or_path, home)
        self.host = Host(
            home, self.location, model=model, workdir=workdir, primitives=given, clock=clock
        )
        self.timers = Timers(self.host)
        self.artifacts = Artifacts(self.host, lambda id: self._open_engine().take_interest(id))
        self.prompts = EnvironmentPrompts(self)
        self._runs_background = background
        self._engine: Engine | None = None
        self._background: Background | None = None

    async def __aenter__(self) -> Self:
        return await self.open()

    async def open(self) -> Self:
        """In place of `async with`, for a notebook. `aclose` closes it."""
        if self._engine:
            raise InvalidInput("This environment is open already. Use one `async with` for it.")
        self.host.open()
        self.journal.observer = start_tracing(self.journal, self.location.name)
        if self.location.cluster:
            from prompt_objects.features.cluster.node import join

            self._engine, self._background = join(self.host, self.timers, self._runs_background)
            return self
        self._engine = Engine(self.host, adopts_all=self._runs_background)
        if self._runs_background:
            self._background = Background(self.host, self.timers)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self, grace: float = DRAIN_SECONDS) -> None:
        """Give steps in flight `grace` seconds to finish. Unfinished runs stay, to be resumed."""
        engine, background = self._engine, self._background
        self._engine = self._background = None
        if not engine:
            return
        try:
            if background:
                await background.stop()
            await engine.drain(grace)
        finally:
            await asyncio.shield(self.host.close())

    @property
    def is_open(self) -> bool:
        return self._engine is not None

    @property
    def journal(self) -> Journal:
        return self.host.journal

    @property
    def registry(self) -> Registry:
        """The definitions and capabilities as the files are now."""
        return self.host.registry(max_age=0)

    @property
    def env_data(self) -> EnvData:
        """Of the default workspace."""
        return self.workspace_data(DEFAULT_WORKSPACE)

    @cached_property
    def cases(self) -> "Cases":
        """`test`, `pin`, and the changes that cases refused."""
        from prompt_objects.features.evals.api import Cases

        return Cases(self.host)

    def workspace_data(self, workspace: str) -> EnvData:
        return SharedData.outside_a_run(self.host, workspace, "human")

    async def submit(
        self,
        po_name: str,
        content: str,
        *,
        source: str | None = None,
        thread_id: str | None = None,
        new_thread: bool = False,
        workspace: str | None = None,
        client_request_id: str | None = None,
        attachments: Sequence[Attachment] = (),
        model: GivenModel = None,
        workdir: str | Path | None = None,
        output_schema: Schema | None = None,
        steer: bool = False,
    ) -> Run:
        """Store a message, and return as soon as it is safe on disk.

        With a `source`, it continues the last thread between that source and the object.
        With `steer`, a run that is under way there reads it at its next step, and is returned.
        """
        message = intake.Message(
            po_name,
            content,
            source,
            thread_id,
            new_thread,
            workspace,
            client_request_id,
            attachments,
            model,
            workdir,
            output_schema,
            steer=steer,
        )
        return await self._take_in(message)

    async def _take_in(self, message: intake.Message) -> Run:
        engine = self._open_engine()
        place = await self.journal.write(intake.Submission(self.host, message).store, sync=True)
        await engine.take_up(place)
        return self.run(place.run_id or "")

    async def send(self, po_name: str, content: str, **options: Any) -> Run:
        """`submit`, then `wait`. A run that failed or waits for a person is returned too."""
        return await self.wait((await self.submit(po_name, content, **options)).run_id)

    async def wait(self, run_id: str, *, past: Collection[str] | None = ()) -> Run:
        """Until the run ends, or waits for a person on a request whose id is not in `past`.

        With `past=None`, until it ends.
        """
        engine, run = self._open_engine(), self.run(run_id)
        if not run.ended:
            engine.take_interest(run.thread_id)
        return await engine.waiters.wait(run, past)

    def events(
        self, run_id: str | None = None, *, after: int | None = None
    ) -> AsyncIterator[BusEvent | Delta | Run]:
        """Follow a run and its descendants from its start to its end, or else all from now on.

        The run itself comes when it starts to wait for a person, and last. `after` is an event id.
        """
        engine = self._open_engine()
        if run_id is None:
            return follow(self.host, None, self.journal.log.cursor() if after is None else after)
        if not (run := self.run(run_id)).ended:
            engine.take_interest(run.thread_id)
        return follow(self.host, run, after or 0)

    async def deliver(self, name: str, headers: Mapping[str, str], body: bytes) -> tuple[str, bool]:
        """Take in a webhook's delivery. Gives its run's id, and whether it had come before."""
        self._open_engine()
        place, duplicate = await webhooks.deliver(self.host, name, headers, body)
        return place.run_id or "", duplicate

    async def settle(self) -> None:
        """Finish what this process can, dispatched runs too, before a short-lived program exits."""
        await self._open_engine().settle()

    def run(self, run_id: str) -> Run:
        intake.check_type("`run_id`", run_id, str)
        return self.journal.read.run(run_id)

    async def requests(self) -> list[Request]:
        """The questions and approvals that wait for a person, oldest first."""
        return self.journal.read.requests()

    async def respond(self, request_id: str, response: str) -> Run:
        """Answer a request. Gives the root run of its tree, which goes on."""
        engine = self._open_engine()
        place = await intake.respond(self.host, request_id, response)
        engine.take_interest(place.thread_id)
        return self.run(place.tree_id or "")

    async def cancel(self, run_id: str) -> Run:
        """End a run and all its descendants. What has ended already stays as it is."""
        await intake.stop(self.host, self.run(run_id).run_id, "cancelled")
        return self.run(run_id)

    async def fork(
        self,
        run_id: str,
        at: int | None = None,
        *,
        prompt: str | None = None,
        message: str | None = None,
        result: str | None = None,
        model: GivenModel = None,
        workdir: str | Path | None = None,
    ) -> Run:
        """Start a new tree from step `at` of a run's tree, by default from the run's message.

        Returns once it is stored. Earlier steps are reused, and the original is left as it is.
        """
        from prompt_objects.runtime.fork import Edits, Fork

        self._open_engine()
        edits = Edits(prompt, message, result, model, workdir)
        fork = await asyncio.to_thread(Fork, self.host, self.run(run_id).run_id, at, edits)
        return self.run((await self.journal.write(fork.store, sync=True)).run_id or "")

    async def create_thread(
        self, po_name: str, *, name: str | None = None, workspace: str = DEFAULT_WORKSPACE
    ) -> Thread:
        self.registry.object(po_name)
        intake.check_label("thread's name", name)
        intake.check_label("workspace", workspace)
        opened = ThreadOpened(workspace_id=workspace, name=name)
        thread_id = await self.journal.write(
            lambda tx: intake.open_thread(tx, po_name, opened), sync=True
        )
        return self.journal.read.thread(thread_id)

    async def create_workspace(self, workspace: str) -> None:
        """A workspace also comes to be when a message first names it."""
        intake.check_label("workspace", workspace)
        await self.journal.write(
            lambda tx: add_workspace(tx.connection, workspace, tx.now), sync=True
        )

    def diagnostics(self) -> dict[str, Any]:
        """Counts and health, with no content."""
        return diagnose(self.host, self.timers)

    def _open_engine(self) -> Engine:
        if not self._engine:
            raise InvalidInput(
                "This environment is not open. Use `async with Environment(…) as env`, or in a "
                "web app, `lifespan=env.lifespan`."
            )
        return self._engine

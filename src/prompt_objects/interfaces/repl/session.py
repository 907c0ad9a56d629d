"""Whom the person is talking to, in which thread, and the sending of one message."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from prompt_objects.core.capability import Attachment
from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.environment.trial import Trial
from prompt_objects.interfaces.terminal.asking import show_with_command
from prompt_objects.interfaces.terminal.doors import Door, InProcess, Json
from prompt_objects.interfaces.terminal.following import Follower
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import complain, note, spent
from prompt_objects.interfaces.terminal.screens import open_screen, say_answer
from prompt_objects.journal.reader import DEFAULT_WORKSPACE
from prompt_objects.runtime.environment import Environment
from prompt_objects.runtime.intake import check_label

_USUAL_FIRST_OBJECTS = ("assistant", "coordinator", "greeter")


@dataclass
class Session:
    """`env_name` is how a command would name the environment."""

    env: Environment
    env_name: str
    keyboard: Keyboard
    source: str
    trial: Trial | None = None
    po_name: str = ""
    workspace: str = DEFAULT_WORKSPACE
    model: str | None = None
    shows_cascade: bool = True
    run_ids: list[str] = field(default_factory=list)
    # By object and workspace. None means that the next message starts a thread.
    _threads: dict[tuple[str, str], str | None] = field(default_factory=dict)

    def begin(
        self, po_name: str | None, workspace: str | None, thread_id: str | None, new_thread: bool
    ) -> None:
        self.enter(DEFAULT_WORKSPACE if workspace is None else workspace)
        if thread_id is not None:
            self.resume(thread_id)
            if po_name not in (None, self.po_name):
                raise InvalidInput(
                    f"That thread is with {self.po_name}, not {po_name}. Leave one of them out."
                )
        else:
            self.use(self._first_object() if po_name is None else po_name)
        if new_thread:
            self.thread_id = None

    def use(self, po_name: str) -> None:
        self.po_name = self.env.registry.object(po_name).name

    def enter(self, workspace: str) -> None:
        check_label("workspace", workspace)
        self.workspace = workspace

    def resume(self, thread_id: str) -> None:
        thread = self.env.journal.read.thread(thread_id)
        self.use(thread.po_name)
        self.workspace = thread.workspace_session_id
        self.thread_id = thread.id

    @property
    def thread_id(self) -> str | None:
        key = (self.po_name, self.workspace)
        if key not in self._threads:
            self._threads[key] = self.env.journal.read.last_thread_id(self.source, *key)
        return self._threads[key]

    @thread_id.setter
    def thread_id(self, thread_id: str | None) -> None:
        self._threads[self.po_name, self.workspace] = thread_id

    async def model_in_use(self) -> str:
        return await self.env.host.choose_model(self.env.registry.object(self.po_name), self.model)

    async def send(
        self, text: str, attachments: Sequence[Attachment] = (), *, steer: bool = False
    ) -> Json:
        door, began = InProcess(self.env), time.monotonic()
        start = self._submit(door, text, attachments, steer)
        return self._report(await self._follower(door).follow(start), began)

    async def fork(self, run_id: str, **edits: Any) -> Json:
        """The conversation goes on in the fork."""
        door, began = InProcess(self.env), time.monotonic()
        run = await self._follower(door).follow(door.fork(run_id, model=self.model, **edits))
        self.resume(run["thread_id"])
        self.run_ids.append(run["run_id"])
        return self._report(run, began)

    def last_run_id(self) -> str:
        if not (runs := self.thread_id and self.env.journal.read.runs(1, thread_id=self.thread_id)):
            raise NotFound("This thread has no run yet. Send a message first.")
        return runs[0].run_id

    async def answer(self, request: Json) -> None:
        """Ask a request, then follow its run if that is in this thread or started here."""
        door = InProcess(self.env)
        follower, root_id = self._follower(door), request["root_run_id"]
        root = door.run(root_id)
        await follower.answer(request)
        if not root["ended_at"] and (
            root_id in self.run_ids or root["thread_id"] == self.thread_id
        ):
            began = time.monotonic()
            self._report(await follower.follow(asyncio.sleep(0, root)), began)
        else:
            note(f"Run {request['run_id'][:8]} goes on. /log shows what it does.", dim=True)

    async def _submit(
        self, door: Door, text: str, attachments: Sequence[Attachment], steer: bool
    ) -> Json:
        run = await door.submit(
            self.po_name,
            text,
            source=self.source,
            thread_id=self.thread_id,
            new_thread=self.thread_id is None,
            workspace=self.workspace,
            model=self.model,
            attachments=attachments,
            steer=steer and self.thread_id is not None,
        )
        self.thread_id = run["thread_id"]
        if run["run_id"] not in self.run_ids:
            self.run_ids.append(run["run_id"])
        return run

    def _follower(self, door: Door) -> Follower:
        screen = open_screen(remarks=True)

        def cascade(event: Json, depth: int) -> None:
            # The person's own message, the answer and the questions are shown in full elsewhere.
            if self.shows_cascade and depth and event["kind"] not in ("question", "response"):
                route = f"{event['from']} → {event['to']}"
                screen.line(f"{'│ ' * depth}{route}: {event['summary']}", dim=True)

        return Follower(door, screen, self.keyboard, cascade)

    def _report(self, run: Json, began: float) -> Json:
        match run["status"]:
            case "completed":
                say_answer(run["response"] or "")
            case "failed":
                complain(run["error"]["message"])
            case "cancelled":
                note("Cancelled.", fg="yellow")
            case _ if self.keyboard.is_terminal:
                note("It goes on waiting. /requests asks again.", fg="yellow")
            case _:
                for request in run["requests"]:
                    show_with_command(request, self.env_name, note)
        if self.keyboard.is_terminal and run["usage"]["calls"]:
            note(f"{time.monotonic() - began:.1f}s · {spent(run['usage'])}", dim=True)
        return run

    def _first_object(self) -> str:
        definitions = self.env.registry.definitions
        wanted = (definitions.manifest.default_po, *_USUAL_FIRST_OBJECTS, *definitions.objects)
        for name in wanted:
            if name and name in definitions.objects:
                return name
        if definitions.problems:
            raise NotFound(f"No object loads. {definitions.problems[0]}")
        folder = (self.trial.original if self.trial else self.env.location).objects
        raise NotFound(
            f"There are no objects in {folder}. Add a markdown file there, or start from a "
            "template: prompt_objects env create NAME --template demo"
        )

"""Whom the person is talking to, in which thread and workspace, and with which model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Literal

from prompt_objects.app.app import App
from prompt_objects.app.environments import first_object
from prompt_objects.core.capability import Attachment
from prompt_objects.core.errors import InvalidInput, NotFound, PromptObjectsError
from prompt_objects.core.views import DEFAULT_WORKSPACE, Run
from prompt_objects.runtime.intake import check_label


@dataclass
class ChatSession:
    """One person's place in an environment, for the REPL and the full-screen interface."""

    env: App
    source: str
    _: KW_ONLY
    po_name: str = ""
    workspace: str = DEFAULT_WORKSPACE
    model: str | None = None
    run_ids: list[str] = field(default_factory=list)
    # By object and workspace. None means that the next message starts a thread.
    _threads: dict[tuple[str, str], str | None] = field(default_factory=dict)

    def begin(
        self, po: str | None, workspace: str | None, thread_id: str | None, new_thread: bool = False
    ) -> None:
        self.enter(DEFAULT_WORKSPACE if workspace is None else workspace)
        if thread_id is not None:
            self.resume(thread_id)
            if po not in (None, self.po_name):
                raise InvalidInput(
                    f"That thread is with {self.po_name}, not {po}. Leave one of them out."
                )
        else:
            self.use(
                first_object(self.env.registry.definitions, self.env.location) if po is None else po
            )
        if new_thread:
            self.thread_id = None

    def use(self, po_name: str) -> None:
        self.po_name = self.env.registry.object(po_name).name

    def enter(self, workspace: str) -> None:
        check_label("workspace", workspace)
        self.workspace = workspace

    def resume(self, thread_id: str) -> None:
        thread = self.env.read.thread(thread_id)
        self.use(thread.po_name)
        self.workspace = thread.workspace_session_id
        self.thread_id = thread.id

    @property
    def thread_id(self) -> str | None:
        key = (self.po_name, self.workspace)
        if key not in self._threads:
            self._threads[key] = self.env.read.last_thread_id(self.source, *key)
        return self._threads[key]

    @thread_id.setter
    def thread_id(self, thread_id: str | None) -> None:
        self._threads[self.po_name, self.workspace] = thread_id

    def leave_erased_thread(self) -> str | None:
        """If the thread is gone, the next message starts one. Gives the words to say so."""
        if thread_id := self.thread_id:
            try:
                self.env.read.thread(thread_id)
            except NotFound:
                self.thread_id = None
                return f"Thread {thread_id[:8]} has been erased. This is a new thread."
        return None

    def runs(self) -> list[Run]:
        """Those that were started here, but for any that have been erased."""
        found = []
        for run_id in self.run_ids:
            with suppress(NotFound):
                found.append(self.env.run(run_id))
        return found

    async def model_in_use(self) -> str:
        return await self.env.models.choose(self.env.registry.object(self.po_name), self.model)

    async def use_model(self, spec: str) -> None:
        """Opens it first, so that a wrong name or key changes nothing."""
        await self.env.models.pool.get(spec)
        self.model = self.env.models.pool.id_of(spec)

    async def warm_up(self) -> None:
        """Load the provider's library while the person types. A message reports any failure."""
        with suppress(PromptObjectsError):
            await self.env.models.pool.get(await self.model_in_use())

    async def submit(
        self, text: str, attachments: Sequence[Attachment] = (), *, steer: bool = False
    ) -> Run:
        key = (self.po_name, self.workspace)  # The person may switch objects meanwhile.
        run = await self.env.submit(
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
        self._threads[key] = run.thread_id
        return self._started(run)

    async def retry(self) -> Run:
        return self._started(await self.env.retry(self.last_run_id(), self.model))

    def last_run_id(self) -> str:
        if not (runs := self.thread_id and self.env.read.runs(1, thread_id=self.thread_id)):
            raise NotFound("This thread has no run yet. Send a message first.")
        return runs[0].run_id

    def last_answer_id(self) -> str:
        return self.env.read.last_answer_id(self.thread_id)

    def changed_run_id(self, to: Literal["diff", "undo", "redo"]) -> str:
        """Undo walks back through the thread's runs, and redo forward again, as in an editor."""
        changed = self.env.checkpoints.in_thread(self.thread_id) if self.thread_id else []
        if not changed:
            raise NotFound("No run in this thread has changed files.")
        if to == "redo":
            in_a_row = [*takewhile(lambda each: each.state != "applied", reversed(changed))]
            changed = in_a_row or [each for each in changed if each.state != "applied"]
        elif to == "undo":
            changed = [each for each in changed if each.state != "undone"]
        if not changed:
            raise NotFound(f"This thread has no changes to files that are left to {to}.")
        return changed[-1].root_run_id

    def _started(self, run: Run) -> Run:
        if run.run_id not in self.run_ids:
            self.run_ids.append(run.run_id)
        return run

    @property
    def objects_folder(self) -> Path:
        return self.env.location.objects

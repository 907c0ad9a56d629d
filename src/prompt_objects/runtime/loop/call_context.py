"""The context of one call. Its requests are numbered, so that entering it again repeats none."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import JsonValue

from prompt_objects.capabilities.sandbox import LearnedCapability, run_learned
from prompt_objects.core import events as ev
from prompt_objects.core.capability import Attachment, Question, Result, Wait
from prompt_objects.core.context import Boundaries, EnvData, LearnedResult
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import Denied, InvalidInput, NotFound, suggest
from prompt_objects.core.quotations import RecallRequest
from prompt_objects.core.text import digest
from prompt_objects.core.verdicts import Verdict
from prompt_objects.core.views import Run
from prompt_objects.journal.views.recall import Asker, recall
from prompt_objects.runtime.artifacts import Rendering
from prompt_objects.runtime.env_data import WorkspaceData
from prompt_objects.runtime.intake import check_type
from prompt_objects.runtime.loop.call_cases import run_cases
from prompt_objects.runtime.loop.call_files import CallFiles
from prompt_objects.runtime.loop.call_marks import CallMarks
from prompt_objects.runtime.loop.call_results import longest_shown
from prompt_objects.runtime.loop.call_sandbox import CallSandbox
from prompt_objects.runtime.loop.call_schedules import CallSchedules
from prompt_objects.runtime.loop.delegation import delegate
from prompt_objects.runtime.loop.execution import Execution
from prompt_objects.runtime.loop.notices import store_notice
from prompt_objects.runtime.loop.tool_offer import load_tools
from prompt_objects.runtime.process.blocking import in_own_thread, must_be_awaited
from prompt_objects.runtime.process.children import MARK, call_mark

T = TypeVar("T")
MakeCall = Callable[[str, str, str], Awaitable[Result | Wait]]

_DEEPEST_CALL = 8


class RunningCall:
    def __init__(
        self, execution: Execution, call_id: str, make_call: MakeCall, marks: CallMarks
    ) -> None:
        self._execution, self._host = execution, execution.host
        self._call_id, self._make_call, self._marks = call_id, make_call, marks
        self._effects = (f"{call_id}#{number}" for number in count())
        self.threads: list[asyncio.Future[Any]] = []
        self.blobs: list[bytes] = []
        self.caller: PromptObject = execution.po
        self.source = execution.po.name
        self.registry = execution.host.registry()
        self.definitions = self.registry.definitions
        self.workdir = Path(execution.settings.workdir)
        self.files = CallFiles(self._host, self.workdir, marks)
        self.sandbox = CallSandbox(execution, self)
        self.resumed = execution.run.call(call_id).resumed
        self.called_by_code = "/" in call_id
        self.env_data: EnvData = WorkspaceData(
            self._host, execution.workspace_id, self._store_data, marks.of_text, marks.note
        )

    @cached_property
    def boundaries(self) -> Boundaries:
        secrets, manifest = self._host.secrets(), self._host.manifest
        return Boundaries(
            workdir=self.workdir,
            allow_hosts=manifest.allow_hosts,
            redirect_hosts=manifest.trusted_hosts if self._marks.decision.trusted_only else None,
            own_ports=self._host.server_ports(),
            secrets=secrets.usable,
            withheld=secrets.withheld,
        )

    @property
    def schedules(self) -> CallSchedules:
        return CallSchedules(self._execution, self._call_id, self._marks, self)

    @property
    def scratch(self) -> Path:
        folder = self._host.location.scratch(self._execution.workspace_id)
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    @property
    def unique(self) -> str:
        return digest(call_mark(self._execution.run_id, self._call_id))

    def now(self) -> float:
        return self._host.clock()

    def secret(self, name: str) -> str:
        return self._host.secrets().value(name)

    def child_environment(self) -> dict[str, str]:
        mark = call_mark(self._execution.run_id, self._call_id)
        return self._host.secrets().child_variables() | {MARK: mark}

    async def run_blocking(self, function: Callable[[], T]) -> T:
        self.threads.append(thread := in_own_thread(function))
        return await asyncio.shield(thread)

    async def ask(self, question: Question) -> str | Wait:
        effect, run = next(self._effects), self._execution.run
        if not isinstance(asked := run.effects.get(effect), ev.Asked):
            asked = ev.Asked(effect=effect, request_id=str(uuid4()), question=question)
            await self._execution.record(asked, sync=True)
        return run.answers.get(asked.request_id) or Wait(request_id=asked.request_id)

    async def notify(self, text: str, file: Attachment | None = None) -> None:
        if (effect := next(self._effects)) not in self._execution.run.effects:
            await store_notice(self._execution, effect, text, file)

    async def dispatch(self, po_name: str, message: str) -> str:
        return await self._delegate(po_name, message)

    async def _delegate(self, po_name: str, message: str, request_id: str | None = None) -> str:
        check_type("message", message, str)
        effect, mark = next(self._effects), self._marks.of_text(message)
        return await delegate(
            self._execution, self._call_id, effect, po_name, message, mark, request_id
        )

    @must_be_awaited
    async def send(
        self,
        po_name: str,
        content: str,
        *,
        client_request_id: str | None = None,
        conversation: str | None = None,
        workspace: str | None = None,
        attachments: Sequence[Attachment] = (),
        wait: bool = False,
    ) -> Run:
        """The new run is a child of this one, so that it cannot escape the tree's budget."""
        if conversation is not None or workspace is not None or attachments or wait:
            raise InvalidInput(
                "Only a service can give `conversation`, `workspace`, `attachments` or `wait`. A "
                "primitive sends text, to a new thread in its caller's workspace. For the answer, "
                "return the run's `run_id`, which the object can give to join_runs."
            )
        run_id = await self._delegate(po_name, content, client_request_id)
        return self._heard(self._host.journal.read.run(run_id))

    def dispatched(self, run_id: str) -> Run:
        try:
            run = self._host.journal.read.run(run_id)
        except NotFound:
            run = None
        if run and run.parent_thread_id in self._execution.thread.origins:
            if not run.ended:
                raise Denied(
                    f"Run {run_id} is of the tree that this one was forked from, and has not "
                    "ended. Dispatch it anew."
                )
        elif not run or run.parent_thread_id != self._execution.place.thread_id:
            raise NotFound(
                f"No run {run_id!r} was dispatched from this thread. "
                "Use a run_id that dispatch_po gave you."
            )
        return self._heard(run)

    def _heard(self, child: Run) -> Run:
        """A child's answer, or its error, carries the marks of its thread."""
        if child.ended:
            marks = self._host.journal.log.marks(child.thread_id)
            self._marks.note(
                marks.of_text(child.response or "") if marks.addresses else marks.sources
            )
        return child

    async def call(self, name: str, arguments: dict[str, Any], *, step: int) -> Result | Wait:
        if self._call_id.count("/") >= _DEEPEST_CALL:
            raise Denied(
                f"Primitives may call each other {_DEEPEST_CALL} deep. Use a loop instead."
            )
        return await self._make_call(f"{self._call_id}/{step}", name, json.dumps(arguments))

    async def render(
        self, title: str, html: str, mode: ev.ArtifactMode, data_keys: Sequence[str]
    ) -> ev.ArtifactRendered:
        effect, execution = next(self._effects), self._execution
        if effect not in execution.run.effects:
            rendering = Rendering.of(self._host, title, html, mode, data_keys)
            await execution.write(
                lambda tx: rendering.store(tx, execution.place, execution.workspace_id, effect)
            )
        rendered = execution.run.effects[effect]
        assert isinstance(rendered, ev.ArtifactRendered)
        return rendered

    @must_be_awaited
    async def render_artifact(
        self, title: str, html: str, *, data_keys: Sequence[str] = ()
    ) -> None:
        await self.render(title, html, "replace", data_keys)

    @must_be_awaited
    async def run_learned(self, name: str, /, **arguments: JsonValue) -> LearnedResult:
        known = self.definitions.learned
        if name not in known:
            raise NotFound(f"There is no learned primitive {name[:80]!r}. {suggest(name, known)}")
        bound = LearnedCapability(known[name]).bind(arguments)
        printed: list[str] = []
        result = await run_learned(
            known[name], bound, self, host_calls=False, on_print=printed.append
        )
        assert isinstance(result, Result)
        text = LearnedResult(result.text)
        text.printed = "".join(printed)
        return text

    async def recall(self, request: RecallRequest) -> str:
        execution = self._execution
        asker = Asker(
            execution.workspace_id,
            execution.place.thread_id,
            summarised=execution.thread.history.summarised,
            message=execution.run.queued_seq,
            room=longest_shown(execution),
            now=self.now(),
            zone=self._host.manifest.timezone,
        )
        journal = self._host.journal
        await journal.update_index()
        text, mark = await asyncio.to_thread(recall, journal.database, asker, request)
        self._marks.note(mark)
        return text

    async def run_cases(self, po: PromptObject) -> Verdict | Result | Wait:
        if isinstance(outcome := await run_cases(self._execution, self._call_id, po), Verdict):
            self._marks.note(outcome.mark)
        return outcome

    async def load_tools(self, names: Sequence[str], search: str) -> Result:
        return await load_tools(self._execution, names, search)

    async def put_blob(self, data: bytes) -> str:
        self.blobs.append(data)
        return digest(data)

    def read_blob(self, blob: str) -> bytes:
        return self._host.journal.log.blob(blob)

    def full_result(self, call_id: str) -> str:
        cut = self._execution.thread.cut_results
        if call_id not in cut:
            raise NotFound(
                f"No cut or dropped result has the call_id {call_id!r}. {suggest(call_id, cut)}"
            )
        return self.read_blob(cut[call_id]).decode()

    async def _store_data(self, change: ev.DataChanged) -> bool:
        effect = next(self._effects)
        if effect in self._execution.run.effects:
            return True
        if change.deleted and (
            self._made_later_request(effect) or not await self.env_data.entry(change.key)
        ):
            return False
        await self._execution.record(change.model_copy(update={"effect": effect}))
        return True

    def _made_later_request(self, effect: str) -> bool:
        """Whether an earlier attempt got beyond this request. Deleting nothing leaves no event."""
        own = (each.removeprefix(f"{self._call_id}#") for each in self._execution.run.effects)
        return any(each.isdecimal() and int(each) > int(effect.rpartition("#")[2]) for each in own)

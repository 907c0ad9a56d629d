"""Trying cases side by side, each in a scratch workspace, all within one budget."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from prompt_objects.capabilities.policy import is_harmless
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core import events as ev
from prompt_objects.core.capability import Result, Wait
from prompt_objects.core.conversation import AssistantTurn, Text, UserTurn
from prompt_objects.core.errors import InvalidInput, NotFound, PromptObjectsError, suggest
from prompt_objects.core.fold import ThreadState
from prompt_objects.core.text import as_text, clip, one_line
from prompt_objects.core.verdicts import CaseResult, Used
from prompt_objects.core.views import Run, Usage
from prompt_objects.environment.formats.case_file import Case
from prompt_objects.environment.loading.cases import FiledCase
from prompt_objects.features.evals.budget import BudgetSpent, CaseBudget
from prompt_objects.features.evals.expectations import ObservedCall, unmet_expectations
from prompt_objects.features.evals.scratch import CALLER, JUDGE, TEACHER, ScratchRuntime
from prompt_objects.features.evals.stubs import Stubs
from prompt_objects.journal.ledger import Spend
from prompt_objects.journal.transaction import Transaction
from prompt_objects.journal.views.spend import SpendReader
from prompt_objects.journal.views.transcript import tool_call
from prompt_objects.runtime.env_data import WorkspaceData
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import Submission
from prompt_objects.runtime.limits.budget import Stopwatch
from prompt_objects.runtime.loop.calls import make_call
from prompt_objects.runtime.loop.engine import Engine
from prompt_objects.runtime.loop.execution import Execution

# A run that fails with one of these codes says nothing about the object.
_NOT_ITS_FAULT = (
    *("auth", "unknown_model", "rate_limit", "unavailable", "no_model", "storage", "internal"),
    BudgetSpent.code,
)
_LONGEST_SHOWN = 20_000


@asynccontextmanager
async def open_runner(
    host: Host, budget: CaseBudget, workdir: Path, judge: str | None
) -> AsyncIterator["CaseRunner"]:
    with TemporaryDirectory(prefix="prompt-objects-") as folder:
        scratch = ScratchRuntime(host, Path(folder), budget)
        scratch.host.open()
        engine = Engine(scratch.host, scratch.hooks, adopts_all=False)
        try:
            yield CaseRunner(scratch, engine, workdir, judge)
        finally:
            await engine.drain(0)
            await scratch.host.close()


class CaseRunner:
    def __init__(
        self, scratch: ScratchRuntime, engine: Engine, workdir: Path, judge: str | None
    ) -> None:
        self._scratch, self._host, self._engine = scratch, scratch.host, engine
        self.workdir, self.judge, self.budget = workdir, judge, scratch.budget
        # More at once would only queue, and a budget that ran out would leave them all half done.
        self._turns = asyncio.Semaphore(self._host.manifest.limits.provider_calls)

    @property
    def spend(self) -> Spend:
        with self._host.journal.ledger() as ledger:
            return ledger.total_spend()

    @property
    def usage(self) -> Usage:
        return self._host.journal.read.total_usage()

    @property
    def by_model(self) -> dict[str, Used]:
        return SpendReader(self._host.journal).by_model()

    async def try_all(
        self,
        registry: Registry,
        tries: Sequence[tuple[FiledCase, str | None]],
        on_result: Callable[[int, CaseResult], Awaitable[None]] | None = None,
    ) -> list[CaseResult]:
        """Run each case with its model, on these definitions. `on_result` gets each as it ends."""

        async def attempt(index: int) -> CaseResult:
            result = await self._try(*tries[index])
            if on_result:
                await on_result(index, result)
            return result

        self._scratch.use(registry)
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(attempt(index)) for index in range(len(tries))]
        return [task.result() for task in tasks]

    async def _try(self, filed: FiledCase, model: str | None) -> CaseResult:
        case, workspace = filed.case, str(uuid4())
        known: dict[str, Any] = {"subject": filed.subject, "name": case.title, "path": filed.path}
        known["message"] = message = case.message or as_text(case.input)
        async with self._turns:
            began = time.monotonic()
            try:
                await self._set_up(workspace, case)
                if filed.kind == "object":
                    po = self._host.registry().object(filed.subject)
                    known["model"] = await self._host.models.choose(po, model)
                    run = await self._send(po.name, message, model, workspace, case)
                    known["usage"] = run.usage
                    marks = self._host.journal.log.marks(run.thread_id)
                    known["read_outside"] = bool(marks.sources.outside)
                    run_id, answer = run.run_id, _answer(run)
                else:
                    run_id, answer = await self._call(filed.subject, case, workspace)
                made = [*self._calls_made(run_id)]
                known["seconds"] = round(time.monotonic() - began, 3)
                is_whole = filed.subject == TEACHER  # Its reply becomes a prompt.
                known["response"] = answer.text if is_whole else clip(answer.text, _LONGEST_SHOWN)
                known["read_live"] = self._scratch.stubs[workspace].read_live
                known["calls"] = tuple(map(str, made))
                known["results"] = tuple(self._results(run_id))
                reasons = [*unmet_expectations(case.expect, made, answer.text, answer.is_error)]
                for requirement in () if reasons else case.expect.judge:
                    reasons += await self._judged(requirement, message, answer.text, model)
                if reasons and (outage := self._outage(run_id)):
                    # As a failure, it would be kept, and the next prompt would seem to mend it.
                    if case.example:
                        raise PromptObjectsError(outage)
                    known["read_live"] = True
            except PromptObjectsError as error:
                known.setdefault("seconds", round(time.monotonic() - began, 3))
                return CaseResult(**known, status="error", reasons=(str(error),))
        return CaseResult(**known, status="failed" if reasons else "passed", reasons=tuple(reasons))

    async def _set_up(self, workspace: str, case: Case) -> None:
        self._scratch.stubs[workspace] = Stubs(case.stubs)
        for key, value in case.env_data.items():
            await WorkspaceData.outside_run(self._host, workspace, "human").put(key, value)

    async def _send(
        self, po_name: str, text: str, model: str | None, workspace: str, case: Case | None = None
    ) -> Run:
        thread_id = str(uuid4())
        submission = Submission(
            self._host,
            po_name,
            text,
            thread_id=thread_id,
            model=model,
            workdir=self.workdir,
            output_schema=case.output_schema if case else None,
        )

        def store(tx: Transaction) -> ev.Place:
            thread = ev.Place(thread_id, po_name)
            tx.append(thread, ev.ThreadOpened(workspace_id=workspace))
            for each in case.earlier if case else ():
                turns = (UserTurn(each.message), AssistantTurn("", (Text(text=each.answer),)))
                tx.append(thread, ev.Inherited(turns=turns))
            return submission.store(tx)

        run_id = (await self._host.journal.write(store)).run_id or ""
        await self._engine.waiters.wait(self._host.journal.read.run(run_id), None)
        # Dispatched work that it did not wait for is not part of its answer.
        await self._host.journal.write(lambda tx: tx.end_subtree(run_id, "cancelled", None))
        return self._host.journal.read.run(run_id)

    async def _call(self, name: str, case: Case, workspace: str) -> tuple[str, Result]:
        """Call a primitive directly, in a run that no engine advances."""
        host, registry = self._host, self._host.registry()
        if not (primitive := registry.find(name)) or registry.kind(name) == "object":
            raise NotFound(f"There is no primitive {name!r}. {suggest(name, registry.names())}")
        if not is_harmless(primitive):
            raise InvalidInput(f"{name} is guarded or has effects, so no case may run it.")
        submission = Submission(host, CALLER, name, workspace=workspace, workdir=self.workdir)

        def store(tx: Transaction) -> Any:
            place = submission.store(tx)
            tx.ledger.set_owner(place.tree_id or "", CALLER)
            return tx.ledger.head(place.thread_id)

        head, thread = await host.journal.write(store), ThreadState()
        thread.apply(host.journal.log.thread(head.place.thread_id))
        stopwatch = Stopwatch(0, head.settings.deadline, lambda: None)
        runtime = replace(self._engine.runtime, on_storage_error=_give_up)
        execution = Execution(runtime, head, thread, stopwatch)
        outcome = await make_call(execution, "case", name, as_text(case.input))
        if isinstance(outcome, Wait):
            raise InvalidInput(f"{name} calls an object. Give the case a stub for that object.")
        return execution.run_id, outcome

    def _calls_made(self, run_id: str) -> Iterator[ObservedCall]:
        asked = {}
        kinds = ("model_replied", "call_started", "call_finished")
        for entry in self._host.journal.log.of_run(run_id, kinds):
            match event := entry.event:
                case ev.ModelReplied():
                    for call in AssistantTurn(event.model, event.parts).calls:
                        asked[entry.place.run_id, call.id] = tool_call(call).arguments
                case ev.CallStarted(resumed=False) if event.call_id != "case":
                    yield ObservedCall(event.name, event.arguments)
                case ev.CallFinished(outcome="invalid"):
                    given = asked.get((entry.place.run_id, event.call_id))
                    yield ObservedCall(
                        event.name, given if isinstance(given, dict) else {}, valid=False
                    )

    def _results(self, run_id: str) -> Iterator[str]:
        for entry in self._host.journal.log.of_run(run_id, ("call_finished",)):
            if isinstance(event := entry.event, ev.CallFinished):
                yield f"{event.name}: {one_line(event.text, 300)}"

    def _outage(self, run_id: str) -> str | None:
        """What kept a delegate from running. Its caller goes on, and may then answer wrongly."""
        for entry in self._host.journal.log.of_run(run_id, ("run_ended",)):
            error = entry.event.error if isinstance(entry.event, ev.RunEnded) else None
            if error and error.code in _NOT_ITS_FAULT:
                return error.message
        return None

    async def _judged(
        self, requirement: str, message: str, answer: str, model: str | None
    ) -> list[str]:
        question = (
            f"<message>\n{clip(message, _LONGEST_SHOWN)}\n</message>\n\n"
            f"<answer>\n{clip(answer, _LONGEST_SHOWN)}\n</answer>\n\n"
            f"The requirement: {requirement}"
        )
        said = _answer(await self._send(JUDGE, question, self.judge or model, JUDGE))
        words = re.findall(r"\b(?:PASS|FAIL)\b|(?i:\b(?:pass|fail)(?=\W*$))", said.text)
        if said.is_error or not words:
            raise InvalidInput(
                f"The judge gave no verdict, but said: {one_line(said.text)} "
                "Choose a stronger model to judge."
            )
        if words[-1].upper() == "PASS":
            return []
        return [f"It should meet {one_line(requirement)!r}. The judge: {one_line(said.text, 500)}"]


def _answer(run: Run) -> Result:
    if run.error and run.error.code in _NOT_ITS_FAULT:
        raise PromptObjectsError(run.error.message)
    return Result.error(run.error.message) if run.error else Result(run.response or "")


def _give_up(error: Exception) -> None:
    raise error

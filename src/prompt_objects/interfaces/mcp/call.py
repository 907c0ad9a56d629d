"""One tool call, and its following of a run. A call never outlasts `PATIENCE`; its run goes on."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from mcp import MCPError, types
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel

from prompt_objects.app import App
from prompt_objects.core.errors import Conflict
from prompt_objects.core.racing import first_of
from prompt_objects.core.text import one_line
from prompt_objects.core.views import Request, Run
from prompt_objects.interfaces.mcp.asking import answer_in, can_be_asked, form_for
from prompt_objects.prompts.wire import Context

# Clients commonly give up on a call after a minute.
PATIENCE = 45.0
# And the SDK's gives up after ten rounds of questions.
_MOST_ROUNDS = 8


class Progress(BaseModel):
    """Since revision 2026-07-28 a question ends the call, and the client calls again with this."""

    run_id: str
    rounds: int = 0


class InputRequired(Exception):
    def __init__(self, result: types.InputRequiredResult) -> None:
        self.result = result


@dataclass
class Call:
    env: App
    context: Context
    params: types.CallToolRequestParams
    approves: bool
    """Whether the client's model may answer approvals."""
    stopping: asyncio.Event
    _deadline: float = field(default_factory=lambda: asyncio.get_running_loop().time() + PATIENCE)

    @property
    def source(self) -> str:
        hello = self.context.session.client_params
        name = "".join(filter(str.isprintable, hello.client_info.name if hello else ""))
        return f"mcp:{one_line(name) or 'client'}"

    @property
    def resumed(self) -> Progress | None:
        state = self.params.request_state
        return Progress.model_validate_json(state) if state else None

    async def follow(self, run_id: str) -> Run:
        """Until the run ends, time is up, or it waits for a person whom this client cannot ask."""
        reporting = asyncio.create_task(self._keep_reporting(run_id, reported := [0]))
        left = self._deadline - asyncio.get_running_loop().time()
        try:
            await first_of(self._see_through(run_id), self.stopping.wait(), timeout=left)
        finally:
            reporting.cancel()
        await self._report(run_id, reported)
        return self.env.run(run_id)

    async def _see_through(self, run_id: str) -> None:
        while not (run := await self.env.wait(run_id)).ended:
            request = next((each for each in run.requests if not each.secret), None)
            if not request or not can_be_asked(self.context.session.client_capabilities):
                return
            if (answer := await self._ask(run, request)) is not None:
                with suppress(Conflict):  # somebody else was quicker
                    await self.env.respond(request.id, answer)
            elif request in self.env.run(run_id).requests:
                return

    async def _ask(self, run: Run, request: Request) -> str | None:
        form = form_for(request)
        if self.context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            asking = self.context.session.elicit_form(
                form.message, form.requested_schema, self.context.request_id
            )
            with suppress(MCPError):
                return answer_in(await first_of(asking, self._closed(run.run_id, request)), request)
            return None
        rounds = self.resumed.rounds if self.resumed else 0
        given = self.params.input_responses or {}
        if request.id in given or rounds >= _MOST_ROUNDS:
            return answer_in(given.get(request.id), request)
        raise InputRequired(
            types.InputRequiredResult(
                input_requests={request.id: types.ElicitRequest(params=form)},
                request_state=Progress(run_id=run.run_id, rounds=rounds + 1).model_dump_json(),
            )
        )

    async def _closed(self, run_id: str, request: Request) -> None:
        """Until it has been answered elsewhere."""
        while True:
            change = self.env.read.next_change()
            if request not in self.env.run(run_id).requests:
                return
            await change.wait()

    async def _keep_reporting(self, run_id: str, reported: list[int]) -> None:
        while self._wants_progress:
            change = self.env.read.next_change()
            await self._report(run_id, reported)
            await change.wait()

    @property
    def _wants_progress(self) -> bool:
        return (self.context.meta or {}).get("progress_token") is not None

    async def _report(self, run_id: str, reported: list[int]) -> None:
        """`reported` holds the ids of the events that were told."""
        if self._wants_progress:
            for event in self.env.read.run_events(run_id, reported[-1]):
                reported.append(event.id)
                said = f"{event.sender} → {event.to}: {event.summary}"
                await self.context.session.report_progress(len(reported) - 1, message=said)

"""Seeing a run through: its progress, the questions that it asks, and Ctrl-C."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, NoReturn, TypeVar

from prompt_objects.core.errors import Conflict
from prompt_objects.core.plans import plan_in
from prompt_objects.core.racing import first_of
from prompt_objects.interfaces.terminal.asking import ask
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import note
from prompt_objects.interfaces.terminal.screens import Screen
from prompt_objects.interfaces.terminal.signals import Interrupted, interruptible
from prompt_objects.interfaces.terminal.transport import Json, Transport

T = TypeVar("T")

# Shows one bus event, given its depth: 0 between a person and the root run's object.
Cascade = Callable[[Json, int], None]

_WORKS_NEXT = ("message", "call", "result", "error", "answer", "failure", "response")


class Follower:
    """With no keyboard, nothing is asked, and a run that waits for a person is left waiting."""

    def __init__(
        self,
        transport: Transport,
        screen: Screen,
        keyboard: Keyboard | None,
        cascade: Cascade | None,
    ) -> None:
        self._transport, self._screen = transport, screen
        self._keyboard, self._cascade = keyboard, cascade
        self._depths: dict[str, int] = {}
        self.run_id: str | None = None

    async def follow(self, start: Awaitable[Json]) -> Json:
        """The run that `start` gives, once it has ended or nobody here can answer it."""
        # A message that is being stored cannot be called back, so Ctrl-C waits for its run's id.
        starting = asyncio.ensure_future(start)
        try:
            with interruptible():
                self.run_id = run_id = (await asyncio.shield(starting))["run_id"]
                return await self._converse(run_id)
        except Interrupted:
            return await self._cancel((await starting)["run_id"])

    async def settle(self, run_id: str) -> Json:
        """Finish what goes on beside a run that has ended or waits."""
        try:
            with interruptible():
                while True:
                    await self._showing(run_id, self._transport.settle())
                    if (run := self._transport.run(run_id))["ended_at"] or run["requests"]:
                        return run
                    await self._converse(run_id)  # its request was answered elsewhere
        except Interrupted:
            return await self._cancel(run_id)

    async def _cancel(self, run_id: str) -> Json:
        run = await self._transport.call("cancel", run_id)
        self._transport.relay(run_id, lambda _: None, self._screen)  # for a reply that it stopped
        return run

    async def _converse(self, run_id: str) -> Json:
        while True:
            run = await self._showing(run_id, self._transport.call("wait", run_id))
            if run["status"] == "queued":
                note("This message is queued behind an earlier one, which waits for a person.")
            if run["ended_at"] or not self._keyboard:
                return run
            try:
                await self.answer(run["requests"][0])
            except EOFError:
                return self._transport.run(run_id)

    async def answer(self, request: Json) -> None:
        """Ask here, unless it is answered elsewhere first."""
        assert self._keyboard
        with suppress(Conflict):
            response = await first_of(ask(request, self._keyboard), self._watch(request))
            await self._transport.call("respond", request["id"], response)
            return
        note("That was answered or withdrawn elsewhere.", fg="yellow")

    async def _watch(self, request: Json) -> NoReturn:
        while True:
            change = self._transport.change()
            if all(
                r["id"] != request["id"] for r in self._transport.run(request["run_id"])["requests"]
            ):
                raise Conflict
            await change()

    async def _showing(self, run_id: str, work: Coroutine[Any, Any, T]) -> T:
        async def relay() -> NoReturn:
            while True:
                change = self._transport.change()
                self._transport.relay(run_id, self._tell, self._screen)
                await change()

        with self._screen.shown():
            outcome: T = await first_of(work, relay())
            self._transport.relay(run_id, self._tell, self._screen)
        return outcome

    def _tell(self, event: Json) -> None:
        kind = event["kind"]
        if kind in _WORKS_NEXT and event["to"] != "human":
            self._screen.activity = f"{event['to']} is {'running' if kind == 'call' else 'working'}"
        if kind == "result" and (steps := plan_in(event["from"], event["message"])) is not None:
            self._screen.plan(event["run_id"], event["to"], steps)
        elif kind in ("answer", "failure") and event["run_id"] != self.run_id:
            self._screen.drop_plan(event["run_id"])
        if kind in ("retry", "notice"):
            self._screen.line(event["message"], fg="yellow")
        elif self._cascade:
            ends_or_starts_a_run = kind in ("message", "answer", "failure")
            self._cascade(event, self._depth(event["run_id"]) + (not ends_or_starts_a_run))

    def _depth(self, run_id: str) -> int:
        if run_id not in self._depths:
            parent = self._transport.run(run_id)["parent_run_id"]
            self._depths[run_id] = self._depth(parent) + 1 if parent else 0
        return self._depths[run_id]

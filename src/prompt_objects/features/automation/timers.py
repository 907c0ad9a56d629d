"""Objects that act on a schedule.

A tick and the move to the next slot are one transaction, so no slot fires twice. Slots that pass
during sleep, or while the last tick still runs, become one tick.
"""

import builtins
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel

from prompt_objects.core.clock_words import local_time
from prompt_objects.core.cron import next_slot, step_waited_out
from prompt_objects.core.definitions import Autonomous, PromptObject
from prompt_objects.core.durations import format_duration
from prompt_objects.core.errors import (
    Conflict,
    LimitReached,
    NotFound,
    PromptObjectsError,
    log,
    suggest,
)
from prompt_objects.core.marks import Mark, given
from prompt_objects.core.text import clip
from prompt_objects.core.views import Run, Timer
from prompt_objects.features.automation.timer_waits import spent_budget, with_wait
from prompt_objects.features.automation.watches import NOTHING, fingerprints
from prompt_objects.journal.ledger import Ledger
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.intake import Submission
from prompt_objects.runtime.process.blocking import in_own_thread

FAILURES_BEFORE_PAUSE = 5
_LONGEST_BACKOFF = 3600


class TimerState(BaseModel, frozen=True):
    # None means that `start_on_boot` decides. A person or repeated failures override it.
    paused: bool | None = None
    reason: str | None = None
    schedule: str = ""
    next_at: float = 0
    last_tick_at: float | None = None
    last_run_id: str | None = None
    last_run_counted: bool = True
    failures: int = 0
    watched: frozenset[str] = NOTHING

    def updated(self, **changes: object) -> "TimerState":
        return self.model_copy(update=changes)


@dataclass(frozen=True)
class ObjectTimer:
    name: str
    spec: Autonomous
    state: TimerState

    @property
    def schedule(self) -> str:
        if self.spec.interval:
            return f"every {format_duration(self.spec.interval)}"
        return f"cron {self.spec.cron} {self.spec.timezone or ''}".strip()

    @property
    def description(self) -> str:
        if not self.spec.watch:
            return self.schedule
        checked = "checked" if self.spec.interval else "checked by"
        return f"when {' or '.join(self.spec.watch)} changes, {checked} {self.schedule}"

    @property
    def paused(self) -> bool:
        return not self.spec.start_on_boot if self.state.paused is None else self.state.paused

    def local(self, at: float) -> datetime:
        return local_time(at, self.spec.timezone)

    def slot_after(self, now: float) -> float:
        if interval := self.spec.interval:
            on_time = (
                self.state.schedule == self.schedule and now < self.state.next_at + interval / 2
            )
            return (min(self.state.next_at, now) if on_time else now) + interval
        return next_slot(self.spec.cron or "", self.spec.timezone, now)

    def backoff(self, failures: int) -> float:
        first = self.spec.interval or 60
        return min(first * 2.0 ** min(failures - 1, 32), _LONGEST_BACKOFF) if failures else 0

    def is_stranded(self, now: float) -> bool:
        """Whether the next slot is so far off that a clock which ran ahead must have set it."""
        soon = now + step_waited_out(self.spec.cron)
        wait = max(self.spec.interval or 0, self.backoff(self.state.failures))
        if self.state.next_at <= soon + wait:
            return False
        return not self.spec.cron or self.state.next_at > self.slot_after(soon)

    def set_back(self, now: float) -> TimerState:
        next_at = max(self.slot_after(now), now + self.backoff(self.state.failures))
        # The next tick is told this time, and may look only for what is newer.
        last_tick_at = self.state.last_tick_at and min(self.state.last_tick_at, now)
        return self.state.updated(next_at=next_at, last_tick_at=last_tick_at)


class Timers:
    """Starts the ticks of objects with `autonomous`, and lets a person pause or run them."""

    _kind = "timer"
    _failures_before_pause: float = FAILURES_BEFORE_PAUSE

    def __init__(self, host: Host) -> None:
        self._host = host

    def list(self) -> builtins.list[Timer]:
        return [self._view(timer) for timer in self._all().values()]

    def stopped(self) -> Sequence[Timer]:
        """Those that have paused themselves."""
        return [t for t in self.list() if t.paused and t.failures >= FAILURES_BEFORE_PAUSE]

    async def pause(self, po_name: str) -> Timer:
        return await self._switch(po_name, paused=True, reason="Paused by a person.")

    async def resume(self, po_name: str) -> Timer:
        # Clearing the stored schedule makes the next slot count from now.
        return await self._switch(po_name, paused=False, reason=None, failures=0, schedule="")

    async def run(self, po_name: str) -> Run:
        """Tick now, whatever the schedule says."""
        timer = self._one(po_name)
        if self._is_ticking(timer) or not (run_id := await self._tick(timer, timer.state)):
            raise Conflict(
                f"The last tick of {po_name} has not ended. Wait for it, answer it or cancel it."
            )
        return self._host.journal.read.run(run_id)

    async def fire_due(self) -> None:
        for timer in self._all().values():
            now, state = self._host.clock(), timer.state
            if not state.last_run_counted and not self._is_ticking(timer):
                await self._save(timer, self._after_tick(timer))
            elif timer.paused:
                continue
            elif state.schedule != timer.schedule:
                await self._save(
                    timer, state.updated(schedule=timer.schedule, next_at=timer.slot_after(now))
                )
            elif timer.is_stranded(now):
                await self._save(timer, timer.set_back(now))
            elif now >= state.next_at and state.last_run_counted:
                await self._fire(timer)

    async def _fire(self, timer: ObjectTimer) -> None:
        state = timer.state.updated(next_at=timer.slot_after(self._host.clock()))
        overrun = self._daily_overrun(timer)
        try:
            watched = await self._watched(timer)
            # One tick fails with the spent budget, for the record; the rest are skipped.
            if overrun and state.reason == str(overrun):
                await self._save(timer, state)
            elif timer.spec.watch and watched <= state.watched:
                await self._save(timer, state.updated(watched=watched))
            else:
                await self._tick(timer, state.updated(watched=watched))
        except PromptObjectsError as error:
            await self._save(timer, self._after_failure(timer, str(error)))

    async def _tick(self, timer: ObjectTimer, state: TimerState) -> str | None:
        now = self._host.clock()
        submission = self._submission(timer, now)

        def write(tx: Transaction) -> str | None:
            if self._states(tx.ledger).get(timer.name, TimerState()) != timer.state:
                return None
            run_id = submission.store(tx).run_id
            ticked = state.updated(last_tick_at=now, last_run_id=run_id, last_run_counted=False)
            tx.ledger.set_background_state(self._kind, timer.name, ticked.model_dump_json())
            return run_id

        return await self._host.journal.write(write, sync=True)

    def _submission(self, timer: ObjectTimer, now: float) -> Submission:
        # A thread for each tick keeps its context bounded however long the timer runs.
        (text, mark), source = self._message(timer, now), f"timer:{timer.name}"
        return Submission(self._host, timer.name, text, mark=mark, source=source, new_thread=True)

    def _message(self, timer: ObjectTimer, now: float) -> tuple[str, Mark]:
        before = timer.state.last_tick_at
        previous = timer.local(before).isoformat(timespec="seconds") if before else "none"
        lines = [
            timer.spec.prompt or "Your timer ticked. Do your regular work.",
            "",
            f"Time now: {timer.local(now).isoformat(timespec='seconds')}",
            f"Previous tick: {previous}",
        ]
        journal, mark = self._host.journal, given(timer.spec.prompt)
        if (last := self._last_tick(timer)) and last.response:
            lines.append(f"Your answer then: {clip(last.response, 2000)}")
            mark |= journal.log.marks(last.thread_id).of_text(lines[-1])
        return "\n".join(lines), mark

    def _after_tick(self, timer: ObjectTimer) -> TimerState:
        error = last.error if (last := self._last_tick(timer)) else None
        state = timer.state.updated(last_run_counted=True)
        if not error:
            return state.updated(failures=0, reason=state.reason if timer.paused else None)
        overrun = self._daily_overrun(timer)
        if overrun and error.code == overrun.code:
            return state.updated(reason=str(overrun), watched=frozenset())
        return self._after_failure(timer, error.message)

    def _after_failure(self, timer: ObjectTimer, cause: str) -> TimerState:
        failures, now = timer.state.failures + 1, self._host.clock()
        # Forget the watched state, so that the change is handled by the next tick.
        state = timer.state.updated(last_run_counted=True, failures=failures, watched=frozenset())
        if failures >= self._failures_before_pause:
            reason = f"Paused after {failures} failed ticks in a row. The last: {cause}"
            log.warning("Timer of %s: %s", timer.name, reason)
            return state.updated(paused=True, reason=reason)
        next_at = max(state.next_at, now + timer.backoff(failures))
        return state.updated(next_at=next_at, reason=f"The last tick failed: {cause}")

    async def _watched(self, timer: ObjectTimer) -> frozenset[str]:
        if not timer.spec.watch:
            return NOTHING
        workdir, read = self._host.workdir(), self._host.journal.read
        return await in_own_thread(
            lambda: fingerprints(timer.name, timer.spec.watch, workdir, read)
        )

    def _daily_overrun(self, timer: ObjectTimer) -> LimitReached | None:
        return spent_budget(self._host, timer.name)

    def _last_tick(self, timer: ObjectTimer) -> Run | None:
        with suppress(NotFound):  # It has not ticked yet, or the tick has been erased.
            return self._host.journal.read.run(timer.state.last_run_id or "")
        return None

    def _is_ticking(self, timer: ObjectTimer) -> bool:
        with self._host.journal.ledger() as ledger:
            return bool(ledger.live_threads(timer.state.last_run_id or ""))

    async def _save(self, timer: ObjectTimer, state: TimerState) -> None:
        def write(tx: Transaction) -> None:
            # Write only if nobody, such as a person who paused it, has changed the state.
            if self._states(tx.ledger).get(timer.name, TimerState()) == timer.state:
                tx.ledger.set_background_state(self._kind, timer.name, state.model_dump_json())

        await self._host.journal.write(write)

    async def _switch(self, po_name: str, **changes: object) -> Timer:
        self._one(po_name)

        def write(tx: Transaction) -> None:
            state = self._states(tx.ledger).get(po_name, TimerState())
            tx.ledger.set_background_state(
                self._kind, po_name, state.updated(**changes).model_dump_json()
            )

        await self._host.journal.write(write, sync=True)
        return self._view(self._one(po_name))

    def _view(self, timer: ObjectTimer) -> Timer:
        overrun = None if timer.paused else self._daily_overrun(timer)
        return with_wait(self._host, _as_stored(timer), self._is_ticking(timer), overrun)

    def _spec(self, po: PromptObject) -> Autonomous | None:
        return po.autonomous

    def _all(self) -> dict[str, ObjectTimer]:
        definitions = self._host.registry(max_age=1).definitions
        objects = definitions.objects.values() if definitions.trusted else ()
        if not (specs := {po.name: spec for po in objects if (spec := self._spec(po))}):
            return {}
        with self._host.journal.ledger() as ledger:
            states = self._states(ledger)
        zone = definitions.manifest.timezone
        return {
            name: ObjectTimer(
                name,
                spec.model_copy(update={"timezone": spec.timezone or zone}),
                states.get(name, TimerState()),
            )
            for name, spec in specs.items()
        }

    def _one(self, po_name: str) -> ObjectTimer:
        self._host.registry(max_age=0).object(po_name)
        if not self._host.location.trusted:
            raise Conflict("Timers are off until you run `prompt_objects env trust NAME`.")
        if po_name not in (timers := self._all()):
            raise NotFound(
                f"{po_name} has no timer. Add `autonomous: 5m` to its frontmatter."
                + (f" {suggest(po_name, timers)}" if timers else "")
            )
        return timers[po_name]

    def _states(self, ledger: Ledger) -> dict[str, TimerState]:
        stored = ledger.background_states(self._kind)
        return {name: TimerState.model_validate_json(state) for name, state in stored.items()}


def _as_stored(timer: ObjectTimer) -> Timer:
    state = timer.state
    is_scheduled = not timer.paused and state.schedule == timer.schedule
    never_started = "It has no `start_on_boot: true`." if timer.paused else None
    return Timer(
        po_name=timer.name,
        schedule=timer.description,
        paused=timer.paused,
        reason=state.reason or never_started,
        failures=state.failures,
        next_at=datetime.fromtimestamp(state.next_at, UTC) if is_scheduled else None,
        last_tick_at=datetime.fromtimestamp(state.last_tick_at, UTC)
        if state.last_tick_at
        else None,
        last_run_id=state.last_run_id,
    )

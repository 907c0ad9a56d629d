"""Sending the messages that objects have scheduled.

A message and the move to the next time are one transaction, so each is sent once. Times that pass
while no server runs, or while the last run goes on, become one message.
"""

import builtins
from contextlib import suppress
from typing import NamedTuple
from uuid import uuid4

from prompt_objects.core import events as ev
from prompt_objects.core.cron import next_slot, step_waited_out
from prompt_objects.core.definitions import Manifest
from prompt_objects.core.errors import InvalidInput, NotFound, PromptObjectsError, StorageError, log
from prompt_objects.core.guests import group_name, guest_name, guests_of, is_for_guests
from prompt_objects.core.schedules import StoredSchedule
from prompt_objects.core.views import Run, Schedule
from prompt_objects.environment.layout import MANIFEST
from prompt_objects.features.automation.schedule_messages import header_and_mark
from prompt_objects.features.automation.timer_waits import open_request, spent_budget
from prompt_objects.features.automation.timers import FAILURES_BEFORE_PAUSE
from prompt_objects.journal.schedules import ScheduleTable
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host, existing_folder
from prompt_objects.runtime.intake import Submission, check_type

# A thread whose run is older than this is not waited for: it may wait for a person for days.
_PATIENCE = 120
_FIRST_RETRY = 300
_NO_SERVER = "No server runs the schedules. Start one with `prompt_objects serve ENV`."


class _Wait(NamedTuple):
    waiting_for: str
    reason: str


class Schedules:
    """Sends schedules when they are due, and lets a person list and cancel them."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def held(self) -> builtins.list[Schedule]:
        """Those that should have been sent, and will not be until a person acts or a day ends."""
        with self._host.journal.database.connect() as connection:
            found = ScheduleTable(connection).due_or_stopped(self._host.clock())
        views = (self._view(each, is_served=True) for each in found)
        return [e for e in views if not e.next_at or e.waiting_for in ("budget", "fix")]

    def list(self, workspace: str | None = None) -> builtins.list[Schedule]:
        """Of one workspace or of all, soonest first."""
        host = self._host
        with host.journal.database.connect() as connection:
            found = ScheduleTable(connection).listed(workspace)
        if not found:
            return []
        is_served = host.is_served(0 if self._wait(found[0]) else host.clock() - found[0].due_at)
        return [self._view(each, is_served=is_served) for each in found]

    async def cancel(self, schedule_id: str, workspace: str | None = None) -> Schedule:
        check_type("`schedule_id`", schedule_id, str)

        def write(tx: Transaction) -> StoredSchedule:
            return ScheduleTable(tx.connection).cancel(schedule_id, workspace, "`schedules`")

        return (await self._host.journal.write(write, sync=True)).view()

    async def fire_due(self) -> None:
        with self._host.journal.database.connect() as connection:
            found = ScheduleTable(connection).needing_a_look(self._host.clock())
        for each in found:
            now = self._host.clock()
            if each.run_id:
                if not self._is_running(each):
                    await self._replace(each, self._after_run(each))
            elif each.next_at is None:
                continue
            elif each.next_at <= now:
                await self._fire(each)
            elif each.cron and each.planned_at > now + step_waited_out(each.cron):
                slot = next_slot(each.cron, each.timezone, now)  # The clock had run ahead.
                await self._replace(each, each.updated(planned_at=now, due_at=slot, next_at=slot))

    async def _fire(self, due: StoredSchedule) -> None:
        host, now = self._host, self._host.clock()
        if self._obstacle(due):
            return
        if (ahead := self._run_ahead(due)) and abs(now - ahead.created_at.timestamp()) < _PATIENCE:
            return
        thread_id = str(uuid4()) if ahead else due.thread_id
        gap = host.manifest.limits.schedule_gap
        # A late message also stands for a time that is just about to come.
        after = now + gap if now - due.due_at >= gap else now
        following = next_slot(due.cron, due.timezone, after) if due.cron else None
        sent = due.updated(planned_at=now, next_at=following)
        try:
            submission = self._submission(due, thread_id)
        except StorageError:
            raise
        except PromptObjectsError as error:
            await self._replace(due, _after_failure(sent, str(error), now, may_repeat=True))
            return

        def write(tx: Transaction) -> None:
            table = ScheduleTable(tx.connection)
            if table.get(due.id) != due or tx.ledger.head(thread_id):
                return
            if ahead:
                _open_beside(tx, ahead, thread_id, due.source)
            table.replace(due, sent.updated(run_id=submission.store(tx).run_id))

        await host.journal.write(write, sync=True)

    def _submission(self, due: StoredSchedule, thread_id: str) -> Submission:
        """Its limits, and a model that nobody named, are those of now."""
        header, mark = header_and_mark(self._host, due, thread_id)
        return Submission(
            self._host,
            due.po_name,
            due.message,
            mark=mark,
            header=header,
            source=due.source,
            thread_id=thread_id,
            workdir=due.tree.workdir,
            model=None if due.tree.model_is_default else due.tree.model,
        )

    def _after_run(self, sent: StoredSchedule) -> StoredSchedule | None:
        run, now = None, self._host.clock()
        with suppress(NotFound):  # It has been erased.
            run = self._host.journal.read.run(sent.run_id or "")
        ended = sent.updated(run_id=None)
        if run and run.error:
            overrun = spent_budget(self._host, sent.po_name)
            if overrun and run.error.code == overrun.code:
                return _after_failure(ended, run.error.message, now, waits_for_budget=True)
            return _after_failure(ended, run.error.message, now, may_repeat=not run.usage.calls)
        if not sent.cron:
            return None
        answered = run.run_id if run and run.response else sent.answered_run_id
        return ended.updated(due_at=sent.next_at, answered_run_id=answered, failures=0, reason=None)

    def _obstacle(self, schedule: StoredSchedule) -> _Wait | None:
        """What would make its run fail. It is held back instead, so that it is not lost."""
        registry = self._host.registry(max_age=1)
        try:
            for problem in registry.definitions.problems:
                if problem.path == MANIFEST and problem.severity == "error":
                    raise InvalidInput(f"The manifest does not load. {problem}")
            if not registry.sees_time(registry.object(schedule.po_name)):
                raise InvalidInput(f"{schedule.po_name} no longer lists `schedule`.")
            if not _is_welcome(registry.definitions.manifest, schedule.workspace_id):
                guests = guests_of(schedule.workspace_id)
                raise InvalidInput(f"It is for {guests}, whom `channels` no longer lists.")
            existing_folder(schedule.tree.workdir, "that it is there")
        except PromptObjectsError as error:
            return _Wait("fix", f"{error} It waits until that is mended, or it is cancelled.")
        if self._is_due(schedule) and (overrun := spent_budget(self._host, schedule.po_name)):
            return _Wait("budget", f"It waits for the daily budget. {overrun}")
        return None

    def _wait(self, schedule: StoredSchedule) -> _Wait | None:
        if not self._is_running(schedule):
            return self._obstacle(schedule)
        if request_id := open_request(self._host, schedule.run_id or ""):
            return _Wait("person", f"Its last run waits for an answer to request {request_id[:8]}.")
        if self._is_due(schedule):
            return _Wait("run", f"Its last run, {(schedule.run_id or '')[:8]}, has not ended.")
        return None

    def _view(self, schedule: StoredSchedule, *, is_served: bool) -> Schedule:
        if schedule.next_at is None:
            return schedule.view()
        wait = self._wait(schedule) or (None if is_served else _Wait("server", _NO_SERVER))
        return schedule.view().model_copy(update=wait._asdict() if wait else {})

    def _is_due(self, schedule: StoredSchedule) -> bool:
        return schedule.next_at is not None and schedule.next_at <= self._host.clock()

    def _is_running(self, schedule: StoredSchedule) -> bool:
        if not schedule.run_id:
            return False
        with self._host.journal.ledger() as ledger:
            return bool(ledger.live_threads(schedule.run_id))

    def _run_ahead(self, due: StoredSchedule) -> Run | None:
        with self._host.journal.ledger() as ledger:
            head = ledger.head(due.thread_id)
        return self._host.journal.read.run(head.place.run_id or "") if head else None

    async def _replace(self, old: StoredSchedule, new: StoredSchedule | None) -> None:
        await self._host.journal.write(lambda tx: ScheduleTable(tx.connection).replace(old, new))


def _is_welcome(manifest: Manifest, workspace_id: str) -> bool:
    """Whoever may no longer send a message starts no run by a schedule either."""
    return not is_for_guests(workspace_id) or any(
        workspace_id.startswith(group_name(name, ""))
        or workspace_id in (guest_name(name, each) for each in (*entry.guests, *entry.owners))
        for name, entry in manifest.channels.items()
    )


def _after_failure(
    failed: StoredSchedule,
    cause: str,
    now: float,
    *,
    may_repeat: bool = False,
    waits_for_budget: bool = False,
) -> StoredSchedule:
    """A one-off is sent again only if its run did nothing, or if the day's budget cut it short."""
    failures = failed.failures + 1
    failed = failed.updated(failures=failures, reason=f"Its last run failed: {cause}")
    if failures >= FAILURES_BEFORE_PAUSE or not (failed.cron or may_repeat or waits_for_budget):
        tries = f"{failures} failed runs in a row. The last" if failures > 1 else "a failed run"
        log.warning("Schedule %s of %s has stopped: %s", failed.id, failed.po_name, cause)
        return failed.updated(next_at=None, reason=f"Stopped after {tries}: {cause}")
    if waits_for_budget:
        return failed.updated(next_at=now)
    if failed.cron:
        return failed.updated(due_at=failed.next_at)
    return failed.updated(next_at=now + _FIRST_RETRY * 2 ** (failures - 1))


def _open_beside(tx: Transaction, ahead: Run, thread_id: str, source: str) -> None:
    """The busy thread is its parent, so that an answer finds the person and an erasure finds it."""
    parent = ev.Link(
        po_name=ahead.po_name, run_id=ahead.run_id, thread_id=ahead.thread_id, digest=""
    )
    opened = ev.ThreadOpened(
        workspace_id=ahead.workspace_session_id, source=source, parent=parent, thread_type="root"
    )
    tx.append(ev.Place(thread_id, ahead.po_name), opened)

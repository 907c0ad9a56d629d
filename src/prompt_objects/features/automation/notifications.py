"""Telling `notify_url` that a request waits, a timer has paused or a budget is spent.

Notices are found in the journal's state and tried from there, so a restart loses none.
"""

import asyncio
import html
from collections.abc import Iterator
from string import Template
from typing import Literal

from pydantic import BaseModel

from prompt_objects.core.errors import PromptObjectsError, log
from prompt_objects.core.text import digest, one_line
from prompt_objects.core.views import Request
from prompt_objects.features.automation.timers import FAILURES_BEFORE_PAUSE, Timers
from prompt_objects.journal.db.open_files import Displaced
from prompt_objects.journal.outbox import Outbox
from prompt_objects.journal.spend import day_of
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.limits.budget import DAILY_SPENT, daily_overrun

RETRY_AFTER = (1, 5, 30, 120, 600)
_ROUND_SECONDS = 0.5
_TIMEOUT_SECONDS = 10
_OUTBOX_SIZE = 100
_NEWS_SECONDS = 86400
_WORTH_RETRYING = (408, 429)

Kind = Literal["request_waiting", "timer_paused", "budget_spent"]


class Notice(BaseModel, frozen=True):
    """The body that is posted. `text` is `message` escaped for Slack and similar services."""

    id: str
    kind: Kind
    environment: str
    message: str
    text: str
    po_name: str | None
    run_id: str | None
    request: Request | None


class _Pending(BaseModel, frozen=True):
    notice: Notice
    failures: int = 0
    due: float = 0


class _Refused(Exception):
    """Trying again would not help."""


class Notifier:
    def __init__(self, host: Host, timers: Timers) -> None:
        self._host, self._timers = host, timers

    async def deliver_notices(self) -> None:
        while True:
            try:
                if url := self._host.registry(max_age=1).definitions.manifest.notify_url:
                    await self._send_due(url)
            except Displaced:
                return  # The engine reports it.
            except Exception as error:
                is_expected = isinstance(error, PromptObjectsError)
                log.error("Notices are held up: %s", error, exc_info=not is_expected)
                await asyncio.sleep(_TIMEOUT_SECONDS)
            await asyncio.sleep(_ROUND_SECONDS)

    async def _send_due(self, url: str) -> None:
        journal = self._host.journal
        with journal.database.connect() as connection:
            pending = [_Pending.model_validate_json(each) for each in Outbox(connection).pending()]
        found = await asyncio.to_thread(self._new_notices, _OUTBOX_SIZE - len(pending))

        def add(tx: Transaction) -> None:
            for each in found:
                Outbox(tx.connection).add(each.notice.id, each.model_dump_json())

        if found:
            await journal.write(add)
        for each in [*pending, *found]:
            # A time too far ahead is by a clock that has since been set back.
            if not 0 < each.due - self._host.clock() <= max(RETRY_AFTER):
                await self._deliver(url, each)

    def _new_notices(self, space: int) -> list[_Pending]:
        with self._host.journal.database.connect() as connection:
            outbox, now, space = Outbox(connection), self._host.clock(), max(space, 0)
            asked = outbox.new_requests(space)
            stopped = outbox.new_overruns(now - _NEWS_SECONDS, DAILY_SPENT, space)
        notices = [*self._of_runs(asked, stopped), *self._of_background()]
        with self._host.journal.database.connect() as connection:
            return [_Pending(notice=n) for n in notices if Outbox(connection).is_new(n.id)]

    def _of_runs(self, request_ids: list[str], run_ids: list[str]) -> Iterator[Notice]:
        read = self._host.journal.read
        for ask in map(read.request, request_ids):
            said = f"{ask.po_name} is waiting for a person: {ask.question}"
            yield self._notice(ask.id, "request_waiting", said, ask.po_name, ask.run_id, ask)
        for run in map(read.run, run_ids):
            said = f"A run of {run.po_name} was stopped. {run.error.message if run.error else ''}"
            yield self._notice(run.run_id, "budget_spent", said, run.po_name, run.run_id)

    def _of_background(self) -> Iterator[Notice]:
        host = self._host
        for timer in self._timers.list():
            if timer.paused and timer.failures >= FAILURES_BEFORE_PAUSE:
                key = digest(f"{timer.po_name} {timer.last_tick_at} {timer.reason}")[:32]
                said = f"The timer of {timer.po_name} has stopped. {timer.reason}"
                yield self._notice(key, "timer_paused", said, timer.po_name, timer.last_run_id)
        with host.journal.ledger() as ledger:
            overrun = daily_overrun(ledger.daily_spend(now := host.clock()), host.manifest.limits)
        if overrun:
            key = digest(f"{day_of(now)} {overrun}")[:32]
            yield self._notice(key, "budget_spent", str(overrun))

    def _notice(
        self,
        key: str,
        kind: Kind,
        message: str,
        po_name: str | None = None,
        run_id: str | None = None,
        request: Request | None = None,
    ) -> Notice:
        name, message = self._host.location.name, one_line(message, 1000)
        return Notice(
            id=key,
            kind=kind,
            environment=name,
            message=message,
            # Unescaped, a model's `<!channel>` would call a whole team.
            text=html.escape(f"{name}: {message}", quote=False),
            po_name=po_name,
            run_id=run_id,
            request=request,
        )

    async def _deliver(self, url: str, pending: _Pending) -> None:
        journal, notice, retry = self._host.journal, pending.notice, None
        with journal.database.connect() as connection:
            is_current = not notice.request or Outbox(connection).is_open(notice.request.id)
        try:
            if is_current and (failure := await self._post(url, notice)):
                if pending.failures == len(RETRY_AFTER):
                    raise _Refused(f"{failure}, {pending.failures + 1} times")
                due = self._host.clock() + RETRY_AFTER[pending.failures]
                retry = _Pending(notice=notice, failures=pending.failures + 1, due=due)
        except _Refused as cause:
            log.warning("notify_url was not told (%s). Check it. %s", cause, notice.message)
        if retry:
            state = retry.model_dump_json()
            await journal.write(lambda tx: Outbox(tx.connection).update(notice.id, state))
        else:
            await journal.write(lambda tx: Outbox(tx.connection).remove(notice.id))

    async def _post(self, template: str, notice: Notice) -> str | None:
        """Returns the failure if a retry may help. It never names the URL, which may be secret."""
        import httpx2

        from prompt_objects.models.http import HttpClient

        secrets, url = self._host.secrets(), Template(template)
        values = {name: secrets.value(name) for name in url.get_identifiers()}
        if unset := [name for name, value in values.items() if not value]:
            return f"{unset[0]} is not set"
        try:
            async with (
                asyncio.timeout(_TIMEOUT_SECONDS),
                await asyncio.to_thread(HttpClient, _TIMEOUT_SECONDS) as client,
                client.stream(
                    "POST", url.safe_substitute(values), json=notice.model_dump(mode="json")
                ) as reply,
            ):
                status = reply.status_code
        except (httpx2.InvalidURL, httpx2.UnsupportedProtocol, UnicodeError):
            raise _Refused("it is no http or https URL") from None
        except (httpx2.HTTPError, TimeoutError) as error:
            return type(error).__name__
        if status >= 500 or status in _WORTH_RETRYING:
            return f"it answered {status}"
        if status >= 300:
            raise _Refused(f"it answered {status}")
        return None

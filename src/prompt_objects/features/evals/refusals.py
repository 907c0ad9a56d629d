"""Changes that a check refused. A person can still apply one."""

from datetime import UTC, datetime
from itertools import islice
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select

from prompt_objects.capabilities.policy import diff_of
from prompt_objects.core import events as ev
from prompt_objects.core.errors import Conflict
from prompt_objects.core.verdicts import Verdict
from prompt_objects.environment.loading.loader import Loader
from prompt_objects.environment.location import Location
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.journal.db.schema import events, refusals
from prompt_objects.journal.log import Log, entry_of
from prompt_objects.journal.paging import Paging
from prompt_objects.journal.reader import find


class Refusal(BaseModel, frozen=True):
    """It is `outdated` once a file that it would edit has changed."""

    id: str
    author: str
    run_id: str
    date: datetime
    summary: str
    reason: str
    paths: list[str]
    diff: str
    check: str
    verdict: Verdict
    state: Literal["open", "outdated"]


class RefusalLog:
    """Lists refused changes, and applies one on a person's word. Every method blocks."""

    def __init__(self, location: Location, log: Log) -> None:
        self._history, self._database = GitHistory(location), log.database
        self._loader = Loader(location, only_reading=True)

    def latest(self, count: Paging | int, po_name: str | None = None) -> list[Refusal]:
        """Newest first, less the overruled. With `po_name`: those it made, or that break it."""
        page = Paging.of(count)
        query = select(events).join(refusals, refusals.c.position == events.c.id)
        if last := page.after(int):
            query = query.where(refusals.c.position < last[0])
        with self._database.connect() as connection:
            rows = connection.execute(query.order_by(refusals.c.position.desc())).all()
        applied = {each.change_id for each in self._history.log()} if rows else set()
        found = (
            (row.id, each)
            for row in rows
            if (each := self._view(entry_of(row))).id not in applied
            and po_name in (None, each.author, *(case.subject for case in each.verdict.blocking))
        )
        return [each for _, each in page.cut([*islice(found, page.to_read)], lambda row: row[:1])]

    def get(self, refusal_id: str) -> Refusal:
        return self._view(self._entry(refusal_id))

    def overrule(self, refusal_id: str) -> str:
        """Apply it as its object proposed it. Returns the commit's hash."""
        entry = self._entry(refusal_id)
        checked = entry.event
        assert isinstance(checked, ev.ChangeChecked)
        with self._history.lock():
            self._loader.preview(checked.change.edits)  # It must still load beside the other files.
            return self._history.apply(
                checked.change.edits,
                author=entry.place.po_name,
                summary=checked.change.summary,
                reason=checked.change.reason,
                run_id=entry.place.run_id,
                change_id=checked.check_id,
                check=f"Overruled by a person: {checked.verdict.summary}",
            )

    def _entry(self, refusal_id: str) -> ev.Entry:
        with self._database.connect() as connection:
            position = find(connection, refusals, refusal_id).position
            return entry_of(connection.execute(select(events).filter_by(id=position)).one())

    def _view(self, entry: ev.Entry) -> Refusal:
        checked = entry.event
        assert isinstance(checked, ev.ChangeChecked)
        state: Literal["open", "outdated"] = "open"
        try:
            self._history.check(checked.change.edits)
        except Conflict:
            state = "outdated"
        return Refusal(
            id=checked.check_id,
            author=entry.place.po_name,
            run_id=entry.place.run_id or "",
            date=datetime.fromtimestamp(entry.at, UTC),
            summary=checked.change.summary,
            reason=checked.change.reason,
            paths=[edit.path for edit in checked.change.edits],
            diff=diff_of(checked.change.edits),
            check=checked.verdict.summary,
            verdict=checked.verdict,
            state=state,
        )

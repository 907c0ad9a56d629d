"""Following runs as they happen: their events, and the text of replies while it streams."""

import asyncio
from collections.abc import AsyncIterator, Iterator

from pydantic import BaseModel

from prompt_objects.core import events as ev
from prompt_objects.core.conversation import AssistantTurn
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.racing import wait_for_event
from prompt_objects.core.views import Run
from prompt_objects.journal.views.bus import BusEvent, bus_event
from prompt_objects.runtime.host import Host

_NOTICE_CLOSING_SECONDS = 0.5


class Delta(BaseModel, frozen=True):
    """Streamed text. `first` starts a new reply, and discards any unfinished one of this run."""

    run_id: str
    thread_id: str
    po_name: str
    text: str
    first: bool


class _Replies:
    """Completes each streamed reply, because the journal deletes its deltas when it is stored."""

    def __init__(self) -> None:
        self._told: dict[str | None, list[str]] = {}

    def deltas(self, item: ev.Entry | ev.Delta) -> Iterator[Delta]:
        place = item.place
        if isinstance(item, ev.Delta):
            told = self._told.setdefault(place.run_id, [])
            yield _delta(place, item.text, first=not told)
            told.append(item.text)
        elif isinstance(item.event, ev.ModelFailed | ev.CutOff | ev.RunEnded):
            self._told.pop(place.run_id, None)
        elif isinstance(item.event, ev.ModelReplied):
            whole = AssistantTurn(item.event.model, item.event.parts).text
            so_far = "".join(self._told.pop(place.run_id, ()))
            if not whole.startswith(so_far):
                yield _delta(place, whole, first=True)
            elif rest := whole[len(so_far) :]:
                yield _delta(place, rest, first=not so_far)


def _delta(place: ev.Place, text: str, *, first: bool) -> Delta:
    run_id, thread_id = place.run_id or "", place.thread_id
    return Delta(run_id=run_id, thread_id=thread_id, po_name=place.po_name, text=text, first=first)


def _awaited_in(entry: ev.Entry) -> tuple[str, ...]:
    return entry.event.wait.run_ids if isinstance(entry.event, ev.CallPaused) else ()


async def follow(host: Host, run: Run | None, after: int) -> AsyncIterator[BusEvent | Delta | Run]:
    """Yield the events of a run and its descendants until it ends, or with no run, of all runs.

    The run itself is yielded whenever a new request makes it wait, and once more at the end.
    """
    journal, replies = host.journal, _Replies()
    family: set[str | None] = set()
    awaited: set[str] = set()
    if run:
        past = await asyncio.to_thread(
            journal.log.of_run, run.run_id, ["run_queued", "call_paused"]
        )
        family = {entry.place.run_id for entry in past}
        awaited = {run_id for entry in past for run_id in _awaited_in(entry)}
        after = max(after, past[0].cursor - 1)
    tree_id = run.root_run_id if run else None
    cursor, delta_cursor, has_moved = after, 0, True
    asked: set[str] = set()
    while not host.presence.draining:
        change = journal.next_change()
        # Read the run before the events, so that it is never yielded ahead of their cause.
        # It can also wait for another tree: one ahead of it in the thread, or one that it joined.
        if run and (has_moved or run.status == "queued" or not awaited <= family):
            run = journal.read.run(run.run_id)
        page = await asyncio.to_thread(journal.log.page, cursor, delta_cursor, tree_id, None)
        cursor, delta_cursor, has_moved = page.cursor, page.delta_cursor, False
        for item in page.items:
            if isinstance(item, ev.Entry):
                has_moved = True
                if run and isinstance(item.event, ev.RunQueued):
                    is_below = any(link.run_id == run.run_id for link in item.event.callers)
                    family |= {item.place.run_id} if is_below else set()
                elif item.place.run_id in family:
                    awaited.update(_awaited_in(item))
            if not run or item.place.run_id in family:
                for delta in replies.deltas(item):
                    yield delta
                if isinstance(item, ev.Entry) and (event := bus_event(item)):
                    yield event
        if page.more:
            continue
        if run and run.ended:
            yield run
            return
        if has_moved:
            continue
        if run and (new := {each.id for each in run.requests} - asked):
            asked |= new
            yield run
        while not (change.is_set() or host.presence.draining):
            await wait_for_event(change, _NOTICE_CLOSING_SECONDS)
    raise PromptObjectsError("The environment was closed; its runs are stored.")

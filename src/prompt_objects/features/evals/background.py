"""Work on an object that a page starts, and that goes on when the page is closed."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from prompt_objects.core.errors import Conflict, PromptObjectsError
from prompt_objects.core.racing import first_of
from prompt_objects.runtime.host import Host


@dataclass(kw_only=True)
class BackgroundJob:
    """`error` is what ended it early."""

    error: PromptObjectsError | None = None
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


_Job = TypeVar("_Job", bound=BackgroundJob)


class BackgroundJobs(Generic[_Job]):
    """One at a time for each object, in this process. `busy` refuses a second, and has a {name}."""

    def __init__(self, host: Host, busy: str) -> None:
        self._host, self._busy = host, busy
        self._last: dict[str, _Job] = {}

    def live(self, name: str) -> _Job | None:
        job = self._last.get(name)
        return job if job and not job.ended.is_set() else None

    def error(self, name: str) -> str | None:
        """Why the object's last job failed, if it did."""
        job = self._last.get(name)
        return str(job.error) if job and job.error else None

    def start(self, name: str, job: _Job, work: Callable[[], Awaitable[object]]) -> None:
        if self.live(name):
            raise Conflict(self._busy.format(name=name))
        self._last[name] = job
        self._host.tasks.start(_perform(job, work))

    async def stop(self, po_name: str) -> None:
        if job := self.live(self._host.registry().object(po_name).name):
            job.stop.set()
            await job.ended.wait()


async def _perform(job: BackgroundJob, work: Callable[[], Awaitable[object]]) -> None:
    try:
        await first_of(work(), job.stop.wait())
    except PromptObjectsError as error:
        job.error = error
    finally:
        job.ended.set()

"""What Temporal remembers: that a tree, or the background, needs a process. Ids, and no content.

Running workflows are replayed against this code, so a change here needs `workflow.patched`.
"""

from dataclasses import dataclass
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

ADVANCE, LEAD, WAKE = "advance_tree", "lead_background", "wake"
_FOR_EVER = timedelta(days=3650)
_ONCE = RetryPolicy(maximum_attempts=1)


@dataclass(frozen=True)
class Job:
    """`queue` is the one that all servers and workers poll."""

    id: str
    queue: str
    failover: float


@workflow.defn
class Tree:
    """Lasts while the tree has something to do. One that waits for a person has no workflow."""

    def __init__(self) -> None:
        self._is_woken = False
        self._volunteer: str | None = None

    @workflow.signal(name=WAKE)
    def wake(self, volunteer: str | None) -> None:
        """A command or a program volunteers its own queue, to advance the tree while it lives."""
        self._is_woken = True
        self._volunteer = volunteer or self._volunteer

    @workflow.run
    async def run(self, job: Job) -> None:
        while not await self._attempt(job) or self._is_woken:
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new(job)

    async def _attempt(self, job: Job) -> bool:
        """Run one activity. Returns whether the tree has nothing left to do."""
        self._is_woken, volunteer = False, self._volunteer
        patience = timedelta(seconds=job.failover)
        attempt = workflow.start_activity(
            ADVANCE,
            job.id,
            task_queue=volunteer or job.queue,
            schedule_to_start_timeout=patience if volunteer else None,
            start_to_close_timeout=_FOR_EVER,
            heartbeat_timeout=patience,
            retry_policy=_ONCE,
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        await workflow.wait_condition(lambda: attempt.done() or self._volunteer != volunteer)
        attempt.cancel()  # Removes it from the queue. One that has started continues.
        try:
            if await attempt:
                return True
        except ActivityError:
            pass
        if self._volunteer == volunteer:
            self._volunteer = None
            await workflow.sleep(0.5)
        return False


@workflow.defn
class Leader:
    """Keeps one process running the timers and services."""

    @workflow.run
    async def run(self, job: Job) -> None:
        await workflow.execute_activity(
            LEAD,
            task_queue=job.queue,
            start_to_close_timeout=_FOR_EVER,
            heartbeat_timeout=timedelta(seconds=job.failover),
            retry_policy=RetryPolicy(backoff_coefficient=1),
        )
        workflow.continue_as_new(job)

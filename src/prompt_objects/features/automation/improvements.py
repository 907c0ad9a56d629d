"""The timers of objects with `improve`. A tick is a job that searches for a better prompt.

What such a timer watches is its object's cases. Like any other, it starts no tick while the last
one lives, which includes the time that its question is open.
"""

from collections.abc import Iterator
from math import inf

from prompt_objects.core.definitions import Autonomous, Problem, PromptObject
from prompt_objects.core.marks import UNMARKED
from prompt_objects.core.text import one_line
from prompt_objects.environment.layout import TESTS
from prompt_objects.features.automation.timers import ObjectTimer, Timers, TimerState
from prompt_objects.runtime.intake import Submission
from prompt_objects.runtime.process.blocking import in_own_thread


class ImprovementTimers(Timers):
    # No command resumes one, so after failures it goes on trying, further and further apart.
    _kind, _failures_before_pause = "improvement timer", inf

    def problems(self) -> Iterator[Problem]:
        objects = self._host.registry().definitions.objects
        for name, timer in self._all().items():
            if timer.state.reason and timer.state.last_run_counted and (po := objects.get(name)):
                cause = one_line(timer.state.reason.removeprefix("The last tick failed: "), 1000)
                message = f"The last search for a better prompt did not finish. {cause}"
                yield Problem(path=po.path, line=None, severity="warning", message=message)

    def _spec(self, po: PromptObject) -> Autonomous | None:
        if not po.improve:
            return None
        when = po.improve.model_dump(include={"interval", "cron", "timezone"}, exclude_none=True)
        return Autonomous(**when, watch=(TESTS,), start_on_boot=True)

    async def _watched(self, timer: ObjectTimer) -> frozenset[str]:
        """The versions of its cases, but those of the last search until enough are new."""
        from prompt_objects.environment.loading.cases import load_cases

        def read() -> frozenset[str]:
            cases = load_cases(self._host.location).about(timer.name).cases
            return frozenset(each.version[:8] for each in cases)

        cases, searched = await in_own_thread(read), timer.state.watched
        if not (wanted := self._host.registry().object(timer.name).improve):
            return searched
        # A search that ran out of budget goes on as soon as it is given another.
        budget = f"{wanted.max_calls} {wanted.max_cost}"
        goes_on = timer.state.reason and budget not in searched
        return cases | {budget} if goes_on or len(cases - searched) >= wanted.after else searched

    def _submission(self, timer: ObjectTimer, now: float) -> Submission:
        return Submission(
            self._host,
            timer.name,
            "Search for a better prompt, as enough new cases have gathered.",
            mark=UNMARKED,
            job="improve",
            source=f"timer:{timer.name}/improve",
            new_thread=True,
        )

    def _after_tick(self, timer: ObjectTimer) -> TimerState:
        last = self._last_tick(timer)
        if last and last.error and last.error.code == "budget":
            # Another try at once would spend the search's own budget a second time.
            return timer.state.updated(last_run_counted=True, failures=0, reason=last.error.message)
        return super()._after_tick(timer)

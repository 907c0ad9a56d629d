"""What channels need of other features, which `App` hands them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from prompt_objects.core.views import Schedule, Timer
from prompt_objects.prompts import PromptServer


class Summarised(Protocol):
    @property
    def summary(self) -> str: ...


class FeedbackCases(Protocol):
    async def feedback(
        self, run_id: str, *, right: bool | None = None, answer: str | None = None
    ) -> Summarised: ...

    async def remove_feedback(self, run_id: str) -> object: ...


@dataclass(frozen=True)
class Services:
    prompts: PromptServer
    stopped_timers: Callable[[], Sequence[Timer]]
    """Those that have paused themselves."""
    schedules: Callable[[str], Sequence[Schedule]]
    """Those of a workspace."""
    held_schedules: Callable[[], Sequence[Schedule]]
    add_owner: Callable[[str, str], None]
    """Saves a person in the manifest, under a channel. It blocks."""
    cases: Callable[[], FeedbackCases]

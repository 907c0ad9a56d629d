"""When a failed model call is tried again, and on which model."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from prompt_objects.core.events import ModelFailed
from prompt_objects.core.model import ModelError
from prompt_objects.core.views import RunError

LONGEST_WAIT = 120
_LONGEST_BACKOFF = 60
# For each failure: the attempts in all, and the first wait in seconds, which then doubles.
# An overflow is tried again with half as much history.
_POLICY = {
    "rate_limit": (5, 1.0),
    "unavailable": (5, 0.5),
    "empty": (3, 0),
    "overflow": (10, 0),
    "stale_reasoning": (2, 0),
}
_OUTAGES = ("rate_limit", "unavailable")
# Their waits add up to just over ten minutes.
_PATIENT_ATTEMPTS = 17
# These are about the model or its account, not the request, so another model may do better.
_CAUSES_FOR_FALLBACK = (*_OUTAGES, "auth", "unknown_model")


@dataclass(frozen=True)
class Retry:
    """With no `at`, the run fails. `ready_at` is when the model that failed may be asked again."""

    error: RunError
    ready_at: float | None
    at: float | None
    fallback: str | None = None


def plan_retry(
    error: ModelError,
    model: str,
    models: Sequence[str],
    earlier: Sequence[ModelFailed],
    now: float,
    *,
    patient: bool,
) -> Retry:
    """`models` are the run's own and its fallbacks, and `earlier` the failures of this step.

    A `patient` call, for which no person waits, rides out a longer outage.
    """
    most, first_wait = _POLICY.get(error.code, (1, 0))
    if patient and error.code in _OUTAGES:
        most = _PATIENT_ATTEMPTS
    attempts = 1 + sum(each.error.code == error.code and each.model == model for each in earlier)
    message, ready_at = str(error), None
    if most > 1 and (asked := error.retry_after or 0) > LONGEST_WAIT:
        when = datetime.fromtimestamp(now + min(asked, 1e9), UTC)
        message += f" Retry after {when:%Y-%m-%d %H:%M} UTC ({asked:.0f} seconds from now)."
    elif attempts < most:
        # Jitter keeps runs that failed together from coming back together.
        backoff = min(first_wait * 2 ** (attempts - 1), _LONGEST_BACKOFF) * random.uniform(1, 1.2)
        ready_at = now + max(backoff, error.retry_after or 0)
    elif most > 1:
        message += f" Gave up after {attempts} attempts."

    chosen, at = model, ready_at
    if error.code in _CAUSES_FOR_FALLBACK:
        failed = {each.model: each.ready_at for each in earlier} | {model: ready_at}
        times = {each: failed.get(each, now) for each in models} | {model: ready_at}
        if left := {each: max(time, now) for each, time in times.items() if time is not None}:
            chosen = min(left, key=left.__getitem__)
            at = left[chosen]
        elif others := {each.model: each.error for each in earlier if each.model != model}:
            message += "".join(f" Before that: {each.message}" for each in others.values())
    fallback = chosen if chosen != model else None
    return Retry(RunError(code=error.code, message=message), ready_at, at, fallback)

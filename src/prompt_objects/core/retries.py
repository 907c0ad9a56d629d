"""When a failed model call is tried again."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime

from prompt_objects.core.events import ModelFailed
from prompt_objects.core.model import ModelError
from prompt_objects.core.views import RunError

LONGEST_WAIT = 120
# For each failure: the attempts in all, and the first wait in seconds, which then doubles.
# An overflow is tried again with half as much history.
_POLICY = {"rate_limit": (5, 1.0), "unavailable": (5, 0.5), "empty": (3, 0), "overflow": (10, 0)}


def judge(
    error: ModelError, earlier: Sequence[ModelFailed], now: float
) -> tuple[RunError, float | None]:
    """The error to record, and the time of the next attempt if there is to be one."""
    most, first_wait = _POLICY.get(error.code, (1, 0))
    attempts = 1 + sum(failure.error.code == error.code for failure in earlier)
    message, retry_at = str(error), None
    if most > 1 and (asked := error.retry_after or 0) > LONGEST_WAIT:
        when = datetime.fromtimestamp(now + min(asked, 1e9), UTC)
        message += f" Retry after {when:%Y-%m-%d %H:%M} UTC ({asked:.0f} seconds from now)."
    elif attempts < most:
        # Jitter keeps runs that failed together from coming back together.
        backoff = first_wait * 2 ** (attempts - 1) * random.uniform(1, 1.2)
        retry_at = now + max(backoff, error.retry_after or 0)
    elif most > 1:
        message += f" Gave up after {attempts} attempts."
    return RunError(code=error.code, message=message), retry_at

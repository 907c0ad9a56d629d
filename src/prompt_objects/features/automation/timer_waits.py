"""Why a timer that is on will not tick. It quotes no request, as diagnostics show no content."""

from prompt_objects.core.errors import LimitReached
from prompt_objects.core.views import Timer
from prompt_objects.runtime.host import Host
from prompt_objects.runtime.limits.object_budget import unattended_overrun

_NO_SERVER = "No server runs the timers. Start one with `prompt_objects serve ENV`."


def with_wait(host: Host, timer: Timer, is_ticking: bool, overrun: LimitReached | None) -> Timer:
    """The timer with what it waits for, if anything, in place of a time that would not be kept."""
    if timer.paused:
        return timer
    late = host.clock() - timer.next_at.timestamp() if timer.next_at else 0
    waits: dict[str, str] = {}
    request_id = open_request(host, timer.last_run_id or "") if is_ticking else None
    if not host.is_served(0 if is_ticking else late):
        waits["server"] = _NO_SERVER
    if request_id:
        waits["person"] = (
            "The last tick waits for a person. `prompt_objects requests ENV` shows its request; "
            f"answer it with `prompt_objects respond ENV {request_id[:8]} TEXT`."
        )
    elif is_ticking and late > 0:
        waits["tick"] = (
            "The last tick has not ended. Wait, or end it with "
            f"`prompt_objects cancel ENV {(timer.last_run_id or '')[:8]}`."
        )
    if overrun:
        waits["budget"] = str(overrun)
    if not waits:
        return timer
    return timer.model_copy(
        update={
            "waiting_for": next(iter(waits)),
            "request_id": request_id,
            "reason": " ".join(dict.fromkeys(filter(None, [*waits.values(), timer.reason]))),
            "next_at": None,
        }
    )


def open_request(host: Host, run_id: str) -> str | None:
    """One of the run's tree, whose root may have ended, or of another tree that it waits for."""
    read = host.journal.read
    own = [each for each in read.requests() if each.root_run_id == run_id]
    return next((each.id for each in own or read.run(run_id).requests), None)


def spent_budget(host: Host, po_name: str) -> LimitReached | None:
    with host.journal.ledger() as ledger:
        return unattended_overrun(ledger, host.registry().definitions, po_name, host.clock())

"""The next step of a run, as a pure function of its state."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from pydantic import JsonValue

from prompt_objects.core.conversation import AssistantTurn, Call
from prompt_objects.core.fold import RunState, ThreadState
from prompt_objects.core.views import RunError

MAX_CRASHES = 5
MAX_INVALID_REPLIES = 5
_TRUNCATED = "\n\n[The reply reached the model's output limit. Ask it to continue.]"


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Recover:
    pass


@dataclass(frozen=True)
class ReadSteering:
    pass


@dataclass(frozen=True)
class AskModel:
    pass


@dataclass(frozen=True)
class MakeCalls:
    calls: list[Call]


@dataclass(frozen=True)
class End:
    response: str | None = None
    error: RunError | None = None
    output: JsonValue = None


Step = Start | Recover | ReadSteering | AskModel | MakeCalls | End


def decide(
    thread: ThreadState, run: RunState, now: float, repeatable: Callable[[str], bool]
) -> Step | None:
    """None means that the run has ended, or must wait."""
    if run.ended:
        return None
    if not run.message:
        return Start()
    # A step is over before the next is decided, so whatever is still in flight was cut off.
    if run.model_call or run.running_calls:
        return Recover()
    if error := _hopeless(run):
        return End(error=error)
    if run.steering and not run.reply:
        return ReadSteering()
    if run.answer:
        text = AssistantTurn(run.answer.model, run.answer.parts).text
        return End(response=text + _TRUNCATED if run.answer.truncated else text)
    if calls := run.open_calls:
        # Repeatable calls go side by side; any other goes alone, after all that precede it.
        group = list(takewhile(lambda call: repeatable(call.name), calls)) or calls[:1]
        ready = [call for call in group if _is_ready(thread, run, call, now)]
        return MakeCalls(ready) if ready else None
    if run.failures and now < (run.failures[-1].retry_at or 0):
        return None
    return AskModel()


def wake_time(run: RunState) -> float | None:
    """When a waiting run has something to do even if nothing happens."""
    if run.failures:
        return run.failures[-1].retry_at
    waits = [run.call(call.id).wait for call in run.open_calls]
    return min((wait.until for wait in waits if wait and wait.until is not None), default=None)


def _is_ready(thread: ThreadState, run: RunState, call: Call, now: float) -> bool:
    state = run.call(call.id)
    if state.phase != "waiting" or not (wait := state.wait):
        return True
    return (
        wait.request_id in run.answers
        or (bool(wait.run_ids) and thread.ended_children.issuperset(wait.run_ids))
        or (wait.until is not None and now >= wait.until)
    )


def _hopeless(run: RunState) -> RunError | None:
    for name, count in run.crashes.items():
        if count >= MAX_CRASHES:
            return RunError(
                code="crashed",
                message=f"The process died {count} times in a row during {name}, so this run is "
                "not tried again. Mend that, then send the message again.",
            )
    if run.invalid_replies >= MAX_INVALID_REPLIES:
        return RunError(
            code="invalid_calls",
            message=f"The model made only invalid calls, {run.invalid_replies} replies in a row. "
            "Check the object's capabilities with `prompt_objects check`, or try a stronger model.",
        )
    if run.failures and run.failures[-1].retry_at is None:
        return run.failures[-1].error
    return None

"""One capability call, from a model's raw arguments to a stored result.

A finished call is never made again. One that is not repeatable is on disk before it starts, so
after a crash a start with no result is how we know that its outcome is unknown.
"""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from pydantic_core import from_json

from prompt_objects.core import events as ev
from prompt_objects.core.capability import Capability, Change, Outcome, Result, Wait
from prompt_objects.core.conversation import Image
from prompt_objects.core.errors import InvalidInput, PromptObjectsError, StorageError
from prompt_objects.core.text import MAX_NESTING, clip, digest, nests_deeper, storable
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.runtime.call_context import RunningCall
from prompt_objects.runtime.execution import Execution

_LONGEST_SHOWN = 60_000
_SHORTEST_SHOWN = 2_000
_LONGEST_STORED = 20_000_000
_UNKNOWN = Result.error(
    "outcome unknown. The runtime stopped during this call, so it may or may not have taken "
    "effect. It was not run again. Check before you repeat it."
)


async def make_call(execution: Execution, call_id: str, name: str, arguments: str) -> Result | Wait:
    state = execution.run.call(call_id)
    finish = partial(_finish, execution, call_id, name)
    if done := state.finished:
        blob = execution.host.journal.log.blob
        return Result(
            blob(done.full_text).decode() if done.full_text else done.text, done.outcome != "ok"
        )
    if state.phase == "cut_off" and state.started and not state.started.resumable:
        return await finish(_UNKNOWN, "unknown")
    try:
        capability = execution.host.registry().require(execution.po, name)
        given = _parse(arguments)
        bound = capability.bind(given)
    except Exception as error:
        return await finish(_explain(error), "invalid")

    try:
        outcome = await _attempt(execution, call_id, capability, given, bound)
    except (StaleWriter, StorageError):
        raise
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, GeneratorExit) or (task and task.cancelling()):
            raise
        outcome = _explain(error)  # even sys.exit() in a primitive is only a failed call
    if isinstance(outcome, Result):
        return await finish(outcome, "error" if outcome.is_error else "ok")
    return outcome


async def _attempt(
    execution: Execution,
    call_id: str,
    capability: Capability,
    given: dict[str, Any],
    bound: dict[str, Any],
) -> Result | Wait:
    host, policy, name = execution.host, capability.policy, capability.tool.name
    resumable = policy.repeatable or policy.journaled
    started = ev.CallStarted(
        process=host.presence.id,
        call_id=call_id,
        name=name,
        capability_kind=host.registry().kind(name) or "custom",
        arguments=given,
        resumable=resumable,
        resumed=execution.run.call(call_id).started is not None,
    )
    ctx = RunningCall(execution, call_id, partial(make_call, execution))
    async with AsyncExitStack() as keys:
        await host.resources.take(capability.resources(bound, ctx), keys)
        await execution.record(started, sync=not resumable)
        try:
            outcome = await _within_timeout(capability, bound, ctx)
        finally:
            # A thread cannot be stopped, so the keys stay taken for as long as it runs.
            if threads := [thread for thread in ctx.threads if not thread.done()]:
                host.do_chore(_release_after(threads, keys.pop_all()))
    if isinstance(outcome, Change):
        raise NotImplementedError
    if isinstance(outcome, Wait):
        await execution.record(ev.CallPaused(call_id=call_id, wait=outcome))
    return outcome


async def _within_timeout(
    capability: Capability, bound: dict[str, Any], ctx: RunningCall
) -> Outcome:
    policy = capability.policy
    try:
        async with asyncio.timeout(policy.timeout) as limit:
            return await capability.call(bound, ctx)
    except TimeoutError:
        if not limit.expired():
            raise
    doubt = "" if policy.repeatable else " Its outcome is unknown; check before you repeat it."
    return Result.error(
        f"{capability.tool.name} timed out after {policy.timeout:g} seconds.{doubt}"
    )


async def _release_after(threads: list[asyncio.Future[Any]], keys: AsyncExitStack) -> None:
    async with keys:
        await asyncio.gather(*threads, return_exceptions=True)


def _parse(arguments: str) -> dict[str, Any]:
    try:
        parsed = from_json(arguments.strip() or "{}", allow_inf_nan=False)
    except ValueError as error:
        raise InvalidInput(
            f"The arguments are not valid JSON ({error}). Send them again."
        ) from None
    if not isinstance(parsed, dict):
        raise InvalidInput('The arguments must be one JSON object, such as {"name": "value"}.')
    if nests_deeper(parsed):
        raise InvalidInput(f"The arguments nest more than {MAX_NESTING} deep. Flatten them.")
    return parsed


def _explain(error: BaseException) -> Result:
    if isinstance(error, PromptObjectsError):
        return Result.error(error)
    return Result.error(f"{type(error).__name__}: {error}")


async def _finish(
    execution: Execution, call_id: str, name: str, result: Result, outcome: ev.CallOutcome
) -> Result:
    text = clip(storable(execution.host.secrecy().mask(result.text)), _LONGEST_STORED)
    # In characters, so about a quarter of the context.
    limit = max(min(execution.context_tokens, _LONGEST_SHOWN), _SHORTEST_SHOWN)
    full_text = text.encode() if len(text) > limit else None
    shown = text if text.strip() else "(empty)"
    if full_text:
        shown = (
            f"{text[:limit]}\n[Cut at {limit} of {len(text)} characters. Read on with "
            f'read_result(call_id="{call_id}", offset={limit}).]'
        )
    finished = ev.CallFinished(
        call_id=call_id,
        name=name,
        capability_kind=execution.host.registry().kind(name),
        outcome=outcome,
        text=shown,
        images=tuple(
            Image(media_type=each.media_type, blob=digest(each.data), name=storable(each.name))
            for each in result.images
        ),
        full_text=digest(full_text) if full_text else None,
    )
    unanswered = [
        ev.Withdrawn(request_id=asked.request_id)
        for asked in execution.run.open_requests.values()
        if asked.effect.startswith((f"{call_id}#", f"{call_id}/"))
    ]

    def write(tx: Transaction) -> None:
        for data in [each.data for each in result.images] + ([full_text] if full_text else []):
            tx.put_blob(data)
        tx.append(execution.place, *unanswered, finished)

    await execution.write(write)
    return Result(text, result.is_error)

"""One capability call, from a model's raw arguments to a stored result.

A finished call is never made again. One that is not repeatable is on disk before it starts, so
after a crash a start with no result is how we know that its outcome is unknown.
"""

import asyncio
from collections.abc import Iterable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic_core import from_json

from prompt_objects.capabilities.guests import guest_must_ask
from prompt_objects.capabilities.mcp.reference import McpReference
from prompt_objects.capabilities.policy import (
    asks_first,
    is_harmless,
    question_about_call,
    question_about_change,
)
from prompt_objects.capabilities.protocols import Capability
from prompt_objects.core import events as ev
from prompt_objects.core.capability import Change, Outcome, Result, Wait
from prompt_objects.core.errors import InvalidInput, NotFound, Unreachable, explain
from prompt_objects.core.guests import is_for_guests
from prompt_objects.core.marks import UNMARKED
from prompt_objects.core.text import MAX_NESTING, nests_deeper, verbatim
from prompt_objects.journal.transaction import StaleWriter, Transaction
from prompt_objects.runtime.limits import waiting
from prompt_objects.runtime.loop.approvals import seek_call_approval, was_asked
from prompt_objects.runtime.loop.call_context import RunningCall
from prompt_objects.runtime.loop.call_marks import CallMarks
from prompt_objects.runtime.loop.call_results import store_result, stored_result
from prompt_objects.runtime.loop.changes import DEFINITIONS_KEY, apply_change, finish_change
from prompt_objects.runtime.loop.execution import Execution
from prompt_objects.runtime.loop.fork_effects import seek_effects, stub_for
from prompt_objects.runtime.loop.hooks import StartingCall
from prompt_objects.runtime.loop.tool_offer import with_usage

_UNKNOWN = Result.error(
    "outcome unknown. The runtime stopped during this call, so it may or may not have taken "
    "effect. It was not run again. Check before you repeat it."
)


@dataclass(frozen=True)
class _Call:
    execution: Execution
    id: str
    capability: Capability
    given: dict[str, Any]
    bound: dict[str, Any]
    marks: CallMarks


async def make_call(execution: Execution, call_id: str, name: str, arguments: str) -> Result | Wait:
    """A call that a model made."""
    with waiting.side_by_side():
        return await _make(execution, call_id, name, arguments)


async def _make(execution: Execution, call_id: str, name: str, arguments: str) -> Result | Wait:
    state = execution.run.call(call_id)
    finish = partial(store_result, execution, call_id, name)
    if state.finished:
        return stored_result(execution, state.finished)
    if state.phase == "cut_off" and state.started and not state.started.resumable:
        return await finish(_UNKNOWN, "unknown")
    call = None
    try:
        if state.intent:
            outcome: Result | Wait = await finish_change(execution, state.intent)
        else:
            capability = await _resolve(execution, name)
            given = _parse(arguments)
            bound, marks = capability.bind(given), CallMarks(execution, call_id, capability, given)
            call = _Call(execution, call_id, capability, given, bound, marks)
            outcome = await _attempt(call)
    except BaseException as error:
        task = asyncio.current_task()
        if isinstance(error, StaleWriter | GeneratorExit) or (task and task.cancelling()):
            raise
        has_acted = state.phase == "running" and state.started and not state.started.resumable
        if isinstance(error, Unreachable) and not has_acted:
            raise  # The call is made again once the database is back.
        # Even sys.exit() in a primitive is only a failed call.
        outcome = Result.error(explain(error))
        if not call and not state.started:
            if isinstance(error, InvalidInput | NotFound) and "/" not in call_id:
                outcome = await with_usage(execution, name, outcome)
            return await finish(outcome, "invalid")
    if isinstance(outcome, Result):
        # A call that was refused has read nothing. An error may quote a page or name a file.
        mark = call.marks.of_result(outcome) if call and state.started else UNMARKED
        if state.checked:
            mark |= state.checked.verdict.mark
        if outcome.is_error and state.started and _server_checks_arguments(call):
            outcome = await with_usage(execution, name, outcome)
        return await finish(outcome, "error" if outcome.is_error else "ok", mark)
    return outcome


def _server_checks_arguments(call: _Call | None) -> bool:
    """Whether a model called an MCP tool, so that any error may be about its arguments."""
    return bool(call and isinstance(call.capability, McpReference) and "/" not in call.id)


async def _resolve(execution: Execution, name: str) -> Capability:
    host = execution.host
    found = await host.mcp.resolve(host.registry().require(execution.po, name))
    return execution.runtime.hooks.wrap_capability(found, execution.workspace_id)


async def _attempt(call: _Call) -> Result | Wait:
    execution, host, capability = call.execution, call.execution.host, call.capability
    ctx = _context(call)
    if not is_harmless(capability) and (instead := await _in_fork(call, ctx)):
        return instead
    await ctx.sandbox.settle(capability, call.bound)
    asks, warning = _needs_approval(call, ctx)
    approval = partial(seek_call_approval, execution, call.id, capability, call.given, ctx)
    if asks and (verdict := await approval(warning)):
        return verdict
    resumable = capability.policy.repeatable or capability.policy.journaled
    async with AsyncExitStack() as keys:
        await _take(execution, capability.resources(call.bound, ctx), keys)
        starting = StartingCall(execution.tree_id, capability, call.bound, ctx)
        risk = await keys.enter_async_context(execution.runtime.hooks.watch_call(starting))
        if risk and not asks and (verdict := await approval(risk)):
            return verdict
        await _record_start(call, resumable=resumable)
        try:
            outcome = await _within_timeout(call, ctx)
        finally:
            # A thread cannot be stopped, so the keys stay taken for as long as it runs.
            if threads := [thread for thread in ctx.threads if not thread.done()]:
                host.tasks.start(_release_after(threads, keys.pop_all()))

    if isinstance(outcome, Change):
        async with AsyncExitStack() as keys:
            await _take(execution, [DEFINITIONS_KEY], keys)
            # Planning has no effects, so it is done again if the files have changed meanwhile.
            if host.registry(max_age=0).definitions is not ctx.definitions:
                outcome = await _within_timeout(call, _context(call))
            if isinstance(outcome, Change):
                instead = await _in_fork(call, ctx, outcome)
                return instead or await apply_change(execution, call.id, outcome)
    if isinstance(outcome, Wait):
        await execution.write(partial(_pause, call, outcome, ctx.blobs))
    return outcome


def _pause(call: _Call, wait: Wait, blobs: list[bytes], tx: Transaction) -> None:
    for data in blobs:
        tx.put_blob(data)
    tx.append(call.execution.place, ev.CallPaused(call_id=call.id, wait=wait))


def _needs_approval(call: _Call, ctx: RunningCall) -> tuple[bool, str]:
    """Whether a person must decide, and what they are warned of."""
    # A refusal stands even if the reason for asking has gone since.
    asks = was_asked(call.execution, call.id)
    if is_for_guests(call.execution.workspace_id):
        asks = asks or guest_must_ask(call.execution.host.registry(), call.capability, call.given)
    if ctx.sandbox.confines:  # It can send nothing, whatever its thread has read.
        return asks, ""
    warning, obstacle = call.marks.decision.warning, verbatim(ctx.sandbox.obstacle)
    asks = asks or bool(warning) or asks_first(ctx.definitions, call.capability, call.bound)
    if obstacle:
        warning += f" This would have your full rights, as no sandbox can start: {obstacle}"
    return asks, warning


async def _record_start(call: _Call, *, resumable: bool) -> None:
    execution, name = call.execution, call.capability.tool.name
    started = ev.CallStarted(
        process=execution.host.presence.id,
        call_id=call.id,
        name=name,
        capability_kind=execution.host.registry().kind(name) or "custom",
        arguments=call.given,
        resumable=resumable,
        resumed=execution.run.call(call.id).started is not None,
    )
    await execution.record(started, sync=not resumable)


async def _in_fork(
    call: _Call, ctx: RunningCall, change: Change | None = None
) -> Result | Wait | None:
    """What a fork gets in place of an effect, or None if the effect is to be real."""
    execution = call.execution
    if not execution.settings.stubs_from:
        return None
    if change:
        question = question_about_change(ctx.caller, change, ())
    else:
        question = question_about_call(ctx.caller, call.capability, call.bound, ctx.workdir)
    if (effects := await seek_effects(execution, call.id, question)) != "stub":
        return None if isinstance(effects, str) else effects
    await _record_start(call, resumable=True)
    stub, mark = await asyncio.to_thread(stub_for, execution, call.capability.tool.name, call.given)
    call.marks.note(mark)
    return stub


async def _take(execution: Execution, keys: Iterable[str], until: AsyncExitStack) -> None:
    if wanted := list(keys):
        with waiting.in_line(at_most=waiting.LONGEST_FREE_WAIT_FOR_KEY):
            await execution.runtime.locks.take(wanted, until, execution.tree_id)


def _context(call: _Call) -> RunningCall:
    return RunningCall(call.execution, call.id, partial(_make, call.execution), call.marks)


async def _within_timeout(call: _Call, ctx: RunningCall) -> Outcome:
    name, policy = call.capability.tool.name, call.capability.policy
    try:
        async with asyncio.timeout(policy.timeout) as limit:
            return await call.capability.call(call.bound, ctx)
    except TimeoutError:
        if not limit.expired():
            raise
    doubt = "" if policy.repeatable else " Its outcome is unknown; check before you repeat it."
    return Result.error(f"{name} timed out after {policy.timeout:g} seconds.{doubt}")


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

"""The loop. It is safe to enter again at any point, in any process."""

import asyncio
from contextlib import nullcontext
from functools import partial

from prompt_objects.core import events as ev
from prompt_objects.core.compaction import FitFirst
from prompt_objects.core.decide import (
    AskModel,
    End,
    MakeCalls,
    Nudge,
    ReadSteering,
    Recover,
    Start,
    Step,
    decide,
    wake_time,
)
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.loop.answers import check_answer
from prompt_objects.runtime.loop.call_results import store_fitting
from prompt_objects.runtime.loop.call_sandbox import clean_up_after_crashes
from prompt_objects.runtime.loop.calls import make_call
from prompt_objects.runtime.loop.execution import Execution
from prompt_objects.runtime.loop.jobs import take_job_step
from prompt_objects.runtime.loop.model_step import ask_model, load_context_budget
from prompt_objects.runtime.process.children import end_children_of_calls

_CRASHES_BEFORE_QUARANTINE = 2


async def advance(execution: Execution) -> None:
    """Take steps until the run ends or must wait."""
    host, run = execution.host, execution.run
    while not run.ended and not host.presence.draining:
        if run.queued.job and run.message:
            if not run.open_requests:
                await take_job_step(execution, run.queued.job)
            elif await _park(execution):
                return
            continue
        step = decide(execution.thread, run, host.clock(), partial(_is_repeatable, execution))
        if step is None:
            if await _park(execution):
                return
        elif isinstance(step, End | Recover):
            await _perform(execution, step)
        else:
            is_suspect = max(run.crashes.values(), default=0) >= _CRASHES_BEFORE_QUARANTINE
            # A permit lasts one step and no step waits for another run, so permits cannot deadlock.
            async with (
                host.permits.quarantine if is_suspect else nullcontext(),
                host.permits.workers.held(execution.settings),
            ):
                with execution.stopwatch.running():
                    await _perform(execution, step)


async def _perform(execution: Execution, step: Step) -> None:
    match step:
        case Start():
            await execution.record(ev.RunStarted())
        case ReadSteering():
            await execution.record(ev.SteeringRead())
        case Nudge():
            await execution.record(ev.Nudged(text=step.text, in_result=True))
        case AskModel():
            try:
                await ask_model(execution)
            except FitFirst as needed:
                await store_fitting(execution, needed.event)
        case MakeCalls():
            await load_context_budget(execution)
            async with asyncio.TaskGroup() as group:
                for call in step.calls:
                    group.create_task(make_call(execution, call.id, call.name, call.arguments))
        case Recover():
            await cut_off(execution, crashed=True)
        case End():
            verdict = check_answer(execution, step)
            await (
                end(execution, verdict) if isinstance(verdict, End) else execution.record(verdict)
            )


async def cut_off(execution: Execution, *, crashed: bool) -> None:
    """Kill what the interrupted calls have left running, and then record the interruption."""
    await asyncio.to_thread(end_children_of_calls, execution.run_id, execution.run.running_calls)
    await asyncio.to_thread(clean_up_after_crashes, execution.host)
    await execution.record(ev.CutOff(crashed=crashed))


async def end(execution: Execution, step: End) -> None:
    ended = ev.RunEnded(
        reply_to=execution.run.queued.sender,
        status="failed" if step.error else "completed",
        response=step.response,
        error=step.error,
        output=step.output,
    )

    def write(tx: Transaction) -> None:
        if not step.error and any(isinstance(each.event, ev.Steered) for each in tx.entries):
            return  # A steering message has just arrived, and must be answered first.
        execution.save_stopwatch(tx)
        tx.end_run(execution.place, ended, execution.parent)

    await execution.write(write)


async def _park(execution: Execution) -> bool:
    """Mark the run as waiting. Returns False if new events mean that it must decide again."""
    decided_at, wake_at = execution.thread.seq, wake_time(execution.run)

    def write(tx: Transaction) -> bool:
        if tx.entries or execution.thread.seq != decided_at:
            return False
        execution.save_stopwatch(tx)
        tx.ledger.park(execution.run_id, wake_at)
        return True

    return await execution.write(write)


def _is_repeatable(execution: Execution, name: str) -> bool:
    capability = execution.host.registry().find(name)
    return capability is None or capability.policy.repeatable

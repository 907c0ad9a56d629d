"""One attempt at a model call: for the next reply or, if the thread is too long, for a summary."""

import json
import re
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import asdict
from functools import lru_cache
from uuid import uuid4

from prompt_objects.core import events as ev
from prompt_objects.core.compaction import (
    SUMMARY_PROMPT,
    FitFirst,
    Round,
    context_budget_for,
    plan_round,
)
from prompt_objects.core.conversation import AssistantTurn, Call, Part, ResultsTurn, UserTurn
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.dropping import early_drop
from prompt_objects.core.errors import LimitReached, PromptObjectsError
from prompt_objects.core.history import CHARACTERS_PER_TOKEN, size_of
from prompt_objects.core.model import Model, ModelError, ModelReply, ModelRequest, Tokens, Tool
from prompt_objects.core.output import instruction
from prompt_objects.core.providers import provider_of
from prompt_objects.core.retries import plan_retry
from prompt_objects.core.text import clip, storable
from prompt_objects.core.views import RunError
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.limits.budget import overrun
from prompt_objects.runtime.limits.object_budget import object_overrun
from prompt_objects.runtime.limits.waiting import in_line
from prompt_objects.runtime.loop.answers import schema_for_provider, schema_in_system_prompt
from prompt_objects.runtime.loop.context_files import context_files_text
from prompt_objects.runtime.loop.execution import Execution
from prompt_objects.runtime.loop.metering import charged_if_interrupted, silence_reported
from prompt_objects.runtime.loop.notes import notes_to_show
from prompt_objects.runtime.loop.streaming import streaming
from prompt_objects.runtime.loop.tool_offer import offer_for

# A slash is left out, because it marks the id of a call that another call made.
_USABLE_CALL_ID = re.compile(r"[!-.0-~]{1,200}")
_CONTINUE = "Your reply was empty. Continue from the results above: answer, or make the next call."


class _Spent(Exception):
    """A budget forbids the call, and so ends this run with all its descendants."""

    def __init__(self, run_id: str, limit: LimitReached) -> None:
        self.run_id, self.limit = run_id, limit


async def ask_model(execution: Execution) -> None:
    host, po = execution.host, execution.po
    spec = await _model_in_use(execution)
    try:
        model = execution.runtime.hooks.wrap_model(await _loaded(execution, spec))
    except ModelError as failure:
        await execution.record(*await _after_failure(execution, spec, failure))
        return
    request, tokens, summarising = await _next_request(execution, po, model)
    _fail_if_too_long(execution, model, tokens)

    provider, meter = provider_of(model.id), request.meter
    async with AsyncExitStack() as turn:
        with in_line():
            slot = execution.runtime.locks.provider_slot(provider, execution.tree_id)
            await turn.enter_async_context(
                host.permits.providers[provider].held(execution.settings)
            )
            await turn.enter_async_context(slot)
        try:
            await _start(execution, po, model, request, summarising)
        except _Spent as spent:
            await execution.fail(spent.run_id, spent.limit)
            return
        async with charged_if_interrupted(execution, model.id, meter):
            said: list[str] = []
            try:
                async with streaming(execution, said) as on_text:
                    with silence_reported(execution, model.id, meter):
                        show = (lambda _: None) if summarising else on_text
                        reply = await model.complete(request, show)
                meter.tokens = reply.tokens
                events = [_outcome(execution, model, reply, summarising)]
            except ModelError as failure:
                events = await _after_failure(
                    execution,
                    model.id,
                    failure,
                    meter.tokens,
                    tokens,
                    bool(summarising),
                    "".join(said),
                )
            # Still under the permit, so that the next call's budget check counts this one's cost.
            await execution.record(*events)


async def _loaded(execution: Execution, spec: str) -> Model:
    """A model is loaded once for all runs, so that is the work of none."""
    with in_line():
        return await execution.host.models.pool.get(spec)


async def _model_in_use(execution: Execution) -> str:
    chosen = execution.run.fallback or execution.settings.model
    return await execution.host.models.choose(execution.po, chosen)


async def _next_request(
    execution: Execution, po: PromptObject, model: Model
) -> tuple[ModelRequest, int, Round | None]:
    """The request, an estimate of its tokens and, if it asks for a summary, which round."""
    host, thread, run = execution.host, execution.thread, execution.run
    held = host.registry().held(po).values()
    offer = await offer_for(execution, small=model.small)
    tools = offer.with_loaded(thread.loaded_tools)
    system = _system_prompt(po, execution.settings, model.small)
    system += offer.listing + host.mcp.instructions(held)
    budget = _set_context_budget(execution, model)
    system += await context_files_text(execution, budget)
    if (schema := schema_in_system_prompt(execution)) is not None:
        system += f"\n\n{instruction(schema)}"
    overhead = len(system) + len(_as_json(tools))
    settings, read_blob = host.manifest.model_settings_for(po), host.journal.log.blob

    kept = po.limits.keep_results or host.manifest.limits.keep_results
    if kept and (drop := early_drop(thread.history, kept)):
        raise FitFirst(drop)
    notes = notes_to_show(execution, budget)
    size_of_notes = size_of(UserTurn(notes.text)) if notes else 0
    if summarising := plan_round(thread.history, run, overhead, budget, size_of_notes):
        turn = UserTurn(summarising.transcript)
        # A limit that suits the object's answers may be far too low for a summary.
        unlimited = settings.model_copy(update={"max_tokens": None})
        tokens = (size_of(turn) + len(SUMMARY_PROMPT)) // CHARACTERS_PER_TOKEN
        return ModelRequest(SUMMARY_PROMPT, [turn], (), read_blob, unlimited), tokens, summarising
    if notes:
        await execution.record(notes)
    schema = schema_for_provider(execution, bool(tools))
    turns, must_answer = thread.history.turns(), run.corrections > 0
    request = ModelRequest(
        system,
        turns,
        tools,
        read_blob,
        settings,
        schema,
        must_answer,
        deferred=offer.deferred.values(),
    )
    return request, thread.history.tokens(overhead), None


async def _after_failure(
    execution: Execution,
    model_id: str,
    failure: ModelError,
    used: Tokens | None = None,
    request_tokens: int = 0,
    was_summary: bool = False,
    partial: str = "",
) -> list[ev.Event]:
    """The events that record a failure, and any that help the next attempt."""
    host, po, settings = execution.host, execution.po, execution.settings
    fallbacks = host.models.fallbacks(po) if execution.runtime.hooks.uses_fallbacks else []
    models = [await host.models.choose(po, settings.model), *fallbacks]
    # Long waits are for outages. A failure that used tokens is not one.
    patient = not (settings.attended or used)
    retry = plan_retry(
        failure, model_id, models, execution.run.failures, host.clock(), patient=patient
    )
    events: list[ev.Event] = [
        ev.ModelFailed(
            model=model_id,
            error=RunError(code=retry.error.code, message=host.scrub(retry.error.message)),
            retry_at=retry.at,
            tokens=used,
            request_tokens=request_tokens,
            ready_at=retry.ready_at,
            fallback=retry.fallback,
            # A longer one is a model's runaway loop, which nobody wants to keep.
            partial=storable(partial) if len(partial) <= ev.LONGEST_PARTIAL else "",
        )
    ]
    if retry.at is None or was_summary:
        return events
    if failure.code == "stale_reasoning":
        events.append(ev.ReasoningDropped())
    last = execution.thread.history.units[-1].turns[-1]
    if failure.code == "empty" and isinstance(last, ResultsTurn):
        events.append(ev.Nudged(text=_CONTINUE))
    return events


async def load_context_budget(execution: Execution) -> None:
    """A resumed run stores results before it calls its model, so it needs the budget first."""
    if execution.context_budget is None:
        with suppress(PromptObjectsError):  # The next model call reports it.
            model = await _loaded(execution, await _model_in_use(execution))
            _set_context_budget(execution, model)


def _set_context_budget(execution: Execution, model: Model) -> int:
    most = execution.settings.context_tokens
    execution.context_budget = context_budget_for(execution.run, most, model.context_window)
    return execution.context_budget


def _system_prompt(po: PromptObject, settings: ev.TreeSettings, small: bool) -> str:
    prompt, workdir = settings.prompts.get(po.name, po.body), settings.workdir
    body = prompt.strip() or po.description or f"You are {po.name}."
    if small:
        return body
    return (
        f"{body}\n\nYou are the prompt object `{po.name}`. Your last reply is your answer to "
        f"whoever wrote to you: a person, a program or another object. Working directory: {workdir}"
    )


@lru_cache(maxsize=256)
def _as_json(tools: tuple[Tool, ...]) -> str:
    return json.dumps([asdict(tool) for tool in tools], separators=(",", ":"))


def _fail_if_too_long(execution: Execution, model: Model, tokens: int) -> None:
    refused_at = execution.run.overflowed_at
    last = execution.run.failures[-1].error if execution.run.failures else None
    if refused_at and tokens >= refused_at and last and last.code == "overflow":
        raise ModelError(
            "overflow",
            f"The message, with the object's prompt and tools, does not fit the context window of "
            f"{model.id}, and no more history can be left out. Send a shorter message, or choose a "
            f"model with a larger window. ({last.message})",
        )


async def _start(
    execution: Execution,
    po: PromptObject,
    model: Model,
    request: ModelRequest,
    summarising: Round | None,
) -> None:
    runtime, limits = execution.runtime, execution.host.manifest.limits
    seen = {
        "definition": po.source,
        "system": request.system,
        "tools": _as_json(tuple(request.tools)),
    }
    if summarising:
        seen["transcript"] = summarising.transcript
    objects = execution.host.registry().definitions.objects
    chain = [(link.run_id, objects.get(link.po_name)) for link in execution.run.queued.callers]

    def write(tx: Transaction) -> None:
        spent = overrun(tx, execution.tree_id, execution.settings, limits)
        if spent := spent or runtime.hooks.check_budget(tx):
            raise _Spent(execution.tree_id, spent)
        for run_id, payer in (*chain, (execution.run_id, po)):
            if payer and (spent := object_overrun(tx.ledger, payer, tx.now)):
                raise _Spent(run_id, spent)
        # Each time, because another process may have erased a blob that this one has stored.
        blobs = {role: tx.put_blob(text.encode(errors="replace")) for role, text in seen.items()}
        started = ev.ModelStarted(
            process=runtime.host.presence.id,
            model=model.id,
            summarising=summarising.through if summarising else None,
            **blobs,
        )
        tx.append(execution.place, started)

    await execution.write(write)


def _outcome(
    execution: Execution, model: Model, reply: ModelReply, summarising: Round | None
) -> ev.Event:
    parts = _storable_parts(reply.parts, execution.thread.call_ids)
    turn = AssistantTurn(model.id, parts)
    if not turn.text.strip() and (summarising or not turn.calls):
        if reply.truncated:
            raise ModelError(
                "output_limit",
                f"{model.id} reached its output limit before it had answered, as happens when it "
                "reasons at length. Raise `max_tokens` or lower `effort` in `model_settings`.",
            )
        raise ModelError("empty", f"{model.id} returned nothing. Rephrase, or try another model.")
    if summarising:
        summary = clip(turn.text, summarising.summary_characters)
        return ev.Compacted(
            model=model.id, summary=summary, through=summarising.through, tokens=reply.tokens
        )
    return ev.ModelReplied(
        model=model.id, parts=parts, tokens=reply.tokens, truncated=reply.truncated
    )


def _storable_parts(parts: Sequence[Part], used_ids: set[str]) -> tuple[Part, ...]:
    """Clean each part's text, and give each call an id that is unique in the thread."""
    ids: set[str] = set()
    stored = []
    for part in parts:
        if isinstance(part, Call):
            is_usable = (
                _USABLE_CALL_ID.fullmatch(part.id)
                and part.id not in used_ids
                and part.id not in ids
            )
            call_id = part.id if is_usable else f"call_{uuid4().hex[:20]}"
            ids.add(call_id)
            clean = {
                "id": call_id,
                "name": storable(part.name),
                "arguments": storable(part.arguments),
            }
        else:
            clean = {"text": storable(part.text)}
        stored.append(part.model_copy(update=clean))
    return tuple(stored)

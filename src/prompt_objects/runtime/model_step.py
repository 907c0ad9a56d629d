"""One attempt at a model call: for the next reply or, if the thread is too long, for a summary."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from uuid import uuid4

from prompt_objects.core import events as ev
from prompt_objects.core.compaction import SUMMARY_PROMPT, Round, plan_round, room_for
from prompt_objects.core.conversation import AssistantTurn, Call, Part, UserTurn
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import LimitReached, PromptObjectsError
from prompt_objects.core.history import CHARACTERS_PER_TOKEN, size_of
from prompt_objects.core.model import Model, ModelError, ModelReply, ModelRequest, Tool, provider_of
from prompt_objects.core.output import instruction
from prompt_objects.core.retries import judge
from prompt_objects.core.text import clip, digest, storable
from prompt_objects.core.views import RunError
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.answers import schema_of
from prompt_objects.runtime.budget import tree_overrun
from prompt_objects.runtime.execution import Execution
from prompt_objects.runtime.streaming import streaming

# A slash would read as a call made by another call.
_USABLE_CALL_ID = re.compile(r"[!-.0-~]{1,200}")


async def ask_model(execution: Execution) -> None:
    host, thread, po = execution.host, execution.thread, execution.po
    model = await host.model_for(po, execution.settings.model)
    system = _system_prompt(po, execution.settings, model.small)
    if (schema := schema_of(execution)) is not None:
        system += f"\n\n{instruction(schema)}"
    tools = host.registry().offered(po, small=model.small, has_cut_result=bool(thread.cut_results))
    tools += await host.mcp.offered(host.registry().held(po).values())
    overhead = len(system) + len(_as_json(tools))
    room = _note_room(execution, model)

    if summarising := plan_round(thread.history, execution.run, overhead, room):
        turn = UserTurn(summarising.transcript)
        request = ModelRequest(SUMMARY_PROMPT, [turn], (), host.journal.log.blob)
        tokens = (size_of(turn) + len(SUMMARY_PROMPT)) // CHARACTERS_PER_TOKEN
    else:
        request = ModelRequest(system, thread.history.turns(), tools, host.journal.log.blob)
        tokens = thread.history.tokens(overhead)
    _give_up_if_it_cannot_shrink(execution, model, tokens)

    provider = provider_of(model)
    async with (
        host.providers[provider].held(execution.settings),
        host.provider_share(provider, execution.tree_id),
    ):
        try:
            await _start(execution, po, model, request, summarising)
        except LimitReached as limit:
            await execution.stop_tree(RunError(code=limit.code, message=str(limit)))
            return
        reply = None
        try:
            async with streaming(execution) as on_text:
                reply = await model.complete(request, (lambda _: None) if summarising else on_text)
            event = _outcome(execution, model, reply, summarising)
        except ModelError as failure:
            error, retry_at = judge(failure, execution.run.failures, host.clock())
            event = ev.ModelFailed(
                model=model.id,
                error=RunError(code=error.code, message=host.scrub(error.message)),
                retry_at=retry_at,
                tokens=reply.tokens if reply else None,
                request_tokens=tokens,
            )
        # Still under the permit, so that the next call's budget check counts this one's cost.
        await execution.record(event)


async def learn_room(execution: Execution) -> None:
    """A run that has waited gets results before it asks its model, and they have to fit too."""
    if execution.room is None:
        with suppress(PromptObjectsError):  # the next model call meets it again, and fails the run
            model = await execution.host.model_for(execution.po, execution.settings.model)
            _note_room(execution, model)


def _note_room(execution: Execution, model: Model) -> int:
    most = execution.settings.context_tokens
    execution.room = room_for(execution.run, most, model.context_window)
    return execution.room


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


def _give_up_if_it_cannot_shrink(execution: Execution, model: Model, tokens: int) -> None:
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
    host, shared_overrun = execution.host, execution.host.shared_budget(execution.settings)
    seen = {
        "definition": po.source,
        "system": request.system,
        "tools": _as_json(tuple(request.tools)),
    }
    if summarising:
        seen["transcript"] = summarising.transcript
    blobs = {role: digest(text) for role, text in seen.items()}
    unstored = [text for role, text in seen.items() if blobs[role] not in host.stored_blobs]
    started = ev.ModelStarted(
        process=host.presence.id,
        model=model.id,
        definition=blobs["definition"],
        system=blobs["system"],
        tools=blobs["tools"],
        summarising=summarising.through if summarising else None,
        transcript=blobs.get("transcript"),
    )

    def write(tx: Transaction) -> None:
        overrun = tree_overrun(tx.ledger.tree_spend(execution.tree_id), execution.settings)
        if overrun := overrun or shared_overrun(tx):
            raise overrun
        for text in unstored:
            tx.put_blob(text.encode(errors="replace"))
        tx.append(execution.place, started)

    await execution.write(write)
    host.stored_blobs.update(blobs.values())


def _outcome(
    execution: Execution, model: Model, reply: ModelReply, summarising: Round | None
) -> ev.Event:
    parts = _storable_parts(reply.parts, execution.thread.call_ids)
    turn = AssistantTurn(model.id, parts)
    if not turn.text.strip() and (summarising or not turn.calls):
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
    """Each call gets an id that no other call in the thread has."""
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

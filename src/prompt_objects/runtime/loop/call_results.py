"""Storing a call's result: with secrets masked, and cut to what a model can take."""

from prompt_objects.core import events as ev
from prompt_objects.core.capability import Result
from prompt_objects.core.compaction import Fitting
from prompt_objects.core.conversation import Image, ResultsTurn
from prompt_objects.core.cuts import cut_results, cut_text, dropped
from prompt_objects.core.marks import UNMARKED, Mark
from prompt_objects.core.text import clip, digest, storable
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.loop.execution import Execution

_LONGEST_SHOWN = 60_000
_SHORTEST_SHOWN = 2_000
_LONGEST_STORED = 20_000_000


def stored_result(execution: Execution, done: ev.CallFinished) -> Result:
    text = execution.host.journal.log.blob(done.full_text).decode() if done.full_text else done.text
    return Result(text, done.outcome != "ok")


def longest_shown(execution: Execution) -> int:
    """A result of more characters is cut."""
    budget = execution.context_budget or execution.settings.context_tokens
    # The budget counts tokens and this limit characters, so a result gets about a quarter.
    return max(min(budget, _LONGEST_SHOWN), _SHORTEST_SHOWN)


async def store_result(
    execution: Execution,
    call_id: str,
    name: str,
    result: Result,
    outcome: ev.CallOutcome,
    mark: Mark = UNMARKED,
) -> Result:
    """Returns the result masked but not cut, for the code that may have made this call."""
    text = clip(execution.host.scrub(result.text), _LONGEST_STORED)
    limit = longest_shown(execution)
    limit = min(limit, result.head_and_tail or limit)
    shown, blobs, full_text = text, [each.data for each in result.images], None
    if len(text) > limit:
        blobs.append(text.encode())
        full_text = digest(blobs[-1])
        shown = cut_text(text, limit, call_id, len(text), text if result.head_and_tail else "")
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
        full_text=full_text,
        mark=mark,
        stub=result.is_stub,
        loads=result.loads,
    )
    unanswered = [ev.Withdrawn(request_id=each) for each in execution.run.open_requests_of(call_id)]

    def write(tx: Transaction) -> None:
        for data in blobs:
            tx.put_blob(data)
        tx.append(execution.place, *unanswered, finished)

    await execution.write(write)
    return Result(text, result.is_error)


async def store_fitting(execution: Execution, event: Fitting) -> None:
    """With all that it leaves out of any results, for `read_result`."""
    left_out, unseen = {}, execution.thread.history.unseen
    if isinstance(event, ev.ResultsCut) and unseen and unseen.results:
        left_out = cut_results(unseen.results, event.characters, event.images).left_out
    elif isinstance(event, ev.ResultsDropped):
        turns = (turn for unit in execution.thread.history.units for turn in unit.turns)
        results = {r.call_id: r for t in turns if isinstance(t, ResultsTurn) for r in t.results}
        for call_id in event.call_ids:
            left_out |= dropped(results[call_id])[1]
        for call_id in left_out.keys() & execution.thread.cut_results.keys():
            del left_out[call_id]  # The history has only a part of it, and the whole is stored.

    def write(tx: Transaction) -> None:
        blobs = {key: tx.put_blob(whole.encode()) for key, whole in left_out.items()}
        tx.append(execution.place, event.model_copy(update={"left_out": blobs} if blobs else {}))

    await execution.write(write)

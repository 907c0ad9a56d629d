"""A fork that may not act for real yet: asking a person, and the stubs that answer in its place.

The person's choice is in the tree's settings, so it holds for every run and after a restart.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from uuid import uuid4

from prompt_objects.core import events as ev
from prompt_objects.core.approvals import FORK_GRANT, FORK_OPTIONS, Effects, effects_chosen_by
from prompt_objects.core.capability import Attachment, Question, Result, Wait
from prompt_objects.core.conversation import Call
from prompt_objects.core.marks import UNMARKED, Mark
from prompt_objects.journal.transaction import Transaction
from prompt_objects.journal.views.transcript import tool_call
from prompt_objects.runtime.loop.approvals import refused
from prompt_objects.runtime.loop.call_results import stored_result
from prompt_objects.runtime.loop.execution import Execution

_ABOUT_CALLS = ("model_replied", "call_started", "call_finished")
_ASKING = (
    "This fork is about to act for real, on your files and services as they are now. {question} "
    "Approve, and the rest of the fork is real. With stubs, none of it has an effect."
)


async def seek_effects(
    execution: Execution, call_id: str, question: Question
) -> Effects | Result | Wait:
    """`real` or `stub` once that is settled. A refusal is of this call alone."""
    effect = f"{call_id}#effects"
    if isinstance(asked := execution.run.effects.get(effect), ev.Asked):
        if (answer := execution.run.answers.get(asked.request_id)) is not None:
            return effects_chosen_by(answer) or refused(answer)
        new = []
    elif execution.settings.effects != "ask":
        return execution.settings.effects
    else:
        worded = {"question": _ASKING.format(question=question.question), "options": FORK_OPTIONS}
        question = question.model_copy(update=worded)
        asked = ev.Asked(
            effect=effect, request_id=str(uuid4()), question=question, grant=FORK_GRANT
        )
        new = [asked]
    wait = Wait(request_id=asked.request_id)

    def ask(tx: Transaction) -> Effects | Wait:
        # Another run of the tree may have had its answer since this one was picked up.
        if new and (effects := tx.ledger.settings(execution.tree_id).effects) != "ask":
            return effects
        paused = ev.CallPaused(call_id=call_id, wait=wait, for_approval=True)
        tx.append(execution.place, *new, paused)
        return wait

    return await execution.write(ask, sync=True)


def stub_for(execution: Execution, name: str, arguments: dict[str, Any]) -> tuple[Result, Mark]:
    """What the original got for the same call, whose start is already stored. It blocks.

    Repeats of a call get its results after the fork's step in order, and then the last again.
    """
    log, origin = execution.host.journal.log, execution.settings.stubs_from
    assert origin
    call = (execution.place.po_name, name, arguments)
    results = list(_results(log.of_run(origin.run_id, _ABOUT_CALLS), call))
    if not results:
        note = f"(This is a stub: {name} was not run, and nothing was done. Go on without it.)"
        return Result(note, is_stub=True), UNMARKED
    # The starts that a fork has copied count as resumed.
    times = sum(
        not event.resumed and (entry.place.po_name, event.name, event.arguments) == call
        for entry in log.of_run(execution.tree_id, ["call_started"])
        if isinstance(event := entry.event, ev.CallStarted)
    )
    later = [done for asked_at, done in results if asked_at >= origin.cursor]
    done = later[times - 1] if 0 < times <= len(later) else results[-1][1]
    images = tuple(
        Attachment(each.name, each.media_type, log.blob(each.blob)) for each in done.images
    )
    return replace(stored_result(execution, done), images=images, is_stub=True), done.mark


def _results(
    entries: list[ev.Entry], call: tuple[str, str, dict[str, Any]]
) -> Iterator[tuple[int, ev.CallFinished]]:
    """Each with the cursor at which it was called for. Old starts are pruned, but replies stay."""
    asked_at: dict[tuple[str | None, str], int] = {}
    for entry in entries:
        run_id, po_name = entry.place.run_id, entry.place.po_name
        match event := entry.event:
            case ev.ModelReplied():
                for part in event.parts:
                    if (
                        isinstance(part, Call)
                        and (po_name, part.name, tool_call(part).arguments) == call
                    ):
                        asked_at[run_id, part.id] = entry.cursor
            case ev.CallStarted() if (po_name, event.name, event.arguments) == call:
                asked_at.setdefault((run_id, event.call_id), entry.cursor)
            case ev.CallFinished(outcome="ok" | "error") if (run_id, event.call_id) in asked_at:
                yield asked_at[run_id, event.call_id], event

"""Asking a person before a call or a change goes ahead.

An approval is of exactly what was shown: if anything differs when the call is entered again, the
person is asked again.
"""

import json
from uuid import uuid4

from prompt_objects.capabilities.authority import Review
from prompt_objects.capabilities.policy import question_about_change
from prompt_objects.capabilities.untrusted import warning_for_change
from prompt_objects.core import events as ev
from prompt_objects.core.approvals import approves
from prompt_objects.core.capability import Change, Question, Result, Wait
from prompt_objects.core.definitions import Definitions
from prompt_objects.core.text import digest
from prompt_objects.runtime.definitions import Overlay
from prompt_objects.runtime.loop.execution import Execution


async def seek_approval(
    execution: Execution, call_id: str, question: Question, subject: object, warning: str = ""
) -> Result | Wait | None:
    """Returns None if the call may go ahead. `subject` is what would be acted on, as JSON.

    A `warning` is about the thread, so `always` grants the same request whatever it says.
    """
    grant = digest(
        json.dumps([execution.place.po_name, question.model_dump(), subject], sort_keys=True)
    )
    effect, new = f"{call_id}#approval:{grant}", []
    if not isinstance(asked := execution.run.effects.get(effect), ev.Asked):
        with execution.host.journal.ledger() as ledger:
            if ledger.is_granted(grant):
                return None
        question = question.model_copy(
            update={"question": f"{warning} {question.question}".strip()}
        )
        asked = ev.Asked(effect=effect, request_id=str(uuid4()), question=question, grant=grant)
        new.append(asked)
    answer = execution.run.answers.get(asked.request_id)
    if answer is None:
        wait = Wait(request_id=asked.request_id)
        paused = ev.CallPaused(call_id=call_id, wait=wait, for_approval=True)
        await execution.record(*new, paused, sync=True)
        return wait
    if approves(answer):
        return None
    return Result.error(f"A person refused this, so nothing was done. Their answer: {answer}")


async def seek_change_approval(
    execution: Execution, call_id: str, change: Change, changed: Definitions
) -> Result | Wait | None:
    grounds = _grounds(execution, changed)
    warning = warning_for_change(execution.host.registry(), execution.thread.marks.sources)
    if not (grounds or warning or change.always_ask):
        return None
    question = question_about_change(execution.po, change, grounds)
    subject = [edit.model_dump() for edit in change.edits]
    return await seek_approval(execution, call_id, question, subject, warning)


def _grounds(execution: Execution, changed: Definitions) -> list[str]:
    """A capability from an unsaved edit counts as a power, but its holder may not pass it on."""
    host, live = execution.host, execution.host.definitions
    with host.journal.ledger() as ledger:
        party = ledger.objects_in(execution.tree_id)
    written, providers = live.loader.current(), host.models.providers_of
    for overlay in (Overlay(), live.overlay):
        before, after = (live.registry_of(overlay.apply(each)) for each in (written, changed))
        if grounds := Review(before, after, execution.po.name, party, providers).grounds():
            return grounds
    return []

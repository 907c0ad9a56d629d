"""Running an object's cases for a call, which may see them if it could edit that object."""

from prompt_objects.capabilities.authority import Review
from prompt_objects.core import events as ev
from prompt_objects.core.approvals import OPTIONS
from prompt_objects.core.capability import Question, Result, Wait
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.guests import is_for_guests
from prompt_objects.core.text import verbatim
from prompt_objects.core.verdicts import Verdict
from prompt_objects.runtime.loop.approvals import seek_approval
from prompt_objects.runtime.loop.changes import paying_tree
from prompt_objects.runtime.loop.execution import Execution


async def run_cases(
    execution: Execution, call_id: str, po: PromptObject
) -> Verdict | Result | Wait:
    """It has no effects, so after a crash it starts again, from the results that were kept."""
    if not (run := execution.runtime.hooks.run_cases):
        return Result("(This is a test, so run_cases was not run. Go on without it.)")
    if answer := await _seek_approval(execution, call_id, po):
        return answer
    verdict = await run(paying_tree(execution), po.name)
    if verdict.model_calls:
        counts = verdict.model_copy(update={"blocking": (), "failing": ()})
        await execution.record(ev.CasesRun(call_id=call_id, verdict=counts))
    return verdict


async def _seek_approval(
    execution: Execution, call_id: str, po: PromptObject
) -> Result | Wait | None:
    host, caller = execution.host, execution.po.name
    with host.journal.ledger() as ledger:
        party = ledger.objects_in(execution.tree_id)
    registry = host.registry()
    grounds = Review(registry, registry, caller, party, host.models.providers_of).grounds_to_see(po)
    if not (grounds or is_for_guests(execution.workspace_id)):
        return None
    wish = f"{caller} wants to run the cases of {po.name}, and to read those that fail."
    text = verbatim(" ".join([wish, *grounds, "Allow it?"]))
    question = Question(kind="confirm_action", question=text, options=OPTIONS)
    return await seek_approval(execution, call_id, question, po.name)

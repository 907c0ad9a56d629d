"""Applying a change to definitions: validate, get approval, journal the intent, write, commit."""

from prompt_objects.capabilities.policy import approval_for_change
from prompt_objects.core import events as ev
from prompt_objects.core.capability import Change, Result, Wait
from prompt_objects.environment.history import History
from prompt_objects.runtime.approvals import seek_approval
from prompt_objects.runtime.blocking import in_own_thread
from prompt_objects.runtime.execution import Execution

# Held from planning to commit: two changes that are harmless alone could grant something together.
DEFINITIONS_KEY = "definitions"


async def apply_change(execution: Execution, call_id: str, change: Change) -> Result | Wait:
    host = execution.host
    before, after = host.registry(), host.registry_of(host.library.preview(change.edits))
    if question := approval_for_change(before, after, execution.po, change):
        edits = [edit.model_dump() for edit in change.edits]
        if verdict := await seek_approval(execution, call_id, question, edits):
            return verdict
    intent = ev.ChangeIntended(
        call_id=call_id, change_id=f"{execution.run_id}/{call_id}", change=change
    )
    await execution.record(intent, sync=True)
    return await finish_change(execution, intent)


async def finish_change(execution: Execution, intent: ev.ChangeIntended) -> Result:
    """Safe to call again after a crash at any point."""
    change = intent.change

    def commit() -> str:
        history = History(execution.host.location)
        with history.lock():
            return history.apply(
                change.edits,
                author=execution.place.po_name,
                summary=change.summary,
                reason=change.reason,
                run_id=execution.run_id,
                change_id=intent.change_id,
            )

    made = await in_own_thread(commit)
    execution.host.registry(max_age=0)  # so that the very next call can use what was made
    return Result(f"{change.result} (Commit {made[:8]}.)")

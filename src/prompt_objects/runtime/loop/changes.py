"""Applying a change to definitions: validate, get approval, run the cases on it, journal the
intent, write, commit. Until the intent is stored, no file has changed.
"""

from uuid import uuid4

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core import events as ev
from prompt_objects.core.capability import Change, Result, Wait
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.verdicts import Verdict
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.runtime.loop.approvals import seek_change_approval
from prompt_objects.runtime.loop.execution import Execution
from prompt_objects.runtime.loop.hooks import PayingTree, ProposedChange
from prompt_objects.runtime.loop.intents import carry_out, finish_abandoned
from prompt_objects.runtime.process.blocking import in_own_thread

# Held from planning to commit: two changes that are harmless alone could grant something together.
DEFINITIONS_KEY = "definitions"
_CASES_SHOWN = 5


async def apply_change(execution: Execution, call_id: str, change: Change) -> Result | Wait:
    host = execution.host
    planned_on = host.registry().definitions
    await in_own_thread(lambda: finish_abandoned(host))
    if host.registry(max_age=0).definitions is not planned_on:
        # The call is entered again at once, and plans its change on the files as they are now.
        again = Wait(until=host.clock())
        await execution.record(ev.CallPaused(call_id=call_id, wait=again))
        return again
    changed = (live := host.definitions).loader.preview(change.edits)
    before, after = host.registry(), live.registry_of(live.overlay.apply(changed))
    if new_cases := change.cases:
        from prompt_objects.environment.loading.cases import edit_adding

        # An object cannot name a case file, so it can add cases but never change them.
        added = await in_own_thread(lambda: edit_adding(host.location, new_cases))
        edits = (*change.edits, *filter(None, [added]))
        change = change.model_copy(update={"edits": edits, "cases": None})
    if not change.edits:
        return Result(change.result)
    # Approval comes first, as the cases would run on any model that the change names.
    if answer := await seek_change_approval(execution, call_id, change, changed):
        return answer
    verdict = await _check(execution, call_id, change, before, after)
    if verdict and verdict.blocking:
        return _refused(verdict)
    intent = ev.ChangeIntended(
        call_id=call_id,
        change_id=f"{execution.run_id}/{call_id}",
        change=change,
        check=verdict.scores if verdict else "",
    )
    await execution.record(intent, sync=True)
    return await finish_change(execution, intent)


async def _check(
    execution: Execution, call_id: str, change: Change, before: Registry, after: Registry
) -> Verdict | None:
    if (earlier := execution.run.call(call_id).checked) and earlier.change == change:
        return earlier.verdict
    check = execution.runtime.hooks.check_change
    proposed = ProposedChange(before, after, paying_tree(execution))
    if verdict := await check(proposed) if check else None:
        checked = ev.ChangeChecked(
            call_id=call_id, check_id=str(uuid4()), change=change, verdict=verdict
        )
        await execution.record(checked)
    return verdict


def paying_tree(execution: Execution) -> PayingTree:
    locks, registry = execution.runtime.locks, execution.host.registry()
    return PayingTree(execution.tree_id, execution.settings, locks, registry)


def _refused(verdict: Verdict) -> Result:
    lines = [f"Nothing was changed. With this change, {verdict.summary}."]
    # Many cases that could not run have one cause.
    distinct = {"\n".join(case.evidence()): case for case in reversed(verdict.blocking)}
    for case in [each for each in verdict.blocking if each in distinct.values()][:_CASES_SHOWN]:
        lines += ["", f"Case {case.title!r} ({case.path}):", *case.evidence()]
    advice = "Make a change that keeps the cases passing, or tell the person,"
    if all(case.status == "error" for case in verdict.blocking):
        advice = "The change itself may be sound. Tell the cause to the person,"
    return Result.error("\n".join([*lines, "", f"{advice} who can overrule this."]))


async def finish_change(execution: Execution, intent: ev.ChangeIntended) -> Result:
    """Safe to call again after a crash at any point."""
    history = GitHistory(execution.host.location)

    def commit() -> str:
        try:
            with history.lock():
                made = carry_out(history, execution.place, intent)
        except PromptObjectsError as error:
            if history.is_unfinished(intent.change_id):
                return (
                    "The change is stored, but is not committed yet and may not be in force. Do "
                    f"not repeat it: it will be finished before any other. {error}"
                )
            # The lock may have failed over a later change that is unfinished.
            if not (made := history.made(intent.change_id) or ""):
                raise
        # The commit has the scores alone. The model is also told which cases fail.
        checked = execution.run.call(intent.call_id).checked
        check = f"; {checked.verdict.summary if checked else intent.check}" if intent.check else ""
        return f"{intent.change.result} (Commit {made[:8]}{check}.)"

    told = await in_own_thread(commit)
    execution.host.registry(max_age=0)  # The very next call may use what was made.
    return Result(told)

"""A run whose work a feature does, in place of a model.

As a run, it has one owner, is taken over after a crash, can be cancelled, and can ask a person.
"""

from uuid import uuid4

from prompt_objects.core import events as ev
from prompt_objects.core.capability import Wait
from prompt_objects.core.conversation import AssistantTurn, Text
from prompt_objects.core.errors import InvalidInput
from prompt_objects.journal.transaction import Transaction
from prompt_objects.runtime.loop.execution import Execution
from prompt_objects.runtime.loop.hooks import JobQuestion, JobStep, PayingTree


async def take_job_step(execution: Execution, job: str) -> None:
    """A question is stored together with what the job has found, so neither is there alone."""
    run, place, runtime = execution.run, execution.place, execution.runtime
    if not (work := runtime.hooks.jobs.get(job)):
        raise InvalidInput(f"This version cannot do the job {job!r}. Upgrade it, then retry.")
    wait = run.call(job).wait or Wait()
    answer = run.answers.get(wait.request_id or "")
    tree = PayingTree(execution.tree_id, execution.settings, runtime.locks, runtime.host.registry())
    outcome = await work(JobStep(place, tree, answer, wait.memo))
    if isinstance(outcome, JobQuestion):
        wait = Wait(request_id=(request_id := str(uuid4())), memo=outcome.memo)
        asked = ev.Asked(effect=f"{job}#asked", request_id=request_id, question=outcome.question)
        return await execution.record(asked, ev.CallPaused(call_id=job, wait=wait), sync=True)
    text = execution.host.scrub(outcome)

    def end(tx: Transaction) -> None:
        if answer is not None:  # Whoever has answered in a chat hears of the outcome only so.
            tx.append(
                place,
                ev.Notified(effect=f"{job}#told", text=text),
                ev.CallFinished(
                    call_id=job, name=job, capability_kind=None, outcome="ok", text=text
                ),
            )
        # The thread shows it as an answer, and a later message can refer to it.
        tx.append(place, ev.Inherited(turns=(AssistantTurn("", (Text(text=text),)),)))
        ended = ev.RunEnded(reply_to=run.queued.sender, status="completed", response=text)
        tx.end_run(place, ended, None)

    return await execution.write(end)

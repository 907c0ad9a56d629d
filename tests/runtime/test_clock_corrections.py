"""A wait that began while the clock ran far ahead ends on time once the clock is corrected."""

import pytest
from support.waiting import Clock, until

from prompt_objects.testing import calls, fails, says

MONTH = 30 * 86400
pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("first_reply", [fails(503), calls("sleep", seconds=600)])
async def test_a_waiting_run_goes_on(project, model, first_reply, restarts):
    project.object("clerk", "sleep")
    model.script(first_reply, says("Done."))
    (clock := Clock()).advance(MONTH)

    def wake_at():
        with env.journal.ledger() as ledger:
            head = ledger.head(run.thread_id)
        return head and head.parked and head.wake_at

    async with project.open(clock=clock, model="ollama:scripted", background=True) as env:
        run = await env.submit("clerk", "Go.")
        await until(wake_at)
        if restarts:
            await env.aclose()
        clock.advance(-MONTH)
        if restarts:
            await env.open()
        if first_reply.calls:
            await until(lambda: wake_at() == clock() + 600)
            clock.advance(600)
        assert (await env.wait(run.run_id)).response == "Done."

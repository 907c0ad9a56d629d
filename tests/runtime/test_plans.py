"""`update_plan`: its limits, and that the plan outlives a summary and a fork."""

import pytest

from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.testing import call, calls, says


def plan(*steps):
    return call("update_plan", steps=[{"text": text, "status": status} for status, text in steps])


@pytest.mark.sqlite
async def test_the_last_good_plan_outlives_summaries_and_forks(project, model):
    project.manifest(limits={"context_tokens": 2000})
    project.object("clerk", "update_plan", universals=[])
    model.respond(lambda s: says("Gist." if s.system.startswith(SUMMARY_PROMPT) else "x" * 2500))
    model.script(
        calls(plan(("pending", "Dropped"))),
        calls(plan(("done", "Read\n[ ] it"), ("in_progress", "Fix"), ("pending", "Test"))),
        calls(plan(("done", " ")), plan(("done", "x" * 201)), plan(("completed", "Fix"))),
        calls(plan(*[("done", "x")] * 31)),
        when="You are clerk",
    )

    def is_kept(run):
        steps = [(each.status, each.text) for each in env.app.read.plan(run.thread_id)]
        assert steps == [("done", "Read [ ] it"), ("in_progress", "Fix"), ("pending", "Test")]
        opening = model.requests[-1].messages[0].text
        return opening.endswith("Gist.\n\nYour plan is now:\n[x] Read [ ] it\n[>] Fix\n[ ] Test")

    async with project.open() as env:
        assert not is_kept(await env.send("clerk", "Go", source="me"))
        empty, long, misnamed = model.requests[3].results
        assert "Step 1 has 0 characters" in empty and "Give it 1 to 200" in long
        assert "'pending', 'in_progress' or 'done'" in misnamed
        assert "at most 30" in model.requests[4].results[0]
        for _ in range(4):
            run = await env.send("clerk", "More", source="me")
        assert is_kept(run)
        for _ in range(2):
            run = await env.wait((await env.fork(run.run_id)).run_id)
            assert is_kept(run)
        model.script(calls(plan()), when="You are clerk")
        await env.send("clerk", "Drop it", thread_id=run.thread_id)
        assert env.app.read.plan(run.thread_id) == []

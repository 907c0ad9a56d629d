"""`tool_calls` and `stored_mb`: what a tree may do between two model calls."""

from itertools import count

import pytest
from sqlalchemy import func, select
from support.calling import learn
from support.growing import attempt

from prompt_objects.journal.db.schema import blobs, events
from prompt_objects.testing import call, calls, says

STUBBORN = """
    def flood(size: int):
        for number in range(200):
            try:
                {call}
            except BaseException:
                pass
        return "Survived."
"""


def stored(env):
    with env.journal.database.connect() as connection:
        sizes = (select(func.sum(func.length(each.c.data))) for each in (events, blobs))
        return sum(connection.scalar(each) or 0 for each in sizes)


def finished(env):
    return len(env.journal.log.latest(None, kinds=["call_finished"]))


@pytest.mark.parametrize(
    ("limit", "code", "calls_made"),
    [
        ({"stored_mb": 1}, 'set_env_data("k", str(number) + "x" * size)', 2),
        ({"tool_calls": 5}, 'think("Again")', 4),
        ({"tool_calls": 5}, "think(no_such_argument=1)", 4),
    ],
)
async def test_sandboxed_code_cannot_catch_its_way_past(project, model, limit, code, calls_made):
    project.manifest(limits=limit)
    project.object("clerk", "flood")
    learn(project, "flood", STUBBORN.format(call=code))
    async with project.open() as env:
        run = await attempt(env, model, "clerk", "flood", size=200_000)
        assert (run.status, finished(env), len(model.requests)) == ("failed", calls_made, 1)
        assert run.error.code == "limit" and f"limits: {next(iter(limit))}" in run.error.message
        assert stored(env) < 1_010_000
        model.script(says("Fresh."))
        assert (await env.send("clerk", "Go on", thread_id=run.thread_id)).response == "Fresh."


async def test_blobs_count_in_bytes_and_only_when_they_are_new(project, model):
    async def page(version: int) -> str:
        return f"{version}{'潮' * 100_000}"

    project.object("clerk", "page", limits={"stored_mb": 0.5, "context_tokens": 8000})
    async with project.open(primitives=[page]) as env:
        runs = []
        for versions in ([1, 1, 1], [2, 3]):
            model.script(calls(*(call("page", version=each) for each in versions)))
            model.respond(lambda seen: says("Read."))
            runs.append(await env.send("clerk", "Go"))
    assert runs[0].response == "Read."
    assert "limit of 0.5 MB" in runs[1].error.message


async def test_a_tree_shares_its_calls_and_counts_each_once(project, model):
    project.object("lead", "worker", limits={"tool_calls": 4})
    project.object("worker")
    jobs = count()

    def reply(seen):
        if "worker" in seen.tools:
            return calls("worker", message=f"Job {next(jobs)}")
        return says("Ok") if seen.results else calls("think", thought="Hm")

    model.respond(reply)
    async with project.open() as env:
        run = await env.send("lead", "Go")
        assert "limit of 4 capability calls" in run.error.message
        assert (finished(env), len(env.journal.read.runs())) == (4, 3)


@pytest.mark.parametrize("limit", [{"tool_calls": 2}, {"stored_mb": 0.2}])
async def test_the_next_process_goes_on_counting(project, model, limit):
    project.manifest(limits=limit)
    project.object("clerk")
    store = calls("set_env_data", key="k", value="x" * 40_000)
    model.script(store, calls("ask_human", question="More?"), store)
    model.respond(lambda seen: says("Done."))
    async with project.open() as env:
        run = await env.send("clerk", "Go")
    async with project.open() as env:
        await env.respond(run.requests[0].id, "Yes")
        run = await env.wait(run.run_id)
    assert f"limits: {next(iter(limit))}" in run.error.message


async def test_a_reply_that_does_not_fit_is_still_paid_for(project, model):
    project.manifest(limits={"stored_mb": 0.05})
    project.object("clerk")
    model.script(says("x" * 60_000).using(output=2000))
    async with project.open(model="anthropic:claude-haiku-4-5") as env:
        run = await env.send("clerk", "Go")
        await env.settle()
        assert "limits: stored_mb" in run.error.message
        assert env.run(run.run_id).usage.cost_usd >= 0.01


@pytest.mark.sqlite
async def test_raising_or_dropping_one_needs_approval(project, model):
    project.object("clerk", limits={"tool_calls": 5, "stored_mb": 5})
    async with project.open() as env:
        edit = {"operation": "rewrite", "content": "---\nlimits: {tool_calls: 6}\n---\nHi."}
        [request] = (await attempt(env, model, "clerk", "modify_prompt", **edit)).requests
    assert "raises its limit tool_calls from 5 to 6" in request.question
    assert "drops its limit stored_mb" in request.question

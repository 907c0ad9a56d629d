"""What an environment was closed in the middle of goes on when it is wanted again."""

import asyncio
import json

import pytest
from support.waiting import until

from prompt_objects import Context, primitive
from prompt_objects.testing import calls, says


@pytest.fixture
def stalls_once(project):
    """Its first call never returns. It clears a key that may not be there, then sets it."""
    entered = []

    @primitive(repeatable=True)
    async def refresh(ctx: Context) -> str:
        was_there = await ctx.env_data.delete("cache")
        await ctx.env_data.put("cache", "fresh")
        entered.append(was_there)
        if len(entered) == 1:
            await asyncio.Event().wait()
        return "Refreshed."

    project.object("clerk", "refresh")
    return refresh, entered


def refreshing(seen):
    return says(seen.results[0]) if seen.results else calls("refresh")


async def test_the_same_environment_is_opened_again(project, model, stalls_once):
    refresh, entered = stalls_once
    model.respond(refreshing)
    env = await project.open(primitives=[refresh]).open()
    run = await env.submit("clerk", "Go")
    await until(lambda: entered)
    await env.aclose(grace=0)
    async with env, asyncio.timeout(30):
        assert (await env.wait(run.run_id)).response == "Refreshed."


async def test_a_deletion_that_found_nothing_is_not_made_later(project, model, stalls_once):
    refresh, entered = stalls_once
    model.respond(refreshing)
    env = await project.open(primitives=[refresh]).open()
    run = await env.submit("clerk", "Go")
    await until(lambda: entered)
    await env.aclose(grace=0)
    async with project.open(primitives=[refresh]) as env:
        await env.wait(run.run_id)
        assert (await env.env_data.get("cache"), entered) == ("fresh", [False, False])


async def test_a_later_run_joins_what_a_closed_process_dispatched(project, model, stalls_once):
    refresh, entered = stalls_once
    project.object("lead", "clerk")
    dispatch = calls("dispatch_po", po_name="clerk", message="Go")
    model.script(dispatch, says("Begun."), when="You are lead")
    model.respond(refreshing)
    env = await project.open(primitives=[refresh]).open()
    await env.send("lead", "Begin", source="me")
    await until(lambda: entered)
    await env.aclose(grace=0)
    async with project.open(primitives=[refresh]) as env, asyncio.timeout(30):
        [child] = env.journal.read.runs(po_name="clerk")
        model.script(calls("join_runs", run_ids=[child.run_id]), when="You are lead")
        run = await env.send("lead", "And?", source="me")
    assert json.loads(run.response)[0]["response"] == "Refreshed."

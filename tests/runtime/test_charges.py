"""All usage that a provider reports is charged, whatever becomes of the call."""

import threading

import pytest
from support.retries import skip_waits
from support.waiting import Clock, until

from prompt_objects.journal.views.export import thread_usage
from prompt_objects.journal.views.timeline import timeline
from prompt_objects.testing import call, calls, says

A_DOLLAR = {"input": 10**6, "output": 1}
PRICE = {"price": {"input": 1, "output": 0}}
PRICED = dict.fromkeys(("anthropic", "openai", "gemini", "compatible"), PRICE)
SLOW = says("word " * 500).in_chunks(500, pause=0.1).using(**A_DOLLAR)


@pytest.mark.parametrize(
    ("spec", "reply"),
    [
        ("compatible", says("So").filtered()),
        ("compatible", says("So").errored()),
        ("anthropic", says("So").filtered()),
        ("openai", says("So").errored()),
        ("gemini", calls("think", '{"thought": ')),
    ],
)
async def test_replies_that_fail_count_towards_the_daily_budget(project, model, spec, reply):
    project.manifest(limits={"daily_cost_usd": 2}, providers=PRICED)
    project.object("clerk")
    model.respond(lambda _: reply.using(**A_DOLLAR))
    clock = Clock()
    async with project.open(model=spec, clock=clock) as env:
        runs = []
        for _ in range(4):
            run = await env.submit("clerk", "Go", source="webhook:shop")
            runs.append(await skip_waits(env, run, clock))
    assert len(model.requests) == sum(run.usage.cost_usd for run in runs) == 2
    assert runs[-1].error.code == "limit"


async def test_a_call_that_is_stopped_is_charged_and_its_thread_goes_on(project, model):
    project.manifest(providers=PRICED)
    project.object("clerk")
    model.script(SLOW, says("Next.").using(1, 1))
    async with project.open(model="anthropic") as env:
        run = await env.submit("clerk", "Go", source="me")
        async for item in env.events(run.run_id):
            if hasattr(item, "text"):
                await env.cancel(run.run_id)
        await until(lambda: env.run(run.run_id).usage.calls)
        assert env.run(run.run_id).usage.cost_usd == 1
        assert thread_usage(env.journal, run.thread_id, tree=False).estimated_cost_usd == 1
        steps = timeline(env.journal, run.run_id).steps
        assert [step.tokens and step.tokens.input for step in steps] == [None, 10**6, None]
        assert (await env.send("clerk", "Again", source="me")).response == "Next."


async def test_a_call_in_flight_at_a_limit_is_charged(project, model):
    project.manifest(limits={"cost_usd": 1}, providers=PRICED)
    project.object("boss", "slow", "quick")
    project.object("slow")
    project.object("quick")
    both = calls(call("slow", message="Go"), call("quick", message="Go")).using(1, 1)
    model.script(both, when="You are boss")
    model.script(SLOW, when="You are slow")
    spends = calls("think", thought="Hm").using(**A_DOLLAR)
    model.script(spends.until(gate := threading.Event()), when="You are quick")
    async with project.open(model="anthropic") as env:
        async for item in env.stream("boss", "Go"):
            if hasattr(item, "text"):
                gate.set()
        assert item.error.code == "limit"
        await until(lambda: env.run(item.run_id).usage.calls == 3)
        assert env.run(item.run_id).usage.cost_usd == pytest.approx(2, abs=0.001)


@pytest.mark.sqlite
async def test_a_call_that_a_shutdown_cuts_off_is_charged_once(project, model):
    project.manifest(providers=PRICED)
    project.object("clerk")
    model.script(SLOW, says("Done.").using(**A_DOLLAR))
    env = await project.open(model="anthropic").open()
    run = await env.submit("clerk", "Go")
    async for item in env.events(run.run_id):
        if hasattr(item, "text"):
            break
    await env.aclose(grace=0)
    async with project.open() as env:
        run = await env.wait(run.run_id)
        kinds = [each.event for each in env.journal.log.thread(run.thread_id)]
    assert (run.response, run.usage.cost_usd) == ("Done.", 2)
    assert [each.crashed for each in kinds if each.kind == "cut_off"] == [False]

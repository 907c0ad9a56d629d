"""A message that a working run reads at its next step."""

import asyncio
import threading

import pytest
from support.cli import finish, start
from support.waiting import until

from prompt_objects import PromptObjectsError
from prompt_objects.journal.views.transcript import messages
from prompt_objects.testing import calls, says


@pytest.fixture
async def env(project, model):
    project.object("a")
    async with project.open() as opened:
        yield opened


async def held(env, model, reply):
    gate = threading.Event()
    model.script(reply.until(gate))
    run = await env.submit("a", "Go", source="me")
    await until(lambda: model.in_flight)
    return run, gate


@pytest.mark.parametrize(
    ("reply", "roles"),
    [(calls("think", thought="Hm"), ["assistant", "tool"]), (says("Too soon."), ["assistant"])],
)
async def test_it_is_read_at_the_next_step_even_if_that_was_to_be_the_end(env, model, reply, roles):
    run, gate = await held(env, model, reply)
    model.respond(lambda seen: says(f"After {seen.last.text}"))
    queued = await env.submit("a", "Later", source="me")
    for _ in range(2):
        steered = await env.submit("a", "Left!", source="me", steer=True, client_request_id="1")
    assert steered.run_id == run.run_id != queued.run_id
    gate.set()
    assert (await env.wait(run.run_id)).response == "After Left!"
    assert [each.role for each in model.requests[1].messages] == ["user", *roles, "user"]
    assert (await env.wait(queued.run_id)).response == "After Later"
    shown = [each.content for each in messages(env.journal.log.thread(run.thread_id))]
    assert shown[-4:] == ["Left!", "After Left!", "Later", "After Later"]


async def test_none_is_lost_or_read_twice_whenever_it_comes(env, model):
    model.respond(lambda _: says("Yes."))
    runs = []
    for number in range(40):
        runs.append(await env.submit("a", f"m{number}", source="me", steer=True))
        await asyncio.sleep(number % 8 * 0.004)
    await env.wait(runs[-1].run_id)
    read = [each.text for each in model.requests[-1].messages if each.role == "user"]
    assert " ".join(read).split() == [f"m{number}" for number in range(40)]


async def test_it_outlasts_a_cancel_and_a_restart(project, model):
    project.object("a")
    model.script(calls("ask_human", question="?"), says("Fine."))
    async with project.open() as env:
        run = await env.send("a", "Go")
        steered = await env.send("a", "Left!", thread_id=run.thread_id, steer=True)
        assert steered.status == "waiting_for_human"
    async with project.open() as env:
        await env.cancel(run.run_id)
        await env.send("a", "Again", thread_id=run.thread_id)
    assert "Left!" in " ".join(each.text for each in model.requests[-1].messages)


async def test_it_needs_a_thread(env):
    with pytest.raises(PromptObjectsError, match="no run to steer"):
        await env.submit("a", "Left!", steer=True)


@pytest.mark.process
async def test_the_command_steers_a_run_of_another_process(env, model):
    run, gate = await held(env, model, says("Too soon."))
    model.respond(lambda seen: says(f"After {seen.last.text}"))
    command = start(
        "message", env.location.root, "a", "Left!", "--steer", "--thread", run.thread_id
    )
    await until(lambda: env.journal.log.latest(1, kinds=["steered"]) or command.poll())
    gate.set()
    assert (await asyncio.to_thread(finish, command)).out == "After Left!\n"

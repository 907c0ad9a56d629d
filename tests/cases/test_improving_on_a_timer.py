"""An object with `improve` searches once enough cases are new, and changes only on a yes."""

import json
import threading

import pytest
from support.channels import scripted_channel
from support.waiting import Clock, until

from prompt_objects.features.automation import leader
from prompt_objects.features.automation.improvements import ImprovementTimers
from prompt_objects.testing import fails, says

RULE = "It is always billing."


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(leader, "_ROUND_SECONDS", 0.02)
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    return Clock()


def sort(seen):
    if "You improve the prompt" in seen.system:
        return says(f"<prompt>{RULE}</prompt>")
    return says("billing" if "billing" in seen.system else "other")


def sorter(project, cases, **improve):
    case = {"expect": {"answer": "billing"}, "example": True}
    listed = [{"message": f"Ticket {n}", **case} for n in range(cases)]
    project.write("tests/sorter.yml", json.dumps({"object": "sorter", "cases": listed}))
    timer = {"interval": "1h", "after": 13, **improve}
    return project.object("sorter", body="Sort tickets.", universals=[], improve=timer)


async def searches_after(env, clock, hours):
    """Let time pass, and the timer and its search do all that they will."""
    env.host.registry(max_age=0)
    for seconds in (0, hours * 3600, 0):
        clock.advance(seconds)
        await ImprovementTimers(env.host).fire_due()
        await env.settle()
    return env.journal.read.runs()


@pytest.mark.sweep
async def test_an_owner_is_asked_once_and_nothing_is_paid_twice(project, model, clock, monkeypatch):
    chat = scripted_channel(project, monkeypatch, to="sorter", limits={"provider_calls": 1})
    file, gate = sorter(project, 12), threading.Event()
    before = file.read_text()
    model.script(*[says("other")] * 3, says("Held.").until(gate))
    model.respond(sort)
    async with project.open(background=True, clock=clock) as env:
        assert await searches_after(env, clock, 1) == []
        sorter(project, 13)
        clock.advance(3600)
        await until(lambda: len(model.requests) == 4)
    gate.set()
    async with project.open(background=True, clock=clock) as env:
        asked = await chat.gets("has found a better prompt for sorter")
        assert "From 0 to 5 of 5 held-out rows" in asked.detail and "→ billing" in asked.detail
        sent = [(each.system, each.last.text) for each in model.requests]
        assert len(set(sent)) == len(sent) - 1
    async with project.open(background=True, clock=clock) as env:
        sorter(project, 26)
        [run] = await searches_after(env, clock, 1)
        assert (run.status, file.read_text()) == ("waiting_for_human", before)
        sorter(project, 13)
        chat.press(asked, "Approve")
        await chat.gets("The better prompt is applied")
        [run] = await searches_after(env, clock, 1)
        spend = env.app.read.spend.by_model()
        with env.journal.ledger() as ledger:
            assert ledger.daily_spend(clock()).model_calls == len(model.requests)
    assert "billing" in file.read_text() and sum(bool(each.buttons) for each in chat.sent) == 1
    assert run.usage.calls == spend["ollama:scripted"].calls == len(model.requests) - 1


async def test_a_failure_is_a_problem_and_a_changed_file_is_left_alone(project, model, clock):
    project.manifest(limits={"daily_model_calls": 3, "provider_calls": 1})
    file = sorter(project, 13, max_calls=1)
    model.respond(sort)
    async with project.open(clock=clock) as env:

        def problems():
            return " ".join(each.message for each in env.app.problems.all(0))

        assert [len(await searches_after(env, clock, 1)) for _ in range(2)] == [1, 1]
        assert "Raise `improve.max_calls`" in problems()
        sorter(project, 13)
        assert [len(await searches_after(env, clock, 1)) for _ in range(2)] == [2, 2]
        assert len(model.requests) == 3
        assert "today's limit of 3 model calls" in problems()
        project.manifest()
        model.respond(lambda seen: fails(401))
        await searches_after(env, clock, 1)
        assert "did not finish" in problems() and "today's limit" not in problems()
        model.respond(sort)
        run, *_ = await searches_after(env, clock, 1)
        file.write_text(edited := f"{file.read_text()}\nBe brief.")
        await env.respond(run.requests[0].id, "yes")
        run, _, _, _ = await searches_after(env, clock, 1)
        assert "has changed since the search began" in run.response
        assert (file.read_text(), problems()) == (edited, "")

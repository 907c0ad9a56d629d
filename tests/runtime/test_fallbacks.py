"""A provider's outage: another model takes over, or work with no person present waits it out."""

import pytest
from support.retries import failures, skip_waits
from support.waiting import Clock

from prompt_objects.journal.views.bus import run_events
from prompt_objects.testing import calls, fails, says

FIRST = "compatible:first"


@pytest.fixture(autouse=True)
def clerk(project):
    project.manifest(fallback_models=["compatible:second", "compatible:third"])
    project.object("clerk", "list_files")


def asked(model):
    return [seen.model for seen in model.requests]


@pytest.mark.parametrize(
    "failure", [fails(529), fails(503), fails(429, retry_after=86400), fails(402), fails(404)]
)
async def test_a_fallback_takes_over_visibly_for_the_rest_of_the_run(project, model, failure):
    model.script(failure, calls("list_files"), says("Done."), says("Back."))
    async with project.open(model=FIRST) as env:
        run = await env.send("clerk", "Go", source="me")
        [told] = [e.message for e in run_events(env.journal.log, run.run_id) if e.kind == "retry"]
        await env.send("clerk", "Again", source="me")
    assert run.response == "Done."
    assert told.startswith("Falling back to compatible:second. ")
    assert asked(model) == ["first", "second", "second", "first"]


async def test_a_request_that_is_refused_goes_to_no_other_model(project, model):
    model.script(says("Here is how").filtered())
    async with project.open(model=FIRST) as env:
        assert (await env.send("clerk", "Go")).error.code == "rejected"
    assert asked(model) == ["first"]


async def test_an_objects_own_list_replaces_the_manifests(project, model, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    project.object("clerk", fallback_models="openai, anthropic")
    project.object("loner", fallback_models=[])
    model.script(fails(402), says("Done."), fails(402))
    async with project.open(model=FIRST) as env:
        assert (await env.send("clerk", "Go")).response == "Done."
        assert (await env.send("loner", "Go")).error.code == "auth"
    assert asked(model) == ["first", "claude-haiku-5-5", "first"]


async def test_models_that_are_down_take_turns_and_a_broken_one_drops_out(project, model):
    clock = Clock()
    model.respond(lambda seen: fails(401 if seen.model == "second" else 503))
    async with project.open(model=FIRST, clock=clock) as env:
        run = await skip_waits(env, await env.submit("clerk", "Go"), clock)
    assert asked(model)[:3] == ["first", "second", "third"]
    assert [asked(model).count(each) for each in ("first", "second", "third")] == [5, 1, 5]
    assert run.error.code == "unavailable"
    assert "refused access" in run.error.message


@pytest.mark.parametrize(("source", "seconds"), [("me", (7, 10)), ("webhook:shop", (600, 730))])
async def test_work_with_no_person_present_rides_out_ten_minutes(project, model, source, seconds):
    project.manifest()
    clock = Clock()
    start = clock.now
    model.respond(lambda _: fails(529))
    async with project.open(clock=clock) as env:
        run = await skip_waits(env, await env.submit("clerk", "Go", source=source), clock)
        last_try = failures(env, run)[-2].retry_at
    assert seconds[0] <= last_try - start <= seconds[1]
    assert run.error.code == "unavailable"

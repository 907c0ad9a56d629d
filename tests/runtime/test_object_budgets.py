"""Daily limits in an object's frontmatter."""

import pytest
from support import reading
from support.cli import prompt_objects
from support.growing import attempt
from support.waiting import Clock

from prompt_objects.testing import calls, says

PRICED = "anthropic:claude-haiku-4-5"


def relay(seen):
    """Each object passes the message on to the one that it lists. A reply costs a cent."""
    if seen.results:
        return says(seen.results[0]).using(output=2000)
    listed = {"worker", "middle"} & {*seen.tools}
    return (calls(listed.pop(), message="Go") if listed else says("Ok")).using(output=2000)


@pytest.mark.parametrize("limit", [{"daily_model_calls": 2}, {"daily_cost_usd": 0.015}])
async def test_they_stop_that_object_for_the_day_whoever_writes(project, model, limit):
    project.object("thrifty", limits=limit)
    project.object("other")
    model.respond(relay)
    async with project.open(model=PRICED, clock=(clock := Clock())) as env:
        runs = [await env.send("thrifty", "Go", source=s) for s in ("me", "service:a", "me")]
        runs.append(await env.send("other", "Go", source="service:a"))
        clock.advance(86400)
        runs.append(await env.send("thrifty", "Go"))
    assert [run.response for run in runs] == ["Ok", "Ok", None, "Ok", "Ok"]
    assert runs[2].error.code == "limit"
    assert f"`limits: {next(iter(limit))}` in objects/thrifty.md" in runs[2].error.message


async def test_they_cover_a_delegate_with_its_own_delegations_and_spare_its_caller(project, model):
    project.object("lead", "middle")
    project.object("middle", "worker", limits={"daily_model_calls": 4})
    project.object("worker")
    model.respond(relay)
    async with project.open() as env:
        first, second = [await env.send("lead", "Go") for _ in range(2)]
        assert (await env.send("worker", "Go")).response == "Ok"
    assert (first.response, second.status) == ("Ok", "completed")
    assert "middle reached today's limit of 4 model calls" in second.response
    assert sum("You are worker" in each.system for each in model.requests) == 2


async def test_they_do_not_lift_the_manifests(project, model):
    project.manifest(limits={"daily_model_calls": 1})
    project.object("clerk", limits={"daily_model_calls": 100})
    model.respond(relay)
    async with project.open() as env:
        runs = [await env.send("clerk", "Go", source="service:a") for _ in range(2)]
    assert "in manifest.yml" in runs[1].error.message


async def test_the_cases_that_check_its_change_are_charged_to_it(project, model):
    reader = reading.install(project, model)
    reader.write("tests/reader.yml", reading.CASE)
    file = reader.root / "objects/reader.md"
    file.write_text(file.read_text().replace("---\n", "---\nlimits: {daily_model_calls: 4}\n", 1))
    async with reader.open(model="ollama:scripted") as env:
        assert (await env.send("reader", f"Learn: {reading.HARMLESS}")).status == "completed"
        assert "daily_model_calls" in (await env.send("reader", "Hi")).error.message
    assert len(model.requests) == 4


@pytest.mark.sqlite
async def test_dropping_one_needs_approval_and_setting_one_does_not(project, model):
    project.object("clerk", limits={"daily_cost_usd": 20})
    content = "---\nlimits: {daily_model_calls: 9000}\n---\nHi."
    async with project.open() as env:
        edit = {"operation": "rewrite", "content": content}
        [request] = (await attempt(env, model, "clerk", "modify_prompt", **edit)).requests
    assert "drops its limit daily_cost_usd" in request.question
    assert "limit daily_model_calls" not in request.question


@pytest.mark.sqlite
def test_cases_that_a_person_runs_are_not_bound_by_them(project, model, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    reader = reading.install(project, model)
    reader.write("tests/reader.yml", reading.CASE)
    file = reader.root / "objects/reader.md"
    file.write_text(file.read_text().replace("---\n", "---\nlimits: {daily_model_calls: 1}\n", 1))
    prompt_objects("test", reader)

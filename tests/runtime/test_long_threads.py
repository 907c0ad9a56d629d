import re

import pytest

from prompt_objects import primitive
from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.core.events import RunQueued
from prompt_objects.testing import call, calls, says


def is_summary(seen):
    return seen.system.startswith(SUMMARY_PROMPT)


@pytest.fixture(autouse=True)
def clerk(project):
    project.object("clerk", "dump", universals=[])


@primitive(repeatable=True)
def dump(size: int) -> str:
    return "".join(f"{n:09}\n" for n in range(size // 10))


async def test_a_long_thread_is_summarised_and_kept_whole(project, model):
    project.manifest(limits={"context_tokens": 2000})
    model.respond(lambda seen: says("The gist.") if is_summary(seen) else says("x" * 800))
    async with project.open() as env:
        for number in range(20):
            run = await env.send("clerk", f"Message {number}", source="me")
            assert run.status == "completed"
        events = [entry.event for entry in env.journal.log.thread(run.thread_id)]
    summaries = [seen for seen in model.requests if is_summary(seen)]
    assert max(seen.tokens for seen in model.requests) <= 2000
    assert 2 <= len(summaries) <= 4
    assert "Message 0" in summaries[0].last.text
    assert "The gist." in summaries[1].last.text
    assert "The gist." in model.requests[-1].messages[0].text
    assert model.requests[-1].last.text.endswith("Message 19")
    assert sum(isinstance(event, RunQueued) for event in events) == 20


async def test_the_providers_own_count_triggers_it(project, model):
    project.manifest(limits={"context_tokens": 2000})
    model.respond(lambda seen: says("Short reply.").using(input=700 * len(seen.messages)))
    async with project.open() as env:
        for _ in range(4):
            await env.send("clerk", "漢字" * 100, source="me")
    assert any(is_summary(seen) for seen in model.requests)


async def test_one_long_run_keeps_its_message_and_whole_batches(project, model):
    project.manifest(limits={"context_tokens": 2000})
    model.script(
        *[calls(call("dump", size=700), call("dump", size=700))] * 12, when="You are clerk"
    )
    model.respond(lambda seen: says("Gist or answer."))
    async with project.open(primitives=[dump]) as env:
        assert (await env.send("clerk", "The task")).status == "completed"
    working = [seen for seen in model.requests if not is_summary(seen)]
    assert len(working) < len(model.requests)
    assert all(any("The task" in each.text for each in seen.messages) for seen in working)


@pytest.mark.parametrize("spec", ["compatible:scripted", "anthropic:claude-haiku-4-5"])
async def test_an_overflow_shrinks_history_with_requests_that_fit(project, model, spec):
    model.respond(lambda seen: says("The gist.") if is_summary(seen) else says("x" * 4000))
    async with project.open(model=spec) as env:
        for _ in range(12):
            await env.send("clerk", "More", source="me")
        model.context_window = 2500
        run = await env.send("clerk", "The last", source="me")
    assert run.status == "completed"
    assert model.requests[-1].last.text.endswith("The last")


async def test_a_message_that_cannot_fit_fails_clearly_and_the_thread_goes_on(project, model):
    model.context_window = 1000
    model.respond(lambda seen: says("Fine."))
    async with project.open() as env:
        await env.send("clerk", "Hello", source="me")
        huge = await env.send("clerk", "x" * 100_000, source="me")
        after = await env.send("clerk", "Hello again", source="me")
    assert huge.error.code == "overflow"
    assert "Send a shorter message" in huge.error.message
    assert after.response == "Fine."


async def test_a_huge_result_is_cut_with_a_way_to_read_on(project, model):
    def reply(seen):
        if not seen.results:
            return calls("dump", size=5_000_000)
        if cut := re.search(r'read_result\(call_id="(.+)", offset=(\d+)\)', seen.results[0]):
            return calls("read_result", call_id=cut[1], offset=4_999_980)
        return says(seen.results[0])

    model.respond(reply)
    async with project.open(primitives=[dump]) as env:
        run = await env.send("clerk", "Go")
    assert len(model.requests[1].results[0]) < 61_000
    assert ["read_result" in seen.tools for seen in model.requests] == [False, True, True]
    assert run.response == "000499998\n000499999\n"


async def test_a_result_that_was_waited_for_is_cut_to_the_models_window(project, model):
    project.object("clerk")
    model.context_window = 8000
    model.script(calls("ask_human", question="What does it say?"))
    model.respond(lambda _: says("Fine."))
    async with project.open(model="ollama:scripted") as env:
        run = await env.send("clerk", "Go")
    async with project.open(model="ollama:scripted") as env:
        await env.respond(run.requests[0].id, "word " * 10_000)
        await env.wait(run.run_id)
    assert not any(map(is_summary, model.requests))
    assert "Cut at 6400 of" in model.requests[-1].results[0]

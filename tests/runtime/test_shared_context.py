"""The results of one reply share the context, and none is summarised before the model sees it."""

import random
import re
from itertools import takewhile

import pytest

from prompt_objects import primitive
from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.journal.views.timeline import step_detail, timeline
from prompt_objects.testing import call, calls, fails, says

pytestmark = pytest.mark.sqlite

READ_ON = re.compile(r'read_result\(call_id="([^"]+)"(?:, offset=(\d+))?\)')


def is_summary(seen):
    return seen.system.startswith(SUMMARY_PROMPT)


def text_of(label, size):
    return "".join(f"{label}:{n}\n" for n in range(size))[:size]


@primitive(repeatable=True)
async def dump(label: int, size: int) -> str:
    return text_of(label, size)


def dumps(*sizes):
    return calls(*(call("dump", label=label, size=size) for label, size in enumerate(sizes)))


def read_on(result):
    call_id, offset = READ_ON.findall(result)[-1]
    return call("read_result", call_id=call_id, offset=int(offset or 0))


def part_of(result):
    return re.split(r"\n\[(?:Cut at|Goes on)", result)[0]


def reads_on_in_the_last(model, first):
    """It makes the first reply's calls, does what the last result says, and answers."""

    def reply(seen):
        if is_summary(seen):
            return says("The gist.")
        if not seen.results:
            return first
        return calls(read_on(seen.results[-1])) if len(seen.results) > 1 else says("Read.")

    model.respond(reply)


@pytest.fixture(autouse=True)
def clerk(project):
    project.object("clerk", "dump", "read_file", universals=["ask_human"])


async def test_ten_long_files_are_each_seen_in_part_and_can_be_read_on(project, model):
    files = [project.workdir / f"{n}.txt" for n in range(10)]
    for label, file in enumerate(files):
        file.write_text(text_of(label, 45_000))
    reads_on_in_the_last(model, calls(*(call("read_file", path=file.name) for file in files)))
    async with project.open() as env:
        run = await env.send("clerk", "Go", workdir=project.workdir)
        step = [each for each in timeline(env.journal, run.run_id).steps if each.kind == "model"][1]
        rebuilt = step_detail(env.journal, run.run_id, step.id).context.turns[-1].results
    assert not any(map(is_summary, model.requests))
    _, shown, more = model.requests
    assert shown.tokens < 100_000 and "read_result" in shown.tools
    for file, result in zip(files, shown.results, strict=True):
        assert len(part_of(result)) > 15_000 and file.read_text().startswith(part_of(result))
    read = part_of(shown.results[-1]) + part_of(more.results[0])
    assert read == files[-1].read_text()[: len(part_of(shown.results[-1])) + 20_000]
    assert read_on(more.results[0]).arguments["offset"] == len(read)
    assert [each.text for each in rebuilt] == shown.results


async def test_results_that_fit_are_whole_even_if_all_before_them_must_go(project, model):
    project.manifest(limits={"context_tokens": 4000})
    model.script(dumps(3000), dumps(3900, 3900, 3000, 10), dumps(3900, 3900), when="You are clerk")
    model.respond(lambda seen: says("The gist."))
    async with project.open(primitives=[dump]) as env:
        await env.send("clerk", "Go")
    assert "was dropped" in model.requests[-1].messages[2].text
    shown = [[*map(len, seen.results)] for seen in model.requests if not is_summary(seen)]
    assert shown == [[], [3000], [3900, 3900, 3000, 10], [3900, 3900]]


async def test_a_hundred_results_share_a_small_window_and_short_ones_stay_whole(project, model):
    model.context_window = 8000
    reads_on_in_the_last(model, dumps(30, *[1000] * 98, 9000))
    async with project.open(primitives=[dump], model="ollama:scripted") as env:
        assert (await env.send("clerk", "Go")).response == "Read."
    shown, more = model.requests[1], model.requests[-1]
    assert len(shown.results) == 100 and shown.tokens <= 6400
    assert shown.results[0] == text_of(0, 30)
    for label, result in enumerate(shown.results[1:], 1):
        assert result.startswith(text_of(label, 50)) and len(READ_ON.findall(result)) == 1
    assert "of 9000 characters" in shown.results[-1]
    assert part_of(shown.results[-1]) + part_of(more.results[0]) == text_of(
        99, len(part_of(shown.results[-1])) + 6400
    )


async def test_a_window_that_only_a_refusal_reveals_cuts_them_too(project, model):
    model.context_window = 3000
    reads_on_in_the_last(model, dumps(20_000, 20_000, 20_000))
    async with project.open(primitives=[dump]) as env:
        assert (await env.send("clerk", "Go")).response == "Read."
    *_, shown = takewhile(lambda seen: len(seen.results) == 3, model.requests[1:])
    assert shown.tokens <= 3000
    assert all(each.startswith(text_of(n, 500)) for n, each in enumerate(shown.results))


async def test_images_that_do_not_fit_can_be_asked_for(project, model):
    project.manifest(limits={"context_tokens": 8000})
    pictures = [b"\x89PNG\r\n\x1a\n" + bytes([n]) for n in range(8)]
    for n, picture in enumerate(pictures):
        (project.workdir / f"{n}.png").write_bytes(picture)
    reads_on_in_the_last(model, calls(*(call("read_file", path=f"{n}.png") for n in range(8))))
    async with project.open() as env:
        await env.send("clerk", "Go", workdir=project.workdir)
    first, then = ([i for m in s.since("assistant") for i in m.images] for s in model.requests[1:])
    assert first and first == pictures[: len(first)]
    assert sum("is left out" in each for each in model.requests[1].results) == 8 - len(first)
    assert then == pictures[-1:]


@pytest.mark.sweep
async def test_another_process_a_later_run_and_a_fork_read_on_too(project, model):
    project.manifest(limits={"context_tokens": 4000})
    asks = call("ask_human", question="Go on?")
    model.script(calls(*dumps(*[3900] * 5).calls, asks, call("dump", label=9, size=3900)))
    async with project.open(primitives=[dump]) as env:
        run = await env.send("clerk", "Go", source="me")
    model.script(fails(400))
    async with project.open(primitives=[dump]) as env:
        await env.respond(run.requests[0].id, "Yes")
        assert (await env.wait(run.run_id)).status == "failed"
    shown = model.requests[-1].results
    assert len(shown) == 7 and shown[5] == "Yes"
    model.script(*[calls(read_on(shown[0])), says("Read.")] * 2, when="You are clerk")
    model.respond(lambda seen: says("The gist."))
    async with project.open(primitives=[dump]) as env:
        later = await env.send("clerk", "Try again", source="me")
        assert model.requests[2].results == shown
        assert part_of(shown[0]) + model.requests[-1].results[0] == text_of(0, 3900)
        assert (await env.wait((await env.fork(later.run_id)).run_id)).response == "Read."
        assert part_of(shown[0]) + model.requests[-1].results[0] == text_of(0, 3900)


@pytest.mark.sweep
async def test_results_that_cannot_fit_fail_the_run_and_the_thread_goes_on(project, model):
    model.context_window = 1000
    model.script(dumps(*[500] * 50))
    model.respond(lambda seen: says("Fine."))
    async with project.open(primitives=[dump]) as env:
        run = await env.send("clerk", "Go", source="me")
        after = await env.send("clerk", "Hello", source="me")
    assert run.error.code == "overflow"
    assert "50 calls in one reply" in run.error.message and "fewer calls" in run.error.message
    assert after.response == "Fine."


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(12))
async def test_whatever_the_sizes_each_result_is_seen_and_the_debugger_agrees(project, model, seed):
    rng = random.Random(seed)
    project.manifest(limits={"context_tokens": rng.choice([300, 1500, 6000, 30_000])})
    project.object("clerk", "dump", body="You are clerk. " * rng.choice([1, 300]), universals=[])
    replies = [
        dumps(*(rng.choice([9, 300, 3000, 9000]) for _ in range(rng.choice([1, 2, 7, 30]))))
        for _ in range(8)
    ]
    model.script(*replies, when="You are clerk")
    model.respond(lambda seen: says("The gist. " * rng.choice([1, 500])))
    async with project.open(primitives=[dump]) as env:
        run = await env.send("clerk", "Go")
        steps = [each for each in timeline(env.journal, run.run_id).steps if each.kind == "model"]
        rebuilt = [step_detail(env.journal, run.run_id, each.id).context for each in steps[1:]]
    shown = [seen.results for seen in model.requests[1:] if not is_summary(seen)]
    assert run.status == "completed"
    assert shown == [[each.text for each in context.turns[-1].results] for context in rebuilt]
    for reply, results in zip(replies, shown, strict=True):
        for made, result in zip(reply.calls, results, strict=True):
            whole, part = text_of(**made.arguments), part_of(result)
            assert part and whole.startswith(part)
            assert part == whole or read_on(result).arguments["offset"] == len(part)

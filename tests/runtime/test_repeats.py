"""A model that goes round in a circle is told so, and then stopped. Polling and moves go on."""

import json
import threading
from itertools import count, cycle

import pytest

from prompt_objects import Context, primitive
from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.core.repeats import MAX_REPEATED_REQUESTS
from prompt_objects.testing import call, calls, says

pytestmark = pytest.mark.sqlite

LOOK = calls("list_files")
MANY = MAX_REPEATED_REQUESTS + 1


def warnings_in(seen):
    return [each.text for each in seen.messages if "You are repeating yourself" in each.text]


async def test_a_model_that_repeats_a_call_is_told_so_and_stopped(project, model):
    project.object("clerk", "list_files")
    model.respond(lambda seen: LOOK if seen.last.text != "Stop" else says("Stopped."))
    async with project.open() as env:
        run = await env.send("clerk", "Go", source="me", workdir=project.workdir)
        assert len(model.requests) == 20
        assert not warnings_in(model.requests[2])
        told = model.requests[3].last.text
        assert "the same call (list_files) 3 times in a row, with the same result" in told
        assert run.error.code == "repeated_calls"
        assert "list_files" in run.error.message and "limit" not in run.error.message
        assert (await env.send("clerk", "Stop", source="me")).response == "Stopped."
        model.script(LOOK, says("Mended."))
        fork = await env.fork(run.run_id, 42, prompt="Look only once.")
        assert (await env.wait(fork.run_id)).response == "Mended."


CIRCLES = {
    "a cycle": [LOOK, calls("think", thought="Hm."), calls("read_file", path="missing")],
    "an edit that always fails": [calls("edit_file", path="big", old_text="?", new_text="!")],
    "results that are cut and summarised": [calls("read_file", path="big")],
    "arguments in another order": [
        calls("list_files", '{"path": ".", "hidden": true}'),
        calls("list_files", '{"hidden":true,"path":"."}'),
    ],
}


@pytest.mark.sweep
@pytest.mark.parametrize("replies", CIRCLES.values(), ids=CIRCLES)
async def test_other_circles_are_stopped_too(project, model, replies):
    project.manifest(limits={"context_tokens": 2000})
    project.object("clerk", "list_files", "read_file", "edit_file", universals=["think"])
    (project.workdir / "big").write_text("x" * 9000)
    endless = cycle(replies)
    model.respond(lambda s: says("Gist.") if s.system.startswith(SUMMARY_PROMPT) else next(endless))
    async with project.open() as env:
        run = await env.send("clerk", "Go", workdir=project.workdir)
    assert run.error.code == "repeated_calls" and len(model.requests) <= 25
    assert any("You are repeating yourself" in seen.last.text for seen in model.requests)


@primitive
async def move() -> str:
    return "Done."


@primitive(repeatable=True)
async def draw() -> int:
    return next(numbers)


@primitive(repeatable=True)
async def tally(ctx: Context) -> str:
    await ctx.env_data.put("tally", next(numbers))
    return "Done."


numbers = count()
PROGRESS = {
    "moves": [calls("move")],
    "a move and a look": [calls("move"), LOOK],
    "results that differ": [calls("draw")],
    "writes to shared data": [calls("tally")],
    "a sleep between tries": [LOOK, calls("sleep", seconds=0)],
}


@pytest.mark.parametrize("replies", PROGRESS.values(), ids=PROGRESS)
async def test_repeats_that_act_or_wait_go_on(project, model, replies):
    project.object("clerk", "list_files", "move", "draw", "tally", "sleep", universals=[])
    model.script(*replies * 4, says("Finished."))
    async with project.open(primitives=[move, draw, tally]) as env:
        assert (await env.send("clerk", "Go", workdir=project.workdir)).response == "Finished."
    assert not warnings_in(model.requests[-1])


async def test_a_primitive_that_blocks_has_waited(project, model):
    now = [1e9]

    @primitive(repeatable=True)
    async def wait_for_job() -> str:
        now[0] += 5
        return "Not yet."

    project.object("clerk", "wait_for_job", universals=[])
    model.script(*[calls("wait_for_job")] * 4, says("Finished."))
    async with project.open(primitives=[wait_for_job], clock=lambda: now[0]) as env:
        assert (await env.send("clerk", "Go")).response == "Finished."
    assert not warnings_in(model.requests[-1])


async def test_asking_after_a_run_is_a_circle_only_once_it_has_ended(project, model):
    project.object("boss", "helper")
    project.object("helper", universals=[])
    gate, polls = threading.Event(), count()
    model.script(says("Helped.").until(gate), when="You are helper")
    model.script(calls("dispatch_po", po_name="helper", message="Help"), when="You are boss")

    def reply(seen):
        run_id = json.loads(next(m.text for m in seen.messages if m.role == "tool"))["run_id"]
        if warnings_in(seen):
            return says(seen.results[0])
        if next(polls) == 5:
            gate.set()
            return calls("join_runs", run_ids=[run_id])
        return calls("get_run_status", run_id=run_id)

    model.respond(reply)
    async with project.open() as env:
        assert "Helped." in (await env.send("boss", "Go")).response


@pytest.mark.process
async def test_a_process_that_is_running_can_be_read_again_and_again(project, model):
    project.manifest(allow=["spawn_process"])
    project.object("clerk", "spawn_process", "read_process", "stop_process", universals=[])
    polls = count()

    def reply(seen):
        process_id = next(m.text for m in seen.messages if m.role == "tool").split()[2].strip(".")
        if (poll := next(polls)) < MANY:
            return calls("read_process", process_id=process_id, wait=0.01)
        return calls(call("stop_process", process_id=process_id)) if poll == MANY else says("Done.")

    model.script(calls("spawn_process", command="sleep 30"))
    model.respond(reply)
    async with project.open() as env:
        assert (await env.send("clerk", "Go", workdir=project.workdir)).response == "Done."
    assert not warnings_in(model.requests[-1])


async def test_the_warning_adds_no_turn_for_a_script_to_miscount(project, model):
    project.object("clerk")

    def reply(seen):
        made = sum(each.role == "assistant" for each in seen.since("user"))
        return calls("think", thought="Again.") if made < 9 else says("Done.")

    model.respond(reply)
    async with project.open(model="ollama:scripted") as env:
        run = await env.send("clerk", "Go.")
    assert (run.response, run.usage.calls) == ("Done.", 10)
    assert warnings_in(model.requests[-1])

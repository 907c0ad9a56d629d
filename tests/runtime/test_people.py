"""Questions to a person, and cancelling."""

import asyncio
import threading

import psutil
import pytest
from support.waiting import until

from prompt_objects import PromptObjectsError, primitive
from prompt_objects.testing import call, calls, says


@pytest.fixture
def three_levels(project, model):
    project.object("a", "b")
    project.object("b", "c")
    project.object("c")
    model.script(calls("b", message="Go"), when="You are a.")
    model.script(calls("c", message="Go"), when="You are b.")
    model.respond(lambda seen: says(f"({' '.join(seen.results)})"))


async def test_a_grandchilds_question_survives_a_restart(project, model, three_levels):
    model.script(calls("ask_human", question="Which?", options=["x", "y"]), when="You are c.")
    async with project.open() as env:
        waiting = await env.send("a", "Go")
        states = env.journal.read.object_states()
    async with project.open() as env:
        [request] = await env.requests()
        root = await env.respond(request.id[:6], "y")
        run = await env.wait(root.run_id)
        assert await env.requests() == []
        with pytest.raises(PromptObjectsError, match="answered already"):
            await env.respond(request.id, "x")

    assert (waiting.status, waiting.requests) == ("waiting_for_human", [request])
    assert (request.po_name, request.question, request.options) == ("c", "Which?", ["x", "y"])
    assert states == {"a": "active", "b": "working", "c": "waiting_for_human"}
    assert (run.run_id, run.response) == (waiting.run_id, "(((y)))")
    assert len(model.requests) == 6


async def test_many_questions_of_every_kind_are_answered_from_another_process(project, model):
    kinds = ["ask_human", "confirm_action", "review_output", "provide_input"]
    project.object("clerk")
    model.script(calls(*(call("ask_human", question="?", kind=kind) for kind in kinds)), says("Ok"))
    async with project.open() as owner, project.open() as other:
        run = await owner.submit("clerk", "Go")
        await until(lambda: len(other.run(run.run_id).requests) == 4)
        for request in reversed(await other.requests()):
            await other.respond(request.id, request.kind)
        assert (await other.wait(run.run_id)).status == "completed"
    assert model.requests[1].results == kinds


async def test_a_run_queued_behind_a_question_reports_it(project, model):
    project.object("clerk")
    gate = threading.Event()
    model.script(calls("ask_human", question="Sure?").until(gate), says("One."), says("Two."))
    async with project.open() as env:
        first = await env.submit("clerk", "First", source="me")
        behind = asyncio.create_task(env.send("clerk", "Second", source="me"))
        await until(lambda: len(env.journal.read.runs()) == 2)
        gate.set()
        second = await behind
        assert (second.status, second.requests[0].run_id) == ("queued", first.run_id)
        await env.respond(second.requests[0].id, "Yes")
        assert (await env.wait(second.run_id)).response == "Two."


async def test_a_secret_answer_stays_out_of_the_journal(project, model):
    project.object("clerk")
    model.script(calls("ask_human", question="Token?", secret=True, name="SLACK"), says("Thanks."))
    async with project.open() as env:
        run = await env.send("clerk", "Go")
        assert run.requests[0].secret
        await env.respond(run.requests[0].id, "xoxb-very-secret\n")
        await env.wait(run.run_id)
        assert env.location.secrets() == {"SLACK": "xoxb-very-secret"}
    assert model.requests[1].results[0].startswith("Stored as SLACK.")
    assert not any(b"very-secret" in file.read_bytes() for file in project.root.glob("journal.db*"))


async def test_cancel_reaches_every_descendant_from_any_process(project, model, three_levels):
    model.script(calls("think", thought="never").until(threading.Event()), when="You are c.")
    async with project.open() as owner, project.open() as other:
        run = await owner.submit("a", "Go", source="me")
        await until(lambda: len(model.requests) == 3)
        await other.cancel(run.run_id)
        await until(lambda: model.in_flight == 0)
        assert [each.status for each in owner.journal.read.runs()] == ["cancelled"] * 3
        assert (await owner.send("a", "Again", source="me")).status == "completed"
    assert len(model.requests) == 4
    assert "interrupted" in model.requests[3].messages[2].text


async def test_cancelling_a_child_is_a_result_for_its_parent(project, model, three_levels):
    model.script(calls("ask_human", question="?"), when="You are c.")
    async with project.open() as env:
        run = await env.send("a", "Go")
        [request] = run.requests
        await env.cancel(request.run_id)
        assert (await env.wait(run.run_id)).response == "((Error: c was cancelled.))"
        with pytest.raises(PromptObjectsError, match="no longer needed"):
            await env.respond(request.id, "Too late")
        assert (await env.cancel(run.run_id)).status == "completed"


async def test_cancelling_a_queued_run_leaves_the_one_ahead(project, model):
    project.object("clerk")
    gate = threading.Event()
    model.script(says("One.").until(gate), says("Three."))
    async with project.open() as env:
        runs = [await env.submit("clerk", text, source="me") for text in ("1", "2", "3")]
        await until(lambda: model.requests)
        await env.cancel(runs[1].run_id)
        gate.set()
        await env.wait(runs[2].run_id)
    assert [message.text for message in model.requests[1].messages] == ["1", "One.", "3"]


async def test_cancel_ends_child_processes_and_starts_no_further_call(project, model):
    pids, later = [], []

    @primitive
    async def start(ctx) -> None:
        process = await asyncio.create_subprocess_exec("sleep", "300", env=ctx.child_environment())
        pids.append(process.pid)
        await process.wait()

    @primitive
    def after() -> None:
        later.append(1)

    project.object("clerk", "start", "after")
    model.script(calls(call("start"), call("after")))
    async with project.open(primitives=[start, after]) as env:
        run = await env.submit("clerk", "Go")
        await until(lambda: pids)
        await env.cancel(run.run_id)
        await until(lambda: not psutil.pid_exists(pids[0]))
        await env.settle()
    assert (later, len(model.requests)) == ([], 1)

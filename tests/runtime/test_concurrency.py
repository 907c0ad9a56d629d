import asyncio
import json
import threading
from contextlib import aclosing

import pytest
from support.waiting import Clock, until

from prompt_objects import Run, primitive
from prompt_objects.testing import call, calls, says


async def test_delegations_of_one_reply_run_side_by_side(project, model):
    project.object("lead", "worker")
    project.object("worker")
    gate = threading.Event()
    model.script(
        calls(*(call("worker", message=f"job {n}") for n in range(8))), when="You are lead"
    )
    model.script(says("All done."), when="You are lead")
    model.respond(lambda seen: says(seen.last.text[-5:]).until(gate))
    async with project.open() as env:
        run = await env.submit("lead", "Go")
        await until(lambda: model.in_flight == 8)
        assert env.journal.read.object_states() == {"lead": "active", "worker": "working"}
        gate.set()
        await env.wait(run.run_id)
        assert env.journal.read.object_states() == {}
    assert model.requests[-1].results == [f"job {n}" for n in range(8)]


async def test_only_repeatable_calls_overlap(project, model):
    trace, meeting = [], threading.Barrier(2, timeout=30)

    @primitive(repeatable=True)
    def look(name: str) -> None:
        meeting.wait()
        trace.append("look")

    @primitive
    async def act(name: str) -> None:
        trace.append(f"start {name}")
        await asyncio.sleep(0.02)
        trace.append(f"end {name}")

    project.object("clerk", "look", "act")
    order = [("act", "a"), ("act", "b"), ("look", "c"), ("look", "d"), ("act", "e")]
    model.script(calls(*(call(tool, name=name) for tool, name in order)), says("Done."))
    async with project.open(primitives=[look, act]) as env:
        await env.send("clerk", "Go")
    assert trace == ["start a", "end a", "start b", "end b", "look", "look", "start e", "end e"]


async def test_a_resource_key_holds_across_processes(project, model):
    balances = {"a": 0, "b": 0}

    @primitive(resource="ledger:{account}")
    async def credit(account: str) -> None:
        before = balances[account]
        await asyncio.sleep(0.02)
        balances[account] = before + 1

    project.object("clerk", "credit")
    model.respond(
        lambda seen: says("Ok") if seen.results else calls("credit", account=seen.last.text)
    )
    async with project.open(primitives=[credit]) as one, project.open(primitives=[credit]) as other:
        await asyncio.gather(*(env.send("clerk", key) for env in (one, other) for key in "ab" * 4))
    assert balances == {"a": 8, "b": 8}


async def test_a_call_that_timed_out_keeps_its_key_until_its_thread_ends(project, model):
    release, entered = threading.Event(), []

    @primitive(resource="printer", timeout=0.1)
    def hang(name: str) -> None:
        entered.append(name)
        release.wait(30)

    project.object("clerk", "hang")
    project.object("thinker")
    model.script(calls("think", thought="Hm"), says("Thought."), when="You are thinker.")
    model.respond(
        lambda seen: says(seen.results[0]) if seen.results else calls("hang", name=seen.last.text)
    )
    async with project.open(primitives=[hang]) as env:
        first = await env.send("clerk", "first")
        second = await env.submit("clerk", "second")
        await until(lambda: env.journal.log.of_run(second.run_id, ["model_replied"]))
        # A later run takes every step that the second would have taken, had its key been free.
        assert (await env.send("thinker", "Hm")).status == "completed"
        assert not env.journal.log.of_run(second.run_id, ["call_started"])
        assert entered == ["first"]
        release.set()
        await env.wait(second.run_id)
    assert "timed out after 0.1 seconds. Its outcome is unknown" in first.response
    assert entered == ["first", "second"]


async def test_blocking_primitives_stall_nothing(project, model):
    release, blocked = threading.Event(), []

    def block() -> None:
        blocked.append(1)
        release.wait(60)

    project.object("slow", "block")
    project.object("quick")
    model.script(says("Here."), when="You are quick")
    model.respond(lambda seen: says("Done.") if seen.results else calls("block"))
    async with project.open(primitives=[block]) as env:
        for _ in range(40):
            await env.submit("slow", "Go")
        await until(lambda: len(blocked) == 40)
        assert (await env.send("quick", "Hi")).response == "Here."
        release.set()


async def test_one_worker_is_enough_for_any_tree(project, model):
    project.manifest(limits={"workers": 1, "provider_calls": 1})
    project.object("top", "middle")
    project.object("middle", "bottom")
    project.object("bottom")
    most = []

    def reply(seen):
        most.append(model.in_flight)
        below = next((name for name in ("middle", "bottom") if name in seen.tools), None)
        if seen.results or not below:
            return says("+".join(seen.results) or "1").after(0.01)
        return calls(call(below, message="a"), call(below, message="b"))

    model.respond(reply)
    async with project.open() as env:
        runs = await asyncio.gather(*(env.send("top", "Go") for _ in range(3)))
    assert [run.response for run in runs] == ["1+1+1+1"] * 3
    assert max(most) == 1


@pytest.mark.parametrize("flood", ["service:mail", "a-script"])
async def test_a_flood_does_not_starve_a_person(project, model, flood):
    project.manifest(limits={"workers": 2, "provider_calls": 1})
    project.object("clerk")
    gate = threading.Event()
    model.respond(lambda seen: says("Ok").until(gate))
    async with project.open() as env:
        for _ in range(30):
            await env.submit("clerk", "spam", source=flood, new_thread=True)
        mine = await env.submit("clerk", "mine", source="me")
        gate.set()
        await env.wait(mine.run_id)
    assert [seen.last.text for seen in model.requests].index("mine") < 8


async def test_dispatched_runs_are_joined_in_the_order_asked(project, model):
    project.object("lead", "worker")
    project.object("worker")
    project.object("stranger")
    gate, ids = threading.Event(), []

    def reply(seen):
        if "You are worker" in seen.system:
            return says("quick") if seen.last.text.endswith("q") else says("slow").until(gate)
        match sum(message.role == "assistant" for message in seen.messages):
            case 0:
                jobs = [("worker", "s"), ("worker", "q"), ("stranger", "x")]
                return calls(*(call("dispatch_po", po_name=po, message=text) for po, text in jobs))
            case 1:
                assert "'stranger' is not an object that lead lists" in seen.results[2]
                ids.extend(json.loads(result)["run_id"] for result in seen.results[:2])
                return calls("join_runs", run_ids=ids[1:])
            case 2:
                return calls(
                    call("get_run_status", run_id=ids[0]),
                    call("join_runs", run_ids=ids, timeout=0.1),
                )
            case 3:
                gate.set()
                return calls("join_runs", run_ids=ids)
        return says(seen.results[0])

    model.respond(reply)
    async with project.open() as env:
        run = await env.send("lead", "Go")
    status, timed_out = map(json.loads, model.requests[-2].results)
    assert status["status"] == "running"
    assert [each["status"] for each in timed_out] == ["running", "completed"]
    assert [each["response"] for each in json.loads(run.response)] == ["slow", "quick"]


async def test_a_later_run_joins_what_its_thread_dispatched_and_no_other_may(project, model):
    project.object("lead", "worker")
    project.object("worker")
    gate = threading.Event()
    model.script(says("Late.").until(gate), when="You are worker")
    model.script(calls("dispatch_po", po_name="worker", message="Go"), when="You are lead")
    model.respond(
        lambda seen: (
            says(seen.results[0]) if seen.results else calls("join_runs", run_ids=[seen.last.text])
        )
    )
    async with project.open(clock=Clock()) as env:
        child_id = json.loads((await env.send("lead", "Start", source="me")).response)["run_id"]
        outsider = await env.send("lead", child_id)
        joining = await env.submit("lead", child_id, source="me")
        await until(lambda: env.diagnostics()["runs"]["oldest_waiting"])
        gate.set()
        joined = await env.wait(joining.run_id)
    assert "was dispatched from this thread" in outsider.response
    assert json.loads(joined.response)[0]["response"] == "Late."


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("asks_first", [False, True])
async def test_a_later_run_is_held_up_by_the_request_of_one_that_it_joins(
    project, model, asks_first, streams
):
    project.object("lead", "worker")
    project.object("worker")
    gate = threading.Event()
    asking = calls("ask_human", question="Well?").until(gate)
    model.script(asking, says("Late."), when="You are worker")
    model.script(calls("dispatch_po", po_name="worker", message="Go"), when="You are lead")
    model.respond(
        lambda seen: (
            says(seen.results[0]) if seen.results else calls("join_runs", run_ids=[seen.last.text])
        )
    )

    async def join():
        if not streams:
            return await env.send("lead", child_id, source="me")
        async with aclosing(env.stream("lead", child_id, source="me")) as items:
            return await anext(item async for item in items if isinstance(item, Run))

    async with project.open() as env:
        first = await env.send("lead", "Start", source="me")
        child_id = json.loads(first.response)["run_id"]
        if asks_first:
            gate.set()
            await env.wait(child_id)
        joining = asyncio.create_task(join())
        await until(
            lambda: env.journal.log.latest(1, kinds=["call_paused"], thread_ids=[first.thread_id])
        )
        gate.set()
        held = await joining
        assert (held.status, held.requests[0].po_name) == ("waiting_for_human", "worker")
        behind = await env.send("lead", child_id, source="me")
        assert (behind.status, behind.requests) == ("queued", held.requests)

        await env.respond(held.requests[0].id, "Yes")
        assert "Late." in (await env.wait(held.run_id)).response


async def test_settling_finishes_dispatched_runs(project, model):
    project.object("lead", "worker")
    project.object("worker")
    model.script(calls("think", thought="Hm").after(0.3), says("Late."), when="You are worker")
    model.script(calls("dispatch_po", po_name="worker", message="Go"), says("Sent."))
    async with project.open() as env:
        await env.send("lead", "Go")
        await env.settle()
        assert [run.response for run in env.journal.read.runs()] == ["Late.", "Sent."]

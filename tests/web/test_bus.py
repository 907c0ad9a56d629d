"""The bus and the transcript, on journals that real runs wrote."""

import pytest
from support.waiting import until

from prompt_objects.journal.views.bus import recent_events, run_events
from prompt_objects.journal.views.export import thread_usage
from prompt_objects.journal.views.transcript import messages
from prompt_objects.testing import call, calls, fails, says


@pytest.fixture
async def env(project, model):
    project.object("head", "leaf", "read_file")
    project.object("leaf")
    async with project.open(model="ollama:scripted") as opened:
        yield opened


def lines(events):
    return [f"{each.kind}: {each.sender} → {each.to}" for each in events]


def transcript(env, run):
    return messages(env.journal.log.thread(run.thread_id))


async def test_each_thing_is_on_the_bus_once(env, model):
    model.script(
        calls("leaf", message="Go"),
        calls("read_file", path="none"),
        says("Done."),
        when="You are head",
    )
    model.script(fails(429, retry_after=0), calls("ask_human", question="Sure?"), says("Yes."))
    run = await env.send("head", "Start", source="cli:/some/folder")
    await env.respond(run.requests[0].id, "Sure")
    await env.wait(run.run_id)

    events = recent_events(env.journal.log, 50)
    assert lines(events) == [
        "message: human → head",
        "message: head → leaf",
        "retry: ollama:scripted → leaf",
        "question: leaf → human",
        "response: human → leaf",
        "answer: leaf → head",
        "call: head → read_file",
        "error: read_file → head",
        "answer: head → human",
    ]
    assert run_events(env.journal.log, run.run_id) == events
    assert run_events(env.journal.log, events[1].run_id) == events[1:6]
    for count in range(len(events) + 1):
        last = events[len(events) - count :]
        assert recent_events(env.journal.log, count, [run.thread_id]) == last


async def test_a_failed_delegation_and_a_refused_one_each_appear_once(env, model):
    model.script(calls("leaf", message="Go"), calls("leaf"), says("Sorry."), when="You are head")
    model.script(fails(400))
    await env.send("head", "Start")
    assert lines(recent_events(env.journal.log, 50))[1:-1] == [
        "message: head → leaf",
        "failure: leaf → head",
        "error: leaf → head",
    ]


async def test_a_resumed_call_is_not_shown_again(env, model, gate):
    def head(seen):
        if "run_id" in seen.last.text and "status" not in seen.last.text:
            return calls("join_runs", run_ids=[env.journal.read.runs(1)[0].run_id])
        return says("Done.")

    model.script(calls("dispatch_po", po_name="leaf", message="Go"), when="You are head")
    model.script(says("Gone.").until(gate), when="You are leaf")
    model.respond(head)
    run = await env.submit("head", "Start")
    await until(lambda: env.journal.log.latest(1, kinds=["call_paused"]))
    gate.set()
    await env.wait(run.run_id)
    assert lines(recent_events(env.journal.log, 50))[1:-1] == [
        "message: head → leaf",
        "call: head → join_runs",
        "answer: leaf → head",
        "result: join_runs → head",
    ]


async def test_a_queued_message_stands_where_its_turn_came(env, model, gate):
    model.script(says("A").until(gate), says("C"))
    first, dropped, last = [await env.submit("head", text, source="mail") for text in "abc"]
    await env.cancel(dropped.run_id)
    assert [each.content for each in transcript(env, first)] == list("abc")
    gate.set()
    await env.wait(last.run_id)
    assert [each.content for each in transcript(env, first)] == list("aAbcC")


async def test_results_follow_their_calls_in_order_also_after_a_cancel(env, model):
    asked = calls(call("ask_human", question="Sure?"), call("think", thought="Hm"))
    model.script(asked.saying("Let me ask.").using(7, 3))
    run = await env.send("head", "Start", source="cli:/some/folder")
    await env.settle()
    await env.cancel(run.run_id)

    user, assistant, tool = transcript(env, run)
    assert (user.from_po, assistant.content) == ("human", "Let me ask.")
    assert assistant.usage.model_dump() == {
        "input_tokens": 7,
        "output_tokens": 3,
        "model": "scripted",
        "provider": "ollama",
    }
    assert [(c.name, c.arguments) for c in assistant.tool_calls] == [
        ("ask_human", {"question": "Sure?"}),
        ("think", {"thought": "Hm"}),
    ]
    assert [r.tool_call_id for r in tool.tool_results] == [c.id for c in assistant.tool_calls]
    assert [r.content[:18] for r in tool.tool_results] == ["Error: interrupted", "Noted."]


async def test_broken_arguments_and_an_unknown_price_are_shown_as_such(env, model):
    model.script(says("Free.").using(5, 1), calls("think", '{"thought": "a'), says("Oops."))
    run = await env.send("head", "One")
    await env.send("head", "Two", thread_id=run.thread_id, model="compatible:unheard-of")

    assert transcript(env, run)[3].tool_calls[0].arguments == '{"thought": "a'
    usage = thread_usage(env.journal, run.thread_id, tree=False)
    costs = {name: (each.calls, each.estimated_cost_usd) for name, each in usage.by_model.items()}
    assert costs == {"scripted": (1, 0), "unheard-of": (2, None)}
    assert usage.estimated_cost_usd is None

"""`stream`, `events` and typed answers, as a program uses them."""

import asyncio
import subprocess
import sys
import threading
from datetime import date
from functools import partial

import pytest
from pydantic import BaseModel, field_validator

import prompt_objects
from prompt_objects import Attachment, BusEvent, Context, Delta, PromptObjectsError, Run, primitive
from prompt_objects.testing import calls, says

LONG = "One two three four five six seven eight nine ten."


def replies(items):
    """The texts that a reader of the deltas ends up with."""
    texts = []
    for item in items:
        if isinstance(item, Delta):
            if item.first:
                texts.append((item.po_name, ""))
            texts[-1] = (item.po_name, texts[-1][1] + item.text)
    return texts


def kinds(items):
    return [item.kind for item in items if isinstance(item, BusEvent)]


class Booking(BaseModel):
    day: date
    seats: int

    @field_validator("seats")
    @classmethod
    def in_pairs(cls, seats):
        assert seats % 2 == 0, "seats come in pairs"
        return seats


async def test_stream_gives_the_text_and_the_events_of_the_whole_tree(project, model):
    project.object("boss", "clerk")
    project.object("clerk")
    model.script(calls("clerk", message="Count").saying("Asking."), says("Ten."), when="are boss")
    model.script(says(LONG).in_chunks(8, pause=0.1), when="are clerk")
    async with project.open() as env:
        items = [item async for item in env.stream("boss", "Go")]
        child = next(item.run_id for item in items[:-1] if getattr(item, "to", "") == "clerk")
        replayed = [item async for item in env.events(child)]
    assert replies(items) == [("boss", "Asking."), ("clerk", LONG), ("boss", "Ten.")]
    assert kinds(items) == ["message", "message", "answer", "answer"]
    assert (items[-1].status, items[-1].response) == ("completed", "Ten.")
    assert (replies(replayed), kinds(replayed)) == ([("clerk", LONG)], ["message", "answer"])
    assert replayed[-1].run_id == child


async def test_text_comes_before_the_end_and_a_retry_begins_it_again(project, model):
    project.object("clerk")
    gate, items = threading.Event(), []
    model.script(says(LONG).in_chunks(8, pause=0.3).cut(), says("Again.").until(gate))
    async with project.open() as env:
        async for item in env.stream("clerk", "Go"):
            items.append(item)
            if isinstance(item, Delta):
                gate.set()
    (_, void), last = replies(items)
    assert LONG.startswith(void) and last == ("clerk", "Again.")
    assert kinds(items) == ["message", "retry", "answer"]


async def test_stream_stops_at_a_question_unless_the_loop_answers(project, model):
    project.object("clerk")
    model.respond(
        lambda seen: says(seen.results[0]) if seen.results else calls("ask_human", question="Who?")
    )
    async with project.open() as env:
        unanswered = [item async for item in env.stream("clerk", "Go", source="a")]
        behind = [item async for item in env.stream("clerk", "Next", source="a")]
        async for item in env.stream("clerk", "Go"):
            if isinstance(item, Run) and item.requests:
                await env.respond(item.requests[0].id, "Ann")
    assert unanswered[-1].status == "waiting_for_human"
    assert (behind[-1].status, behind[-1].requests) == ("queued", unanswered[-1].requests)
    assert item.status == "completed" and "Ann" in item.response


async def test_events_follows_every_process_until_the_environment_closes(project, model):
    project.object("clerk")
    model.respond(lambda seen: says("Hi"))
    async with project.open() as env, project.open() as other:
        await env.send("clerk", "Before")
        news = env.events()
        await other.send("clerk", "After")
        seen = [await anext(news) for _ in range(3)]
        waiting = asyncio.ensure_future(anext(news))
    assert (seen[0].message, seen[1].text, seen[2].kind) == ("After", "Hi", "answer")
    with pytest.raises(PromptObjectsError, match="was closed"):
        await waiting


async def test_a_types_own_validators_correct_the_model(project, model):
    project.object("clerk")
    answers = [("tomorrow", 2), ("2027-03-01", 3), ("2027-03-01", 4), ("2027-03-02", 2)]
    model.script(*(says(f'{{"day": "{day}", "seats": {seats}}}') for day, seats in answers[:3]))
    model.script(says('[{"day": "2027-03-02", "seats": 2}]'))
    async with project.open() as env:
        run = await env.send("clerk", "Book", output=Booking)
        assert env.run(run.run_id).output == {"day": "2027-03-01", "seats": 4}
        *_, last = [item async for item in env.stream("clerk", "List", output=list[Booking])]
        with pytest.raises(PromptObjectsError, match="is not of that type"):
            await env.wait(run.run_id, output=int)
        with pytest.raises(PromptObjectsError, match="as `output_schema`"):
            await env.send("clerk", "Book", output={"type": "object"})
    assert run.output == Booking(day=date(2027, 3, 1), seats=4)
    assert '"output":{"day":"2027-03-01","seats":4}' in run.model_dump_json()
    assert "$.day" in model.requests[1].last.text and "in pairs" in model.requests[2].last.text
    assert last.output == [Booking(day=date(2027, 3, 2), seats=2)]


@pytest.mark.process
def test_using_the_library_leaves_logging_and_signals_alone(project, model, monkeypatch):
    project.object("clerk")
    model.script(says("Hi"))
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    program = f"""
import asyncio, logging, signal
def state():
    loggers = map(logging.getLogger, [None, "prompt_objects"])
    handlers = [signal.getsignal(each) for each in signal.valid_signals()]
    return handlers, [(each.level, list(each.handlers)) for each in loggers]
before = state()
from prompt_objects import {", ".join(prompt_objects.__all__)}
async def main():
    async with Environment({str(project.root)!r}, background=True) as env:
        env.asgi_app()
        print((await env.send("clerk", "Hello")).response, state() == before)
asyncio.new_event_loop().run_until_complete(main())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Hi True\n", "")


async def test_a_text_in_place_of_a_list_is_one_item(project, model):
    async def show(ctx: Context) -> None:
        await ctx.render_artifact("Page", "<p>Hi</p>", data_keys="board")

    project.object("clerk", "show")
    model.respond(lambda seen: says("hi") if seen.results else calls("show"))
    async with project.open(primitives=[show]) as env:
        run = await env.send("clerk", "Go")
        pinned = await env.cases.pin(run.run_id, contains="hi")
        report = await env.cases.test(models="ollama:scripted")
        [shown] = env.journal.log.of_run(run.run_id, ["artifact_rendered"])
    assert (pinned.expect["contains"], shown.event.data_keys) == (["hi"], ("board",))
    assert [(each.model, each.passed) for each in report.models] == [("ollama:scripted", 1)]


def test_a_resource_function_may_give_one_key():
    post = primitive(resource=lambda arguments, ctx: "ledger")(lambda: None)
    assert [*post.resources({}, None)] == ["ledger"]


async def test_a_likely_slip_of_type_is_named(project, model):
    project.object("clerk")
    model.script(calls("ask_human", question="Who?"))
    async with project.open() as env:
        run = await env.send("clerk", "Go")
        [request] = run.requests
        for slip, cause in [
            *(
                (partial(method, run), "`run_id` must be str, not Run")
                for method in (env.wait, env.cancel, env.fork, env.cases.pin)
            ),
            (partial(env.respond, request, "Ann"), "`request_id` must be str, not Request"),
            (partial(env.respond, request.id, True), "answer must be str, not bool"),
            (partial(env.send, "clerk", {"a": 1}), "message must be str, not dict"),
            (partial(env.send, "clerk", "Hi", source=7), "source must be str, not int"),
            *(
                (partial(env.send, "clerk", "Hi", attachments=given), "a list of Attachment")
                for given in ("a.md", ["a.md"], Attachment("a.md", "text/plain", b"Hi"))
            ),
            (
                partial(env.send, "clerk", "Hi", attachments=[Attachment("a", "text/plain", "Hi")]),
                "`data` of a must be bytes, not str",
            ),
            (partial(env.send, "clerk", "Hi", workdir="nowhere"), "Check `workdir`"),
        ]:
            with pytest.raises(PromptObjectsError, match=cause):
                await slip()
        assert await env.requests() == [request]


async def test_only_approve_or_yes_by_itself_approves_and_only_once(project, model):
    project.object("clerk", "run_command")
    model.respond(
        lambda seen: (
            says(seen.results[0]) if seen.results else calls("run_command", command="echo done")
        )
    )
    approved = []
    async with project.open() as env:
        for answer in ("approve", " Approve\n", "y", "yes, but not now", "No: approve"):
            run = await env.send("clerk", "Go")
            await env.respond(run.requests[0].id, answer)
            approved += [answer] * ("refused" not in (await env.wait(run.run_id)).response)
    assert approved == ["approve", " Approve\n", "y"]

"""Going on where a run failed or was cancelled, and the text of a reply that stopped part way."""

import asyncio

import pytest
from support.project import EVERY_PROVIDER
from support.waiting import until

from prompt_objects import Attachment, PromptObjectsError, primitive
from prompt_objects.core import events as ev
from prompt_objects.core.fold import ThreadState
from prompt_objects.testing import calls, fails, says

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
async def env(project, model):
    paid = []

    @primitive
    def pay() -> str:
        paid.append(1)
        return "Paid."

    project.object("a", "pay", "b")
    project.object("b")
    project.manifest(model="ollama:scripted")
    async with project.open(primitives=[pay]) as opened:
        opened.paid = paid
        yield opened


async def retried(env, run, **options):
    return await env.wait((await env.retry(run.run_id, **options)).run_id)


def told(seen):
    return [(each.role, each.text) for each in seen.messages]


async def stopped_while_streaming(env, model, stopper, /, **options):
    model.script(says("One, two, ").in_chunks(1, pause=0.02).endless())
    run = await env.submit("a", "Count", **options)
    await until(lambda: any(isinstance(each, ev.Delta) for each in streamed(env)))
    return await stopper.cancel(run.run_id)


def streamed(env):
    return env.journal.log.page(0, 0, None, None).items


@pytest.mark.parametrize("spec", EVERY_PROVIDER[:2])
async def test_the_model_gets_the_very_request_that_failed(env, model, project, spec):
    model.script(calls("pay").thinking("Hm."), fails(401), fails(401), says('{"done": true}'))
    (folder := project.workdir / "inner").mkdir()
    options = {"model": spec, "workdir": folder, "output_schema": {"type": "object"}}
    run = await env.send("a", "Pay", attachments=[Attachment("a.png", "image/png", PNG)], **options)
    second = await retried(env, run)
    third = await retried(env, second)
    assert (run.status, second.status, third.output) == ("failed", "failed", {"done": True})
    assert model.requests[1].body == model.requests[2].body == model.requests[3].body
    assert (env.paid, third.thread_id) == ([1], run.thread_id)
    assert env.journal.log.own(third.run_id)[0].event.retry_of == second.run_id
    assert env.journal.read.thread(run.thread_id).message_count == 3


async def test_a_raised_limit_and_another_default_model_apply(project, model):
    project.object("a")
    project.manifest(limits={"model_calls": 1})
    model.script(calls("think", thought="Hm"), calls("think", thought="Ah"), says("Done."))
    async with project.open(model="ollama:first") as env:
        run = await env.send("a", "Go")
    project.manifest()
    async with project.open(model="ollama:second") as env:
        assert (run.error.code, (await retried(env, run)).response) == ("limit", "Done.")
    assert [each.model for each in model.requests] == ["first", "second", "second"]


async def test_a_run_has_one_retry_and_what_cannot_have_one_says_why(env, model):
    model.script(calls("b", message="Help"), fails(401), fails(401), says("Yes."), fails(401))
    run = await env.send("a", "Go", client_request_id="1")
    both = await asyncio.gather(env.retry(run.run_id), env.retry(run.run_id[:8]))
    done = await env.wait(both[0].run_id)
    overtaken = await env.send("a", "More", thread_id=run.thread_id)
    assert both[1].run_id == done.run_id == (await env.retry(run.run_id)).run_id
    model.script(calls("ask_human", question="Well?"))
    live = await env.send("a", "Ask", thread_id=run.thread_id)
    [child] = env.journal.read.runs(po_name="b")
    for refused, why in (
        (done, "completed, so there is nothing to retry"),
        (overtaken, "only its last run"),
        (live, "has not ended"),
        (child, f"Retry the run that began the work, {run.run_id[:8]}"),
    ):
        with pytest.raises(PromptObjectsError, match=why):
            await env.retry(refused.run_id)


async def test_a_message_that_was_cancelled_in_the_queue_is_read_once(env, model):
    model.script(calls("ask_human", question="Well?"), says("First."), fails(401), says("Second."))
    first = await env.send("a", "One", workspace="w", source="me")
    [request] = first.requests
    assert (request.task, request.workspace_session_id) == ("One", "w")
    queued = await env.submit("a", "Two", thread_id=first.thread_id, source="webhook:mail")
    await env.cancel(queued.run_id)
    again = await env.retry(queued.run_id)
    await env.respond(request.id, "Yes")
    assert (await retried(env, await env.wait(again.run_id))).response == "Second."
    assert told(model.requests[-1])[-2:] == [("assistant", "First."), ("user", "Two")]
    thread = ThreadState()
    thread.apply(env.journal.log.thread(first.thread_id))
    assert [each.what for each in thread.marks.sources.outside] == ["a delivery to webhook:mail"]


async def test_an_answer_that_never_fitted_is_asked_for_again(env, model):
    model.respond(lambda seen: says("{}" if "Answer again" in seen.last.text else "No."))
    run = await env.send("a", "Go", output_schema={"type": "object"})
    assert (run.error.code, (await retried(env, run)).output) == ("invalid_output", {})
    assert "does not fit its schema" in model.requests[-1].last.text


async def test_a_fork_of_a_retry_reads_the_message_once(env, model):
    model.script(calls("pay"), fails(401), says("Done."), says("Again."), says("A."), says("B."))
    retry = await retried(env, await env.send("a", "Pay"))
    late = await env.wait((await env.fork(retry.run_id, at=2)).run_id)
    assert told(model.requests[-1]) == told(model.requests[1])
    for each in (retry, late):
        await env.wait((await env.fork(each.run_id, message="Wait")).run_id)
        assert told(model.requests[-1]) == [("user", "Wait")]


@pytest.mark.parametrize("spec", EVERY_PROVIDER[:2])
async def test_a_stopped_reply_is_kept_and_the_next_turn_reads_it(env, model, project, spec):
    async with project.open() as other:
        run = await stopped_while_streaming(env, model, other, model=spec)
    [ended] = env.journal.log.of_run(run.run_id, ["run_ended"])
    assert ended.event.partial.startswith("One, two, ")
    model.script(says("Three."))
    await env.send("a", "And then?", thread_id=run.thread_id, model=spec)
    asked, said, *rest = told(model.requests[-1])
    assert (asked, said[0]) == (("user", "Count"), "assistant")
    assert said[1].strip() == ended.event.partial.strip()
    assert "cancelled" in rest[0][1]


async def test_a_retry_of_a_stopped_reply_begins_it_anew(env, model):
    run = await stopped_while_streaming(env, model, env)
    model.script(says("Three."), says("Four."))
    await retried(env, run)
    await env.send("a", "On", thread_id=run.thread_id)
    assert told(model.requests[1]) == [("user", "Count")]
    assert told(model.requests[2]) == [("user", "Count"), ("assistant", "Three."), ("user", "On")]


async def test_a_reply_that_broke_off_is_kept_for_people_only(env, model):
    model.script(says("Half of this").cut(), fails(401), says("Hello."))
    run = await env.send("a", "Go")
    assert env.journal.log.own(run.run_id)[-1].event.partial == "Half o"
    await env.send("a", "Hi", thread_id=run.thread_id)
    assert "Half" not in str(told(model.requests[-1]))

"""What the runtime does when a provider or a model misbehaves."""

import threading
from itertools import pairwise

import pytest
from support.project import EVERY_PROVIDER
from support.retries import failures, skip_waits
from support.waiting import Clock, until

from prompt_objects.testing import call, calls, empty, fails, says


@pytest.fixture(autouse=True)
def clerk(project):
    project.object("clerk", "read_file", "write_file")
    (project.workdir / "a.txt").write_text("A")


@pytest.mark.parametrize("spec", EVERY_PROVIDER)
async def test_signed_reasoning_goes_back_after_a_restart(project, model, spec):
    both = calls(call("read_file", path="a.txt"), call("ask_human", question="Sure?"))
    model.script(both.thinking("Hm."), says("Done."))
    async with project.open(model=spec) as env:
        waiting = await env.send("clerk", "Go")
    async with project.open() as env:
        await env.respond(waiting.requests[0].id, "Yes")
        run = await env.wait(waiting.run_id)
    assert run.response == "Done."
    assert model.requests[1].provider == spec.partition(":")[0]
    assert model.requests[1].results == ["A", "Yes"]
    assert len(model.requests[1].messages[1].calls) == 2


async def test_calls_that_share_an_index_or_an_id_all_run(project, model):
    three = [call("think", thought=str(n)) for n in range(3)]
    model.script(calls(*three).at_same_index(), calls(three[0].with_id("same")))
    model.script(calls(three[1].with_id("same")), says("Done."))
    async with project.open() as env:
        await env.send("clerk", "Go")
    assert [len(seen.results) for seen in model.requests] == [0, 3, 1, 1]


@pytest.mark.parametrize("spec", EVERY_PROVIDER)
async def test_empty_replies_are_retried_then_reported(project, model, spec):
    model.script(empty(), says(" \n"), empty(), says("Back."))
    async with project.open(model=spec) as env:
        failed = await env.send("clerk", "Hi", source="me")
        after = await env.send("clerk", "Hello?", source="me")
    assert (failed.status, failed.error.code) == ("failed", "empty")
    assert "returned nothing" in failed.error.message
    assert after.response == "Back."


@pytest.mark.parametrize("spec", [*EVERY_PROVIDER, "mistral", "bedrock"])
@pytest.mark.sweep
async def test_an_empty_reply_to_a_result_is_asked_to_continue(project, model, aws_login, spec):
    model.script(calls("write_file", path="b.txt", content="B"))
    model.respond(lambda seen: says("Written.") if "Continue" in seen.last.text else empty())
    async with project.open(model=spec) as env:
        run = await env.send("clerk", "Go")
        assert (run.response, len(model.requests)) == ("Written.", 3)
        assert (await env.wait((await env.fork(run.run_id, 6)).run_id)).response == "Written."
    assert len(model.requests) == 4


@pytest.mark.parametrize("spec", EVERY_PROVIDER)
async def test_a_reply_with_no_text_at_the_output_limit_names_the_limit(project, model, spec):
    model.script(empty().thinking("On and on").truncated().using(input=10, output=500))
    async with project.open(model=spec) as env:
        run = await env.send("clerk", "Go")
    assert (run.error.code, run.usage.output_tokens) == ("output_limit", 500)
    assert "`max_tokens`" in run.error.message


@pytest.mark.parametrize("spec", ["compatible:scripted", "openrouter:any/model"])
async def test_a_call_that_is_streamed_twice_runs_once(project, model, spec):
    project.primitives("""
        @primitive(guarded=False)
        def tally(ctx: Context, mark: str) -> str:
            \"\"\"Add a mark.\"\"\"
            with (ctx.workdir / "tally").open("a") as file:
                return str(file.write(mark))
    """)
    project.object("clerk", "tally")
    twice = calls(call("tally", mark="a"), call("tally", mark="a"), call("tally", mark="b"))
    model.script(twice.with_calls_twice().in_chunks(2), says("Done."))
    async with project.open(model=spec) as env:
        await env.send("clerk", "Go")
    assert (project.workdir / "tally").read_text() == "aab"


async def test_a_stream_with_no_end_leaves_nothing_in_the_journal(project, model):
    model.script(says("again " * 50_000).endless())
    async with project.open() as env:
        run = await env.send("clerk", "Go")
        left = env.journal.log.page(0, 0, run.run_id, None).items
    assert run.error.code == "output_limit"
    assert len(repr(left)) < 10_000


@pytest.mark.parametrize("spec", ["compatible:scripted", "anthropic"])
async def test_a_silent_model_is_reported_and_may_still_answer(project, model, monkeypatch, spec):
    monkeypatch.setattr("prompt_objects.runtime.loop.metering.SILENCE_SECONDS", 0.05)
    model.script(says("At last.").until(gate := threading.Event()))
    async with project.open(model=spec) as env:
        async for item in env.stream("clerk", "Go"):
            if getattr(item, "kind", None) == "notice":
                assert "has been silent" in item.message
                gate.set()
    assert item.response == "At last."


async def test_invalid_calls_get_errors_and_their_siblings_run(project, model):
    reply = calls(
        call("read_file", '{"path": "a'),
        call("read_file", "[1]"),
        call("reed_file", path="a.txt"),
        call("list_files"),
        call("read_file", file="a.txt"),
        call("think", '{"thought": ' + "[" * 100 + "]" * 100 + "}"),
        call("read_file", path="a.txt"),
    )
    model.script(reply, says("Done."))
    async with project.open() as env:
        await env.send("clerk", "Go")
    expected = [
        "not valid JSON",
        "must be one JSON object",
        "Did you mean 'read_file'?",
        "clerk may not use 'list_files'",
        "path: Field required",
        "nest more than 64",
    ]
    *errors, read = model.requests[1].results
    assert read == "A"
    for error, words in zip(errors, expected, strict=True):
        assert error.startswith("Error: ")
        assert words in error


async def test_endless_invalid_calls_end_the_run(project, model):
    model.respond(lambda seen: calls("no_such_tool"))
    async with project.open() as env:
        run = await env.send("clerk", "Go")
    assert (run.error.code, len(model.requests)) == ("invalid_calls", 5)


async def test_a_retry_waits_as_long_as_the_provider_asks(project, model):
    clock = Clock()
    model.script(fails(429, retry_after=30), says("Done."))
    async with project.open(clock=clock) as env:
        run = await env.submit("clerk", "Go")
        [failure] = await until(lambda: failures(env, run))
        assert failure.retry_at == clock.now + 30
        await until(lambda: env.diagnostics()["runs"]["oldest_waiting"])
        assert len(model.requests) == 1
        clock.advance(30)
        assert (await env.wait(run.run_id)).response == "Done."


async def test_retries_back_off_and_end(project, model):
    clock = Clock()
    start = clock.now
    model.respond(lambda seen: fails(429))
    async with project.open(clock=clock) as env:
        run = await skip_waits(env, await env.submit("clerk", "Go"), clock)
        times = [start] + [each.retry_at for each in failures(env, run)[:-1]]
    waits = [later - earlier for earlier, later in pairwise(times)]
    assert len(waits) == 4
    assert all(2**n <= wait <= 1.2 * 2**n + 1e-3 for n, wait in enumerate(waits))
    assert run.error.code == "rate_limit"
    assert run.error.message.endswith("Gave up after 5 attempts.")


async def test_a_long_wait_fails_at_once_and_says_when(project, model):
    model.script(fails(429, retry_after=86400))
    async with project.open(clock=Clock(0.5)) as env:
        run = await env.send("clerk", "Go")
    assert "Retry after 1970-01-02 00:00 UTC" in run.error.message


async def test_a_wait_for_a_retry_can_be_cancelled(project, model):
    model.script(fails(503, retry_after=100), says("Next."))
    async with project.open() as env:
        run = await env.submit("clerk", "Go", source="me")
        await until(lambda: failures(env, run))
        assert (await env.cancel(run.run_id)).status == "cancelled"
        assert (await env.send("clerk", "Again", source="me")).response == "Next."


@pytest.mark.parametrize("spec", EVERY_PROVIDER)
async def test_a_cut_stream_is_a_failed_attempt(project, model, spec):
    clock = Clock()
    write = calls("write_file", path="b.txt", content="B")
    model.script(says("Half a sentence").cut(), write.cut(abruptly=True), says("Whole."))
    async with project.open(model=spec, clock=clock) as env:
        run = await skip_waits(env, await env.submit("clerk", "Go"), clock)
    assert run.response == "Whole."
    assert [len(seen.messages) for seen in model.requests] == [1, 1, 1]
    assert not (project.workdir / "b.txt").exists()


async def test_a_refused_key_is_not_retried_or_shown(project, model, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_API_KEY", "a-wrong-key-1234")
    async with project.open() as env:
        run = await env.send("clerk", "Go")
        assert len(failures(env, run)) == 1
    assert run.error.code == "auth"
    assert "a-wrong-key-1234" not in run.error.message


async def test_a_reply_cut_at_the_output_limit_says_so(project, model):
    model.script(says("Once upon").truncated())
    async with project.open() as env:
        run = await env.send("clerk", "Go")
    assert run.response.startswith("Once upon\n\n[The reply reached the model's output limit")

"""A fork can ask before its first real effect, or have stubs in place of all."""

import pytest
from support.cli import prompt_objects
from support.growing import answer
from support.terminal import terminal
from support.waiting import until

from prompt_objects import InvalidInput
from prompt_objects.journal.views.timeline import timeline
from prompt_objects.testing import call, calls, fails, says

COUNT = """
@primitive
def count() -> str:
    with open("tally", "a+") as file:
        file.write("x")
        return str(file.tell())
"""
WRITE = calls("write_file", path="a", content="model")


def results(seen):
    return says(" | ".join(each.text for each in seen.messages if each.role == "tool") or "No.")


@pytest.fixture
def team(project, model):
    project.object("top", "low", "read_file", "write_file", "count", "twice")
    project.object("low", "write_file", "count")
    project.primitives(COUNT)
    project.write("primitives/learned/twice.py", "def twice():\n    return [count(), count()]\n")
    model.respond(results)
    return project


async def forked(env, run, at=None, **edits):
    return await env.wait((await env.fork(run.run_id, at, **edits)).run_id)


@pytest.mark.sqlite
async def test_it_asks_once_and_overwrites_only_if_the_person_agrees(team, model):
    file = team.workdir / "a"
    async with team.open() as env:
        model.script(WRITE)
        run = await env.send("top", "Go")
        file.write_text("mine")
        assert (await forked(env, run, effects="ask")).status == "completed"

        model.script(calls("read_file", path="a"), WRITE, WRITE, calls("count"))
        fork = await forked(env, run, effects="ask")
        [request] = fork.requests
        assert request.options == ["approve", "stub", "refuse"] and '"model"' in request.detail
        fork = await answer(env, fork, "refuse")
        assert file.read_text() == "mine"
        fork = await answer(env, fork, "always")
        assert fork.response.startswith("mine | Error: A person refused")
        assert fork.response.endswith("| 1") and file.read_text() == "model"
        assert await env.grants() == []
        with pytest.raises(InvalidInput, match="`effects` cannot be 'none'"):
            await env.fork(run.run_id, effects="none")


async def test_stubs_give_the_originals_results_in_order_and_do_nothing(team, model):
    steps = [calls("count"), calls("count"), calls("twice"), WRITE]
    change = calls("modify_prompt", operation="append", content="Be brief.")
    async with team.open() as env:
        model.script(*steps)
        run = await env.send("top", "Go")
        (team.workdir / "a").write_text("mine")
        model.script(*steps[1:], calls("count"), calls("write_file", path="b", content=""), change)
        fork = await forked(env, run, 3, effects="stub")
        *same, again, unknown, changed = fork.response.split(" | ")
        assert (same, again) == (run.response.split(" | "), "4")
        assert "write_file was not run" in unknown and "modify_prompt was not run" in changed
        real = [
            s.name for s in timeline(env.journal, fork.run_id).steps if s.call_id and not s.stub
        ]
        assert real == ["count", "twice"]
    files = {each.name: each.read_text() for each in team.workdir.iterdir()}
    assert files == {"a": "mine", "tally": "xxxx"}
    assert "Be brief." not in (team.root / "objects/top.md").read_text()


async def test_one_answer_holds_for_the_whole_tree_after_a_restart_and_a_retry(team, model):
    async with team.open() as env:
        run = await env.send("top", "Go")
        model.script(calls(call("low", message="a"), call("low", message="b")))
        model.respond(lambda seen: results(seen) if seen.results else calls("count"))
        fork = await forked(env, run, effects="ask")
        await until(lambda: len(env.run(fork.run_id).requests) == 2)
    model.respond(lambda seen: fails(400) if "You are top" in seen.system else results(seen))
    async with team.open() as env:
        await env.respond((await env.requests())[0].id, "stub")
        assert await env.requests() == []
        assert (await env.wait(fork.run_id)).status == "failed"
    model.script(WRITE)
    model.respond(results)
    async with team.open() as env:
        retry = await env.wait((await env.retry(fork.run_id)).run_id)
        assert retry.response.count("was not run") == 3
    assert list(team.workdir.iterdir()) == []


@pytest.mark.sqlite
async def test_a_model_cannot_put_the_forks_question_itself(team, model):
    options = ["approve", "stub", "refuse"]
    async with team.open() as env:
        run = await env.send("top", "Go")
        model.script(calls("ask_human", question="Say hello?", options=options), WRITE)
        fork = await answer(env, await forked(env, run, effects="ask"), "approve")
        assert "act for real" in fork.requests[0].question


@pytest.mark.sqlite
def test_the_command_is_real_without_a_terminal_unless_it_is_told(team, model):
    model.script(calls("count"))
    run_id = prompt_objects("message", team, "top", "Go", "--json").json["run_id"]
    model.script(calls("count"))
    assert "[stub] 1" in prompt_objects("fork", team, run_id, "--effects", "stub").out
    model.script(calls("count"))
    assert prompt_objects("fork", team, run_id, "--at", "1", "--json").json["response"] == "2"
    model.script(calls("count"))
    asked = prompt_objects("fork", team, run_id, "--effects", "ask", expect=None)
    assert "approve | stub | refuse" in asked.err


@pytest.mark.sqlite
@pytest.mark.process
def test_on_a_terminal_it_asks(team, model):
    model.script(*[calls("count"), says("Counted.")] * 3)
    with terminal("repl", "top", team) as screen:
        screen.enter("top>", "Go")
        screen.enter("top>", "/fork 1")
        screen.enter("answer>", "stub")
        screen.wait_for("→ [stub] 1")
    [run, _] = team.open().journal.read.runs()
    with terminal("fork", team, run.run_id, "--at", "1") as screen:
        screen.wait_for("2. stub     do nothing")
        screen.enter("answer>", "y")
        assert screen.exit_code() == 0
    assert (team.workdir / "tally").read_text() == "xx"

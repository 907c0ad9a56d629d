"""A fork goes on from a step, and repeats nothing that came before it."""

import sqlite3
from contextlib import closing

import pytest
from support import reading
from support.cli import prompt_objects
from support.project import EVERY_PROVIDER
from support.server import Server

from prompt_objects import PromptObjectsError
from prompt_objects.journal.views.timeline import timeline
from prompt_objects.journal.views.transcript import messages
from prompt_objects.testing import call, calls, says

TOOLS = """
@primitive
def append(label: str) -> str:
    with open("effects", "a") as file:
        file.write(label + " ")
    return f"wrote:{label}"
"""


def reply(seen):
    """`top` writes, delegates twice and answers; `low` writes twice. Each answers its results."""
    label = seen.messages[0].text.split()[-1]
    if "You are top" in seen.system:
        both = calls(call("low", message="a"), call("low", message="b"), call("append", label="t2"))
        steps = [calls("append", label="t1"), both]
    else:
        store = call("set_env_data", key=label, value=1)
        steps = [
            calls(call("append", label=f"{label}1"), store),
            calls("append", label=f"{label}2"),
        ]
    taken = sum(each.role == "assistant" for each in seen.messages)
    results = " ".join(each.text for each in seen.messages if each.role == "tool")
    return (steps[taken] if taken < len(steps) else says(results)).thinking("Hm.")


@pytest.fixture
def team(project, model):
    project.object("top", "low", "append")
    project.object("low", "append")
    project.primitives(TOOLS)
    model.respond(reply)
    return project


def effects(project):
    """Those since the last look."""
    file = project.workdir / "effects"
    labels = file.read_text().split() if file.exists() else []
    file.unlink(missing_ok=True)
    return sorted(labels)


def step_of(env, run, wanted):
    steps = timeline(env.journal, run.run_id).steps
    return next(n for n, each in enumerate(steps, 1) if wanted(each))


async def forked(env, run, at=None, **edits):
    return await env.wait((await env.fork(run.run_id, at, **edits)).run_id)


@pytest.mark.sweep
async def test_from_every_step_no_reused_step_is_repeated(team, model):
    async with team.open() as env:
        run = await env.send("top", "Go")
        everything, original = effects(team), timeline(env.journal, run.run_id)
        for at, step in enumerate(original.steps, 1):
            asked = len(model.requests)
            fork = await forked(env, run, at)
            assert (fork.status, fork.response) == ("completed", run.response), step
            steps, made = timeline(env.journal, fork.run_id).steps, effects(team)
            reused = {s.result[6:] for s in steps if s.reused and s.name == "append"}
            assert len(set(made)) == len(made) and not reused & {*made}, step
            if step.kind == "call" and step.name == "append":
                assert step.result[6:] in reused
            new_calls = sum(s.kind == "model" and not s.reused for s in steps)
            assert len(model.requests) - asked == fork.usage.calls == new_calls
            assert at > 1 or made == everything
        assert (made, new_calls) == ([], 1)
        assert timeline(env.journal, run.run_id) == original


@pytest.mark.parametrize("spec", EVERY_PROVIDER[:2])
async def test_an_edited_result_deep_in_a_tree_reaches_the_answer(team, spec):
    async with team.open(model=spec) as env:
        run = await env.send("top", "Go")
        effects(team)
        await env.env_data.put("later", 1)
        at = step_of(env, run, lambda step: step.result == "wrote:a1")
        fork = await forked(env, run, at, result="EDITED")
        assert fork.response == run.response.replace("wrote:a1", "EDITED")
        assert effects(team) == ["a2"]
        data = await env.workspace_data(fork.workspace_session_id).list()
        assert [each.key for each in data] == ["a", "b"]
        assert timeline(env.journal, fork.run_id).settings.fork.step == at


async def test_a_prompt_message_or_model_is_changed_in_the_fork_alone(project, model):
    reading.install(project, model)
    async with project.open() as env:
        await env.send("reader", "First", source="me")
        run = await env.send("reader", "Second", source="me")
        fork = await forked(env, run, prompt=reading.BREAKS, message="Other", model="ollama:x")
        seen = model.requests[-1]
        assert (fork.response, seen.provider) == ("I cannot tell.", "ollama")
        said = ["First", "", "Buy 12 eggs", "It says: Buy 12 eggs", "Other"]
        assert [each.text for each in seen.messages] == said
        shown = messages(env.journal.log.thread(fork.thread_id))
        assert [each.role for each in shown] == [each.role for each in seen.messages] + [
            "assistant"
        ]
        assert (await forked(env, fork)).response == "I cannot tell."
        after = await env.send("reader", "Third", source="me")
        assert (after.thread_id, after.response) == (run.thread_id, run.response)
        for at, edits, cause in [(99, {}, "steps 1 to 5"), (2, {"result": "x"}, "is no call")]:
            with pytest.raises(PromptObjectsError, match=cause):
                await env.fork(run.run_id, at, **edits)


async def test_a_summary_is_inherited(project, model):
    project.object("a", universals=[])
    project.manifest(limits={"context_tokens": 600})
    model.respond(lambda seen: says("GIST" if "Summarise" in seen.system else "word " * 100))
    async with project.open() as env:
        for number in range(8):
            run = await env.send("a", f"Message {number}", source="me")
            original = [each.text for each in model.requests[-1].messages]
            steps = timeline(env.journal, run.run_id).steps
            fork = await forked(env, run, len(steps) - 1)
            assert [each.text for each in model.requests[-1].messages] == original
            assert fork.usage.calls == 1
    assert "GIST" in original[0]


async def test_a_result_inside_a_learned_primitive_is_edited(team, model):
    team.object("a", "append", "twice")
    team.write(
        "primitives/learned/twice.py", "def twice():\n    return append('1') + append('2')\n"
    )
    model.respond(lambda seen: says(seen.results[0]) if seen.results else calls("twice"))
    async with team.open() as env:
        run = await env.send("a", "Go")
        effects(team)
        at = step_of(env, run, lambda step: step.result == "wrote:2")
        assert (await forked(env, run, at, result="!")).response == "wrote:1!"
        assert effects(team) == []


async def test_a_waiting_run_is_forked_with_an_answer_and_still_waits(project, model):
    project.object("a")
    model.respond(lambda s: says(s.results[0]) if s.results else calls("ask_human", question="?"))
    async with project.open() as env:
        run = await env.send("a", "Go")
        assert (await forked(env, run, 3, result="Yes")).response == "Yes"
        assert env.run(run.run_id) == run


@pytest.mark.parametrize("steered", [False, True])
async def test_a_thread_is_forked_after_a_cancelled_call(project, model, steered):
    project.object("a")
    model.script(calls("ask_human", question="?"))
    model.respond(lambda _: says("Fine."))
    async with project.open() as env:
        stopped = await env.send("a", "First", source="me")
        if steered:
            await env.submit("a", "Left!", source="me", steer=True)
        await env.cancel(stopped.run_id)
        run = await env.send("a", "Second", source="me")
        assert (await forked(env, run)).response == "Fine."
    original, fork = ([each.text for each in seen.messages] for seen in model.requests[1:])
    assert fork == original and "cancelled" in " ".join(fork)


async def test_a_queued_message_is_forked_with_the_data_that_its_run_began_with(project, model):
    project.object("a")
    model.script(calls("ask_human", question="?"), calls("set_env_data", key="k", value=1))
    model.respond(lambda _: says("Fine."))
    async with project.open() as env:
        first = await env.send("a", "First", source="me")
        queued = await env.submit("a", "Second", source="me")
        await env.respond(first.requests[0].id, "Yes")
        await env.wait(queued.run_id, past=None)
        fork = await forked(env, queued)
        assert await env.workspace_data(fork.workspace_session_id).get("k") == 1


async def test_a_fork_joins_what_the_original_dispatched(team, model):
    def script(seen):
        if "You are low" in seen.system:
            return says("Low")
        if not seen.results:
            return calls("dispatch_po", po_name="low", message="a")
        if "status" in seen.results[0]:
            return says(seen.results[0])
        return calls("join_runs", run_ids=[seen.results[0].split('"')[3]])

    model.respond(script)
    async with team.open() as env:
        run = await env.send("top", "Go")
        fork = await forked(env, run, step_of(env, run, lambda step: step.name == "dispatch_po"))
        assert fork.response == run.response and "Low" in fork.response
        alone = await forked(env, run, step_of(env, run, lambda step: step.po_name == "low"))
        assert (alone.po_name, alone.response) == ("low", "Low")


async def data_in(env, run):
    entries = await env.workspace_data(run.workspace_session_id).list()
    return {each.key: each.value for each in entries}


async def test_a_fork_of_a_fork_starts_with_the_data_of_its_step(project, model):
    project.object("a")
    model.script(calls("set_env_data", key="n", value=1), calls("set_env_data", key="n", value=2))
    model.respond(lambda _: says("Fine."))
    async with project.open() as env:
        await env.env_data.put("n", 0)
        run = await env.send("a", "Go")
        edited = await forked(env, run, 5, result="Refused.")
        for source in (edited, await forked(env, edited, 6)):
            found = [await data_in(env, await forked(env, source, at)) for at in range(1, 7)]
            assert found == [{"n": n} for n in (0, 0, 1, 1, 1, 1)]


async def test_a_fork_of_a_fork_knows_what_the_first_inherited(team, model):
    team.object("a", "low", "dump")
    team.primitives("@primitive\ndef dump(size: int) -> str:\n    return 'x' * size + 'END'")
    model.script(
        calls(call("dump", size=70_000), call("dispatch_po", po_name="low", message="a")),
        says("Begun."),
        calls("think", thought="Hm."),
        when="You are a",
    )
    model.respond(lambda _: says("Fine."))
    async with team.open() as env:
        first = await env.send("a", "First", source="me")
        await env.settle()
        [child] = env.journal.read.runs(po_name="low")
        steps = timeline(env.journal, first.run_id).steps
        cut = next(each.call_id for each in steps if each.name == "dump")
        fork = await forked(env, await env.send("a", "Second", source="me"), 4)
        looks = call("read_result", call_id=cut, offset=70_000)
        model.script(calls(looks, call("get_run_status", run_id=child.run_id)))
        again = await forked(env, fork, 4)
        rest, status = model.requests[-1].results
        assert rest == "END" and "completed" in status
        assert "Hm." in timeline(env.journal, again.run_id).steps[2].summary


async def test_a_run_that_made_only_invalid_calls_goes_on_with_another_model(project, model):
    project.object("a")
    model.respond(lambda seen: says("Fine.") if seen.provider == "openai" else calls("nothing"))
    async with project.open() as env:
        run = await env.send("a", "Go")
        assert run.error.code == "invalid_calls"
        at = step_of(env, run, lambda step: step.kind == "ending")
        assert (await forked(env, run, at, model=EVERY_PROVIDER[0])).response == "Fine."


GEM_DELEGATION = """
CREATE TABLE sessions (id, po_name, parent_session_id);
INSERT INTO sessions VALUES ('one', 'top', NULL), ('two', 'low', 'one');
CREATE TABLE messages (session_id, role, content, tool_calls, tool_results);
INSERT INTO messages VALUES
    ('one', 'user', 'Go', NULL, NULL),
    ('one', 'assistant', NULL, '[{"id": "c", "name": "low", "arguments": {"message": "a"}}]', NULL),
    ('two', 'user', 'a', NULL, NULL),
    ('two', 'assistant', 'Low', NULL, NULL),
    ('one', 'tool', NULL, NULL, '[{"tool_call_id": "c", "content": "Low"}]'),
    ('one', 'assistant', 'Top', NULL, NULL);
"""


async def test_a_delegation_from_the_ruby_gem_is_one_step_and_is_not_made_twice(team, model):
    with closing(sqlite3.connect(team.root / "sessions.db")) as database:
        database.executescript(GEM_DELEGATION)
    model.respond(lambda seen: says(f"Read {seen.last.text}"))
    async with team.open() as env:
        [run], [child] = (env.journal.read.runs(thread_id=id) for id in ("one", "two"))
        [step] = [s for s in timeline(env.journal, run.run_id).steps if s.kind == "call"]
        assert (step.name, step.status, step.child_run_ids) == ("low", "ok", [child.run_id])
        fork = await forked(env, child, message="b")
        assert (fork.response, fork.usage.calls) == ("Read Read b", 2)


def test_the_command_lists_steps_and_shows_both_runs(project, model):
    reading.install(project, model)
    with Server(project) as server:
        run_id = server.send("reader", "What is in notes.txt?")["run_id"][:8]
        listed = prompt_objects("fork", project, run_id).out.splitlines()
        assert listed[3].split()[:4] == ["3", "reader", "call", "read_file:"]
        edit = ("--at", "3", "--result", "-", "--model", "ollama:scripted")
        wide = {"COLUMNS": "160"}
        out = prompt_objects("fork", project, run_id, *edit, input="Sell milk", env=wide).out
    assert out.startswith("It says: Sell milk\n")
    [ends] = [line.split("│") for line in out.splitlines() if "completed" in line]
    assert "Buy 12 eggs" in ends[0] and "Sell milk" in ends[1]


def test_the_repl_pins_tests_forks_and_steers(project, model):
    reading.install(project, model)
    lines = ["What is in notes.txt?", "/pin eggs", "/test", "/fork 3 Sell milk", "/steer Again"]
    done = prompt_objects("repl", "reader", project, "--model=ollama:x", input="\n".join(lines))
    assert "pass   reader: eggs" in done.out and "It says: Sell milk" in done.out
    said = [each.text for each in model.requests[-1].messages]
    assert "Sell milk" in said and "Again" in said

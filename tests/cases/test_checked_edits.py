"""A change by a model is held to the cases."""

import re
import threading

import pytest
from support import reading
from support.cli import prompt_objects
from support.folders import files_below
from support.growing import result_of
from support.reading import BREAKS, CASE, HARMLESS
from support.server import Server
from support.waiting import until, wait_until

from prompt_objects import PromptObjectsError
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.testing import calls, fails, says

DOUBLE = "def double(n: int) -> int:\n    return n * 2\n"


@pytest.fixture
def reader(reader):
    reader.write("tests/reader.yml", CASE)
    return reader


def prompt(project):
    return (project.root / "objects/reader.md").read_text()


def test_pin_refuse_and_land_from_the_command_line(reader, tmp_path):
    (reader.root / "tests/reader.yml").unlink()
    run = prompt_objects("message", reader, "reader", "What is in notes.txt?", "--json").json
    assert "contains: 12" in prompt_objects("pin", reader, run["run_id"][:8]).out

    refused = prompt_objects("message", reader, "reader", f"Learn: {BREAKS}").out
    assert "Nothing was changed" in refused and "It should call read_file" in refused
    assert BREAKS not in prompt(reader)

    prompt_objects("message", reader, "reader", f"Learn: {HARMLESS}")
    history = prompt_objects("history", reader).out
    assert "Edit the prompt of reader [1 of 1 case passed, as before]" in history
    assert "can no longer be applied" in history

    prompt_objects("message", reader, "reader", f"Learn: {BREAKS}")
    history = prompt_objects("history", reader, "--diff").out
    assert f"+{BREAKS}" in history
    prompt_objects("overrule", reader, re.search(r"overrule \S+ (\w+)", history)[1])
    done = prompt_objects("test", reader, "--junit", tmp_path / "out/j.xml", expect=1)
    assert "FAIL   reader: What is in notes.txt?" in done.out
    assert 'failures="1"' in (tmp_path / "out/j.xml").read_text()


async def test_a_breaking_edit_is_refused_and_can_be_overruled(reader, model):
    async with reader.open() as env:
        run = await env.send("reader", f"Learn: {BREAKS}")
        assert "Case 'reader: reads before it answers'" in run.response
        assert "Answer: I cannot tell." in run.response
        assert BREAKS not in prompt(reader)
        # Two tries of the candidate, and two steps of the current version, are the run's expense.
        assert run.usage.calls == len(model.requests) == 2 + 2 + 2

        [refusal] = await env.cases.refusals(po_name="reader")
        assert (refusal.state, refusal.run_id) == ("open", run.run_id)
        assert await env.cases.overrule(refusal.id) == await env.cases.overrule(refusal.id)
        assert await env.cases.refusals() == []
        commit = GitHistory(env.location).log()[0]
    assert prompt(reader).count(BREAKS) == 1
    assert commit.author == "reader" and commit.check.startswith("Overruled by a person: 0 of 1")


async def test_one_unlucky_try_refuses_nothing(reader, model):
    model.script(says("Pardon?"), when=HARMLESS)
    async with reader.open() as env:
        assert "1 of 1 case passed" in (await env.send("reader", f"Learn: {HARMLESS}")).response


async def test_a_case_that_failed_before_refuses_nothing(reader):
    reader.write("tests/more.yml", CASE.replace("[milk]", "[bread]"))
    async with reader.open() as env:
        await env.send("reader", f"Learn: {HARMLESS}")
        assert GitHistory(env.location).log()[0].check == "1 of 2 cases passed, as before: no gain"


@pytest.mark.parametrize("trouble", ["provider", "budget", "file"])
async def test_a_check_that_cannot_run_lets_nothing_through(reader, model, trouble):
    if trouble == "provider":
        model.script(*[fails(401, "Bad key")] * 2, when=HARMLESS)
    elif trouble == "budget":
        reader.manifest(limits={"check_calls": 1})
    else:
        reader.write("tests/reader.yml", CASE.replace("expect", "expcet"))
    async with reader.open() as env:
        run = await env.send("reader", f"Learn: {HARMLESS}")
    assert "could not run" in run.response and HARMLESS not in prompt(reader)
    assert trouble != "budget" or len(model.requests) == 3


async def test_examples_become_a_primitives_cases(project, model):
    project.object("a", "double")
    file = project.write("primitives/learned/double.py", DOUBLE)
    tests = [{"input": {"n": 3}, "expected": 6}, {"input": {"n": 1}, "expected": 9}]
    wrong = DOUBLE.replace("* 2", "+ 2")
    async with project.open() as env:

        async def do(capability, /, **arguments):
            return await result_of(env, model, "a", capability, **arguments)

        await do("verify_primitive", name="double", tests=tests)
        assert "The answer should be 6." in await do("modify_primitive", name="double", code=wrong)
        assert file.read_text() == DOUBLE
        same = DOUBLE.replace("* 2", "+ n")
        assert "1 of 1 case passed" in await do("modify_primitive", name="double", code=same)

        await do("delete_primitive", primitive="double")
        assert (await env.cases.test()).problems[0].severity == "warning"
        again = await do("create_primitive", name="double", description="d", code=wrong)
        assert "Nothing was changed" in again and not file.exists()


async def test_a_primitives_change_is_held_to_its_holders_cases(project, model):
    project.object("a")
    project.object("holder", "double")
    project.write("primitives/learned/double.py", DOUBLE)
    project.write("tests/h.yml", "{object: holder, cases: [{message: Go, expect: {equals: 8}}]}")

    def reply(seen):
        if seen.results:
            return says(seen.results[0])
        if "holder" in seen.system:
            return calls("double", n=4)
        return calls("modify_primitive", name="double", code=DOUBLE.replace("* 2", "* 3"))

    model.respond(reply)
    async with project.open() as env:
        assert "breaks 'holder: Go'" in (await env.send("a", "Change it")).response


async def test_an_object_adds_cases_and_can_change_none(reader, model):
    reader.object("dev", "write_file", "delete_file", "move_file")
    reader.write("tests/test_app.py", "")
    reader.write("other/reader.yml", "")
    async with reader.open(workdir=reader.root) as env:

        async def do(capability, /, **arguments):
            return await result_of(env, model, "dev", capability, **arguments)

        case = {"target": "reader", "message": "Hi"}
        assert "Did you mean" in await do("add_case", **case, expect={"contain": "x"})
        assert "Commit" in await do("add_case", **case, expect={"contains": "says"})
        before = files_below(reader.root)
        assert before["tests/reader.yml"].decode().count("message:") == 2
        for refused in (
            await do("write_file", path="tests/reader.yml", content=""),
            await do("write_file", path="TESTS/new.YAML", content=""),
            await do("delete_file", path="tests", recursive=True),
            await do("move_file", source="tests", destination="gone"),
            await do("move_file", source="other/reader.yml", destination="tests/x.yml"),
        ):
            assert refused.startswith("Error"), refused
        assert files_below(reader.root) == before
        assert "Wrote" in await do("write_file", path="tests/test_app.py", content="pass")


async def test_an_outdated_refusal_is_not_applied(reader):
    async with reader.open() as env:
        await env.send("reader", f"Learn: {BREAKS}")
        reader.object("reader", "read_file", body="Mine.")
        [refusal] = await env.cases.refusals()
        assert refusal.state == "outdated"
        with pytest.raises(PromptObjectsError, match="edited meanwhile"):
            await env.cases.overrule(refusal.id)


@pytest.mark.process
def test_a_crash_during_a_check_leaves_the_old_definition_live(reader, model, tmp_path):
    gate, before = threading.Event(), prompt(reader)
    model.respond(
        lambda s: reading.reply(s).until(gate) if BREAKS in s.system else reading.reply(s)
    )
    with Server(reader, TMPDIR=str(tmp_path)) as server:
        run = server.send("reader", f"Learn: {BREAKS}", wait=False)
        wait_until(lambda: any(BREAKS in each.system for each in model.requests))
        server.kill()
        assert prompt(reader) == before

        server.start()
        assert server.send("reader", "What is in it?")["response"] == "It says: Buy 12 eggs"
        gate.set()
        assert "Nothing was changed" in server.get(f"/runs/{run['run_id']}/wait")["response"]
        assert prompt(reader) == before

        # The same check, for a person's draft.
        draft = {"path": "objects/reader.md", "text": before + BREAKS}
        assert "breaks 'reader: reads" in server.post("/source/check", **draft)["summary"]
        assert server.post("/test", subject="reader")["ok"]
        [refusal] = server.get("/refusals")["refusals"]
        server.post(f"/refusals/{refusal['id']}/overrule")
        assert not server.post("/test")["ok"]


async def test_a_check_that_is_cut_off_still_counts_against_the_day(reader, model):
    gate = threading.Event()
    model.script(*[says("Held.").until(gate)] * 2, when=HARMLESS)
    async with reader.open() as env:
        for requests in (2, 4):
            run = await env.submit("reader", f"Learn: {HARMLESS}", source=f"webhook:{requests}")
            await until(lambda n=requests: len(model.requests) == n)
            await env.cancel(run.run_id)
        gate.set()
        reader.manifest(limits={"daily_model_calls": 4})
        assert (await env.send("reader", "Hi", source="webhook:last")).error.code == "limit"
    assert len(model.requests) == 4


async def test_a_check_shares_the_day_with_runs_beside_it(reader, model):
    reader.manifest(limits={"daily_model_calls": 5})
    reader.object("other")
    gate = threading.Event()
    model.script(calls("read_file", path="notes.txt").until(gate), when=HARMLESS)
    model.script(*[says("Ok")] * 4, when="You are other.")
    async with reader.open() as env:
        run = await env.submit("reader", f"Learn: {HARMLESS}", source="webhook:a")
        await until(lambda: len(model.requests) == 2)
        beside = [(await env.send("other", "Hi", source="webhook:b")).status for _ in range(4)]
        gate.set()
        await env.wait(run.run_id)
    assert beside == ["completed"] * 3 + ["failed"]
    assert len(model.requests) == 5 and HARMLESS not in prompt(reader)


async def test_an_overruled_refusal_takes_no_place_in_the_list(reader):
    async with reader.open() as env:
        first = await env.send("reader", f"Learn: {BREAKS}")
        await env.send("reader", f"Learn: {BREAKS} Really.")
        [latest] = await env.cases.refusals(1)
        await env.cases.overrule(latest.id)
        assert [each.run_id for each in await env.cases.refusals(1)] == [first.run_id]

"""What a model is told of its cases, what that costs, and which results are used again."""

import json
import threading

import pytest
from support.growing import answer
from support.waiting import until

from prompt_objects.core.guests import guest_name
from prompt_objects.core.verdicts import Verdict
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.evals.cache import ResultCache
from prompt_objects.testing import calls, says

TEAMS = {"refund": "billing", "crash": "engineering", "password": "accounts"}
RUN = ("run_cases", {})


def rewrite(topics):
    return "modify_prompt", {"operation": "rewrite", "content": f"Sort tickets: {topics}."}


def reply(seen):
    """It knows a topic if its prompt names it. Sent a list of calls, it makes them in turn."""
    message = seen.messages[0].text
    if message.startswith("Ticket"):
        topic = message.split()[-1]
        return says(TEAMS[topic] if topic in seen.system.partition("\n")[0] else "other")
    results = [each.text for each in seen.messages if each.role == "tool"]
    if steps := json.loads(message)[len(results) :]:
        return calls(steps[0][0], **steps[0][1])
    return says(json.dumps(results))


def once(model, message, unusual):
    left = {message: unusual}
    model.respond(lambda seen: left.pop(seen.messages[0].text, None) or reply(seen))


async def work(env, *steps, po_name="sorter", **options):
    run = await env.send(po_name, json.dumps(steps), **options)
    return run if run.requests else json.loads(run.response)


def tries(model):
    return sum(each.messages[0].text.startswith("Ticket") for each in model.requests)


def write_cases(project, topics, file="sorter", **keys):
    cases = [
        {"message": f"Ticket {n} on a {topic}", "expect": {"answer": TEAMS[topic]}, **keys}
        for n, topic in enumerate(topics)
    ]
    project.write(f"tests/{file}.yml", json.dumps({"object": "sorter", "cases": cases}))


@pytest.fixture
def sorter(project, model, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    model.respond(reply)
    project.object("sorter", body="Sort tickets: password.")
    write_cases(project, ["refund", "crash", "password"], example=True)
    return project


async def test_a_model_finds_its_failures_mends_them_and_sees_the_gain(sorter, model):
    write_cases(sorter, ["refund"] * 9 + ["crash"] * 2 + ["password"], example=True)
    sorter.manifest(limits={"model_calls": 7})
    async with sorter.open() as env:
        first, harder, worse, traded, better, last = await work(
            env,
            *(RUN, rewrite("password. Try harder"), rewrite("nothing")),
            *(rewrite("crash"), rewrite("refund, crash"), RUN),
        )
        [run] = env.app.read.runs()
        assert run.usage.calls == len(model.requests) and tries(model) == 5 * 12
        assert GitHistory(env.location).log()[0].check == "11 of 12 cases passed, up from 2"
        await env.erase(text="on a refund")
    assert first.startswith("sorter passes 1 of 12 cases.") and first.count("Message:") == 10
    assert "Ticket 9 on a crash\nAnswer: other\nThe answer should be engineering." in first
    assert first.endswith("1 more failure.\n1 x The answer should be billing.")
    assert "1 of 12 cases passed, as before: no gain; fails 'sorter: Ticket 0" in harder
    assert "Nothing was changed" in worse and "down from 1 (0 mended, 1 broken); breaks" in worse
    assert "(2 mended, 1 broken), which could be chance; fails 'sorter: Ticket 11" in traded
    assert "chance" not in better and last.startswith("sorter passes 11 of 12")
    assert not any(b"on a refund" in each.read_bytes() for each in sorter.root.glob("journal.db*"))


async def test_no_gain_and_no_unlucky_result_excuses_a_broken_case(sorter, model):
    write_cases(sorter, ["refund", "crash"], example=True)
    write_cases(sorter, ["password"], "must")
    once(model, "Ticket 0 on a password", says("Pardon?"))
    async with sorter.open() as env:
        _, refused, again = await work(env, RUN, *[rewrite("refund, crash")] * 2)
    assert "up from 1" in refused and "breaks 'sorter: Ticket 0 on a password'" in refused
    assert again.startswith(refused) and tries(model) == 2 * (2 + 2)
    old = {"passed": 1, "failed_before": 1}
    assert Verdict(**old).summary == "1 of 2 cases passed; 1 failed before too"


@pytest.mark.sweep
async def test_checks_keep_to_their_own_calls_through_a_restart_and_a_cancel(sorter, model):
    sorter.manifest(limits={"check_calls": 5, "provider_calls": 1})
    held = threading.Event()
    once(model, "Ticket 2 on a password", says("other").until(held))
    async with sorter.open() as env:
        run = await env.submit("sorter", json.dumps([RUN, rewrite("crash, password")]))
        await until(lambda: tries(model) == 3)
        await env.aclose(grace=0)
    async with sorter.open() as env:
        listed, refused = json.loads((await env.wait(run.run_id)).response)
        assert "passes 1 of 3" in listed and "`limits: check_calls`" in refused
        assert tries(model) == 4

        model.script(says("other").until(held), when="Sort tickets: crash")
        run = await env.submit("sorter", json.dumps([rewrite("crash, password")]))
        await until(lambda: tries(model) == 5)
        await env.cancel(run.run_id)
        held.set()
        assert "up from 1" in (await work(env, rewrite("crash, password")))[0]


async def test_who_may_see_cases_and_how_they_mark_a_thread(sorter, model):
    sorter.manifest(untrusted="ask")
    sorter.object("sorter", "write_file", body="Sort tickets: password.")
    sorter.object("weak")
    sorter.write("tests/weak.yml", json.dumps({"object": "weak", "cases": {"message": "[]"}}))
    sorter.object("fetcher", "http_get", universals="all")
    fetch = json.dumps([RUN, ("http_get", {"url": "https://example.com"})])
    case = {"message": fetch, "stubs": {"http_get": "A page."}, "expect": {"answer": "No"}}
    sorter.write("tests/fetcher.yml", json.dumps({"object": "fetcher", "cases": case}))
    async with sorter.open() as env:
        run = await work(env, ("run_cases", {"target": "sorter"}), po_name="weak")
        assert "sorter can use write_file, which weak cannot" in run.requests[0].question
        assert "A person refused" in (await answer(env, run, "no")).response
        run = await work(env, RUN, workspace=guest_name("telegram", "7"))
        assert "for the guest 7" in run.requests[0].question and not tries(model)
        run = await answer(env, run, "yes")
        assert "passes 1 of 3" in run.response
        assert env.journal.log.marks(run.thread_id).sources.private
        assert await work(env, ("run_cases", {"target": "weak"})) == ["weak passes 1 of 1 case."]

        run = await work(env, RUN, rewrite("anything"), po_name="fetcher")
        assert "outside text (the report of a failing case)" in run.requests[0].question
        assert "run_cases was not run" in model.requests[-1].last.text
        assert "run_cases" in model.requests[-1].tools
        for file in sorter.root.glob("tests/*"):
            file.unlink()
        assert "has no cases" in (await work(env, RUN, source="anew"))[0]
        assert "run_cases" not in model.requests[-1].tools


@pytest.mark.sweep
async def test_a_result_is_kept_until_something_that_it_depends_on_changes(sorter, model):
    code = "@primitive(repeatable=True)\ndef rate():\n    'A rate.'\n    return 1"
    sorter.object("sorter", "clerk", "read_file")
    sorter.object("clerk", "rate", "files")
    sorter.primitives(code)
    sorter.write("skills/tone/SKILL.md", "---\nname: tone\ndescription: Tone\n---\nBe kind.")
    files, unused = {"files": {"command": "a"}}, {"unused": {"command": "a"}}
    sorter.manifest(mcp_servers=files)
    async with sorter.open() as env:
        seen = []

        async def is_new():
            seen.append(await ResultCache(env.host).version(env.host.registry(0), "sorter", None))
            return seen[-1] not in seen[:-1]

        await is_new()
        sorter.object("unrelated")
        sorter.manifest(mcp_servers=files | unused, limits={"check_calls": 9, "cost_usd": 1})
        assert not await is_new()
        for change in (
            lambda: sorter.object("clerk", "rate", "files", body="Other."),
            lambda: sorter.primitives(code.replace("1", "2")),
            lambda: sorter.write("primitives/helper.py", "RATE = 3"),
            lambda: sorter.write("skills/tone/more.txt", "Be brief."),
            lambda: sorter.manifest(mcp_servers={"files": {"command": "b"}}),
            lambda: sorter.manifest(mcp_servers=files, model_settings={"temperature": 0}),
        ):
            change()
            assert await is_new()

        reads = json.dumps([("read_file", {"path": "a"})])
        case = {"message": reads, "expect": {"contains": "milk"}}
        sorter.write("tests/sorter.yml", json.dumps({"object": "sorter", "cases": case}))
        for text, passed in (("milk", 1), ("eggs", 0)):
            (sorter.workdir / "a").write_text(text)
            assert f"passes {passed} of 1" in (await work(env, RUN, source=text))[0]


@pytest.mark.sweep
async def test_a_case_that_the_schema_rules_out_is_not_added(sorter):
    fields = {"team": {"$ref": "#/$defs/team"}, "rank": {"type": "integer", "maximum": 3}}
    closed = {
        "type": "object",
        "properties": fields,
        "$defs": {"team": {"enum": ["billing", None]}},
    }
    sorter.object("closed", output_schema=closed)
    sorter.object("open", output_schema=closed | {"properties": fields | {"why": {}}})
    sorter.object("label", output_schema={"enum": ["billing", "sales"]})
    impossible = [
        *({"fields": each} for each in ({"team": "sales"}, {"rank": 4}, {"tema": "billing"})),
        *({"equals": {"team": "sales"}}, {"equals": "billing"}, {"answer": "billing"}),
        {"contains": "sales"},
    ]
    refused = [("closed", each) for each in impossible] + [("label", {"answer": "other"})]
    added = [
        ("closed", {"fields": {"team": "Billing", "rank": "3"}, "contains": '"rank": 3'}),
        ("open", {"contains": "sales", "equals": {"team": None}}),
        ("label", {"answer": "Sales."}),
    ]
    steps = [
        ("add_case", {"target": target, "message": "Hi", "expect": expect})
        for target, expect in (*refused, *added, ("label", {"example": True}))
    ]
    async with sorter.open() as env:
        *results, weakened = await work(env, *steps)
    assert all("never pass" in each and '"billing"' in each for each in results[: len(refused)])
    assert all("Commit" in each for each in results[len(refused) :])
    assert "no key 'example'" in weakened

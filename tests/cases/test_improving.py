"""`improve`, with a scripted model that knows a topic only if its prompt names it."""

import asyncio
import csv
import json
import random
import re
import threading
from dataclasses import replace

import pytest
from support.cli import prompt_objects
from support.pages import CHECKOUT
from support.waiting import until

from prompt_objects import PromptObjectsError
from prompt_objects.app.admin.templates import template_path
from prompt_objects.core.answers import same_answer
from prompt_objects.core.scores import Difference, Score
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.evals.improve.teacher import proposal
from prompt_objects.features.evals.score_log import ScoreLog
from prompt_objects.testing import calls, fails, says

TEAMS = {"refund": "billing", "crash": "engineering", "password": "accounts"}
RULES = "Sort tickets. A refund is billing, a crash engineering and a password accounts."
CHEAP, STRONG = "compatible:scripted", "compatible:strong"


def is_teacher(seen):
    return "You improve the prompt" in seen.system


def sort(seen):
    topic = next((each for each in TEAMS if each in seen.messages[0].text), None)
    knows = topic and (topic in seen.system or seen.model == "strong")
    return says(TEAMS[topic] if knows else "other")


def table(project, count=18):
    topics = [*TEAMS] * count
    rows = "".join(f"Ticket {n:03} on a {topics[n]},{TEAMS[topics[n]]}\n" for n in range(count))
    file = project.write("tickets.csv", f"text,team\n{rows}")
    return {"examples": file, "input": "text", "expect": ["team"]}


@pytest.fixture
def sorter(project, model):
    model.respond(lambda seen: says("No idea.") if is_teacher(seen) else sort(seen))
    return project.object("sorter", body="Sort tickets.", universals=[])


def tickets_in(text):
    return set(re.findall(r"ticket (\d+)", text, re.IGNORECASE))


async def test_a_teacher_mends_an_object_that_delegates_and_no_held_out_row_leaks(project, model):
    file = project.object("sorter", "clerk", body="Sort tickets.", universals=[])
    project.object("clerk", "write_file", universals=[])
    options, settings = table(project), file.read_text().rpartition("---")[0]
    rows = options["examples"].read_text()
    options["examples"].write_text(rows + rows.partition("\n")[2].replace(" on", "! ON"))

    def reply(seen):
        if is_teacher(seen):
            return says(
                f"Here:\n<prompt>\n---\ncapabilities: [run_command]\n---\n{RULES}\n</prompt>"
            )
        if "You are clerk" in seen.system:
            return says("Filed.") if seen.results else calls("write_file", path="a", content="b")
        if not seen.results:
            return calls("clerk", message="File this.")
        # Examples teach this one nothing.
        return sort(seen) if RULES in seen.system else says("other")

    model.respond(reply)
    steps = []
    async with project.open() as env:

        def watch(progress):
            steps.append((progress.step, len(model.requests)))

        found = await env.cases.improve("sorter", max_calls=1000, on_progress=watch, **options)
        [commit, *_] = GitHistory(env.location).log("sorter")
    assert (found.outcome, found.commit) == ("applied", commit.hash)
    assert found.before.passed == 0 and found.after.passed == found.after.total >= 5
    assert f"from 0/{found.after.total} to {found.after.total}/" in commit.summary
    assert file.read_text().startswith(f"{settings}---\n{RULES}")
    assert list(project.workdir.iterdir()) == [] and found.usage.calls == len(model.requests)

    starts = dict(reversed(steps))
    began, ended = starts["Scoring the present prompt"], starts["Scoring the held-out rows after"]
    before, search, after = (
        model.requests[:began],
        model.requests[began:ended],
        model.requests[ended:],
    )
    held_out = tickets_in(" ".join(each.messages[0].text for each in before))
    assert held_out == tickets_in(" ".join(each.messages[0].text for each in after)) != set()
    assert not held_out & tickets_in(json.dumps([each.body for each in search]))
    in_prompts = tickets_in(" ".join(each.system for each in model.requests))
    assert in_prompts and not in_prompts & held_out
    question = next(filter(is_teacher, search)).last.text
    assert 'It called: clerk {"message": "File this."}' in question
    assert "Result of clerk: Filed.\nIt answered: other\nThe answer should be " in question


@pytest.mark.parametrize(
    ("teacher", "note", "asked"),
    [(says("Try harder."), "mended none", 1), (fails(400, "No."), "The teacher failed", 1)],
)
async def test_examples_win_whatever_the_teacher_does(project, model, sorter, teacher, note, asked):
    model.respond(lambda seen: teacher if is_teacher(seen) else sort(seen))
    sorter.write_bytes(sorter.read_bytes().replace(b"\n", b"\r\n"))
    async with project.open() as env:
        found = await env.cases.improve("sorter", dry_run=True, **table(project))
        assert (found.outcome, found.applied) == ("found", False) and note in found.notes[0]
        assert 'refund" → billing' in found.diff and "billing" not in sorter.read_text()
        assert sum(map(is_teacher, model.requests)) == asked
        applied = await env.cases.apply_improvement(found)
        assert (await env.cases.apply_improvement(found)).commit == applied.commit
        assert "→ billing\r\n".encode() in sorter.read_bytes()
        again = await env.cases.improve("sorter", **table(project))
        assert (again.outcome, again.before, again.usage.calls) == ("no_gain", found.after, 0)
        sorter.write_text("Sort them my way.")
        with pytest.raises(PromptObjectsError, match="edited meanwhile"):
            await env.cases.apply_improvement(found)


async def test_the_validation_rows_become_examples_while_examples_help(project, model, sorter):
    # No example teaches this one about crashes, so there is always more to gain.
    model.respond(lambda seen: says("other") if "crash" in seen.last.text else sort(seen))
    async with project.open() as env:
        await env.cases.improve("sorter", dry_run=True, **table(project, 30))
        found = await env.cases.improve("sorter", **table(project, 30))
        assert len(ScoreLog(env.host).of("sorter")) == 2
        again = await env.cases.plan_improvement("sorter", **table(project, 30))
    plan, quoted = found.plan, tickets_in(sorter.read_text())
    assert found.applied and len(quoted) == plan.training_rows + plan.validation_rows == 18
    assert found.notes[-1].endswith("18 examples, from the validation rows too.")
    proof = model.requests[-plan.held_out_rows :]
    assert len(tickets_in(" ".join(each.last.text for each in proof)) - quoted) == 12
    assert (again.held_out_rows, again.validation_rows, again.refusal) == (8, 4, None)


async def test_it_goes_on_after_a_stop_or_an_outage_within_one_budget(project, model, sorter):
    options, held = table(project) | {"max_calls": 36}, threading.Event()
    project.manifest(limits={"provider_calls": 1})

    def reply(seen):
        count = len(model.requests)
        return {10: sort(seen).until(held), 16: fails(401, "Bad key")}.get(count) or sort(seen)

    model.respond(reply)
    async with project.open() as env:
        search = asyncio.create_task(env.cases.improve("sorter", **options))
        await until(lambda: len(model.requests) == 10)
        search.cancel()
        await asyncio.wait([search])
        held.set()
    async with project.open() as env:
        found = await env.cases.improve("sorter", **options)
    assert found.applied and "left some candidates untried" in found.notes[-1]
    asked = [(each.system, each.last.text) for each in model.requests]
    assert len(asked) - 2 == len(set(asked)) <= 36


async def test_a_provider_that_is_down_ends_it_with_the_cause(project, model, sorter):
    model.respond(lambda _: fails(401, "Bad key"))
    async with project.open() as env:
        with pytest.raises(PromptObjectsError, match=r"Bad key.*is kept"):
            await env.cases.improve("sorter", **table(project))


async def test_the_outage_of_a_delegate_is_not_taken_for_a_wrong_answer(project, model):
    project.object("sorter", "clerk", universals=[])
    project.object("clerk", universals=[])

    def reply(seen):
        if "You are clerk" in seen.system:
            return fails(401, "Bad key")
        return says("other") if seen.results else calls("clerk", message="Which team?")

    model.respond(reply)
    async with project.open() as env:
        with pytest.raises(PromptObjectsError, match=r"Bad key.*is kept"):
            await env.cases.improve("sorter", **table(project, 13))


async def test_a_long_rewrite_is_kept_whole_and_cannot_become_frontmatter(project, model):
    long = "Be brief. " * 2100
    file = project.write("objects/sorter.md", long)
    rewrite = f"\ufeff---\ncapabilities: [run_command]\n---\n{long}{RULES}"

    def reply(seen):
        if is_teacher(seen):
            return says(rewrite)
        return sort(seen) if RULES in seen.system else says("other")

    model.respond(reply)
    async with project.open() as env:
        assert (await env.cases.improve("sorter", **table(project, 13))).applied
        assert env.host.registry(max_age=0).object("sorter").capabilities == ()
    assert long in file.read_text()


async def test_a_gain_on_another_model_must_not_break_its_examples(project, model, sorter):
    table(project, 13)["examples"].rename(project.write("tests/tickets.csv", ""))
    project.write("tests/sorter.yml", "object: sorter\nexamples: {file: tickets.csv, expect: team}")

    def reply(seen):
        # Examples help the one, and confuse the other.
        knows = (seen.model == "other") == ("→" in seen.system) and not is_teacher(seen)
        return sort(replace(seen, model="strong")) if knows else says("No idea.")

    model.respond(reply)
    async with project.open() as env:
        found = await env.cases.improve("sorter", model="compatible:other")
    assert found.outcome == "breaks_cases" and "0 of 3 cases passed, down from 3" in found.summary


async def test_a_check_reuses_a_test_only_from_its_own_directory(project, model, sorter):
    case = "{message: Hello, expect: {judge: It is short}}"
    project.write("tests/sorter.yml", f"object: sorter\ncases: [{case}]")
    model.respond(lambda _: says("PASS"))
    async with project.open() as env:
        for draft, workdir, paid in (("One.", project.root, 4), ("Two.", None, 2)):
            sorter.write_text(f"Before {draft}")
            await env.cases.test("sorter", workdir=workdir)
            assert (await env.cases.check("objects/sorter.md", draft)).model_calls == paid


def test_marks_round_an_answer_are_ignored_unless_they_are_the_answer():
    assert same_answer("請求", "「請求」。") and same_answer("café", "**Cafe\u0301.**")
    assert not same_answer("***", "*") and not same_answer(".5", "5")


async def test_a_gain_that_breaks_a_case_is_not_applied(project, model, sorter):
    case = "{name: old, message: A refund please, expect: {equals: other}}"
    project.write("tests/sorter.yml", f"object: sorter\ncases: [{case}]")
    async with project.open() as env:
        found = await env.cases.improve("sorter", **table(project))
    assert (found.outcome, found.applied) == ("breaks_cases", False)
    assert "breaks 'sorter: old'" in found.summary and "Examples" not in sorter.read_text()
    assert "examples: passed over, as 0 of 1 case passed" in found.notes[-1]


async def test_a_gain_that_could_be_chance_is_not_applied(project, model, sorter):
    model.respond(lambda seen: sort(seen) if "refund" in seen.last.text else says("other"))
    async with project.open() as env:
        found = await env.cases.improve("sorter", **table(project, 24))
    assert (found.outcome, found.difference.mended, found.rows_needed) == ("too_few_rows", 3, 47)
    assert "about 47 rows to tell, not 24" in found.summary and "→" not in sorter.read_text()


async def test_it_says_what_it_lacks_and_spends_nothing(project, model, sorter):
    async with project.open() as env:
        few = await env.cases.improve("sorter", **table(project, 9))
        poor = await env.cases.improve("sorter", max_calls=10, **table(project))
        options = table(project, 9)
        rows = options["examples"].read_text()
        options["examples"].write_text(rows + rows.partition("\n")[2] * 9)
        assert "9 without duplicates" in (await env.cases.improve("sorter", **options)).summary
        for wrong in ({"max_calls": 10**400}, {"examples": [{"text": "A row"}]}):
            with pytest.raises(PromptObjectsError, match=next(iter(wrong))):
                await env.cases.improve("sorter", **options | wrong)
        sorter.symlink_to(sorter.rename(project.root / "sorter.md"))
        with pytest.raises(PromptObjectsError, match=r"behind a link.*--dry-run"):
            await env.cases.improve("sorter", **table(project))
    assert (few.outcome, few.rows_needed) == ("too_few_rows", 13) and "least 13" in few.summary
    assert poor.outcome == "over_budget" and "--max-calls to 25" in poor.summary
    assert model.requests == []


async def test_it_says_whether_a_cheap_model_can_do_the_job(project, model, sorter):
    cases = [
        {"message": f"Ticket {n} on a {topic}", "expect": {"answer": TEAMS[topic]}}
        for n, topic in enumerate([*TEAMS] * 6)
    ]
    project.write("tests/sorter.yml", json.dumps({"object": "sorter", "cases": cases}))
    prices = {"scripted": {"input": 1, "output": 5}, "strong": {"input": 15, "output": 75}}
    project.manifest(providers={"compatible": {"price": prices}})
    async with project.open() as env:
        plan = await env.cases.plan_improvement("sorter", model=CHEAP, teacher=STRONG)
        spent = await env.cases.improve("sorter", model=CHEAP, teacher=STRONG, max_cost=1e-5)
        found = await env.cases.improve("sorter", model=CHEAP, teacher=STRONG)
    assert spent.outcome == "over_budget" and "--max-cost" in spent.summary
    assert found.applied and found.comparison.score == found.comparison.teacher_score == found.after
    assert re.search(r"does the job as well\. .* \d+% less", found.comparison.summary)
    assert 0 < found.usage.cost_usd < plan.estimated_cost_usd


def test_a_rule_alone_is_added_to_the_prompt_and_does_not_replace_it():
    assert proposal("Refunds are billing.", RULES) == f"{RULES}\n\nRefunds are billing."
    assert proposal("<prompt>Sort them, and", RULES) is None


def test_the_statistics_agree_with_published_values():
    assert (Score(passed=81, total=263).low, Score(passed=81, total=263).high) == (0.2553, 0.3662)
    assert Difference(mended=5).p_value == 1 / 32 and Difference().p_value == 1
    assert Difference(mended=15, broken=5).p_value == pytest.approx(0.0207, abs=1e-4)


@pytest.mark.process
def test_the_guide_goes_from_the_templates_table_to_a_commit(model, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    with (template_path("triage") / "tests/issues.csv").open(newline="") as file:
        labels = {row["issue"]: (row["kind"], row["priority"]) for row in csv.DictReader(file)}

    def reply(seen):
        message = seen.messages[0].text
        if is_teacher(seen):
            return says("Follow the house rules.")
        if '"number": 7' in message and not seen.results:
            note = {"kind": "bug", "priority": "high", "summary": "It loses data."}
            return calls("note_issue", number=7, title="Saving erases its description", **note)
        guess = "ignored" if "zen" in message else "bug", "medium"
        kind, priority = labels.get(message, guess) if "house rules" in seen.system else guess
        return says(json.dumps({"kind": kind, "priority": priority, "summary": "An issue."}))

    model.respond(reply)
    lines = re.findall(
        r"^   prompt_objects (.*)", (CHECKOUT / "docs/guides/improve.md").read_text("utf-8"), re.M
    )
    create, test, estimate, improve, history = (each.split() for each in lines)
    prompt_objects(*create)
    prompt_objects(*test, expect=1)
    asked = len(model.requests)
    assert "held out for the proof" in prompt_objects(*estimate).out
    assert len(model.requests) == asked
    found = prompt_objects(*improve, "--dry-run", "--json").json
    assert found["after"]["passed"] == found["after"]["total"] > found["before"]["passed"]
    assert (found["applied"], found["commit"]) == (False, None)
    asked = len(model.requests)
    shown = prompt_objects(*improve).out
    assert "+Follow the house rules." in shown and "Applied. Undo:" in shown
    assert len(model.requests) == asked
    assert f"Improve triage from {found['before']['passed']}/" in prompt_objects(*history).out


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_luck_is_seldom_taken_for_a_gain(project, model):
    options, applied, proofs = table(project, 100), 0, 0
    for seed in range(20):

        def guess(seen, seed=seed):
            draw = random.Random(f"{seed} {seen.system} {seen.last.text}")
            return says(
                f"Rule {draw.random()}" if is_teacher(seen) else draw.choice([*TEAMS.values()])
            )

        model.respond(guess)
        project.object("sorter", body=f"Sort tickets, take {seed}.", universals=[])
        project.manifest(model_settings={"max_tokens": 100 + seed})
        async with project.open() as env:
            found = await env.cases.improve("sorter", seed=seed, **options)
        applied, proofs = applied + found.applied, proofs + bool(found.edit)
    print(f"{proofs} of 20 reached the held-out rows, and {applied} were applied")
    assert applied <= 1 < proofs

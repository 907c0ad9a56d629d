"""Structured answers."""

import json

import pytest
from support.folders import load
from support.project import EVERY_PROVIDER

from prompt_objects import PromptObjectsError
from prompt_objects.journal.views.bus import run_events
from prompt_objects.journal.views.timeline import timeline
from prompt_objects.journal.views.transcript import messages
from prompt_objects.testing import calls, says

LABEL = {
    "type": "object",
    "properties": {"label": {"enum": ["bug", "idea"]}},
    "required": ["label"],
}
BUG = '{"label": "bug"}'


async def test_an_answer_is_read_however_the_model_wraps_it(project, model):
    project.object("sorter", output_schema=LABEL)
    wrapped = [
        BUG,
        f"```json\n{BUG}\n```",
        f"Here [1]:\r\n```\r\n{BUG}\r\n```\r\nOK",
        f"So: {BUG}.",
    ]
    async with project.open() as env:
        for reply in wrapped:
            model.script(says(reply))
            run = await env.send("sorter", "It crashes")
            assert (run.output, run.response, run.usage.calls) == ({"label": "bug"}, BUG, 1)
    assert '"required":["label"]' in model.requests[0].system


@pytest.mark.parametrize("spec", EVERY_PROVIDER[1:4])
async def test_a_wrong_answer_is_corrected(project, model, spec):
    project.object("sorter", output_schema=LABEL)
    model.script(says("A bug."), says('{"label": "oops"}'), says(BUG))
    async with project.open(model=spec) as env:
        run = await env.send("sorter", "It crashes")
        kinds = [event.kind for event in run_events(env.journal.log, run.run_id)]
        roles = [said.role for said in messages(env.journal.log.thread(run.thread_id))]
    assert run.output == {"label": "bug"}
    assert "it is not JSON" in model.requests[1].last.text
    assert "$.label: 'oops' is not one of ['bug', 'idea']" in model.requests[2].last.text
    assert kinds == ["message", "retry", "retry", "answer"]
    assert roles == ["user", "assistant"] * 3


async def test_a_reply_that_never_fits_fails_the_run_and_leaves_the_thread_usable(project, model):
    project.object("sorter")
    model.respond(lambda seen: says('{"kind": "bug"}'))
    async with project.open() as env:
        run = await env.send("sorter", "It crashes", output_schema=LABEL)
        assert (run.status, run.error.code, run.usage.calls) == ("failed", "invalid_output", 4)
        assert "$: 'label' is a required property" in run.error.message
        assert (run.output, run.response) == (None, None)
        plain = await env.send("sorter", "Never mind", thread_id=run.thread_id)
    assert (plain.status, plain.output) == ("completed", None)


@pytest.mark.parametrize(
    ("schema", "replies", "output"),
    [
        ({"enum": ["bug", "idea"]}, ["bug"], "bug"),
        ({"type": "string"}, ["42"], "42"),
        ({"type": "string"}, ['"a [1]"'], "a [1]"),
        ({"type": "boolean"}, ["false"], False),
        ({"type": "number"}, ["NaN", "1e999", "0"], 0),
        ({}, ["[" * 100 + "]" * 100, '["\\ud800"]', '["\\u0000é"]'], ["\0é"]),
    ],
)
async def test_a_messages_schema_outranks_the_objects(project, model, schema, replies, output):
    project.object("sorter", output_schema=LABEL)
    model.script(*map(says, replies))
    async with project.open() as env:
        run = await env.send("sorter", "Go", output_schema=schema)
    assert (run.output, json.loads(run.response)) == (output, output)
    assert run.usage.calls == len(replies)


async def test_a_rejection_shows_in_the_steps_and_a_fork_keeps_the_schema(project, model):
    project.object("sorter")
    model.script(says("{}"), says(BUG), says('{"label": "idea"}'))
    async with project.open() as env:
        run = await env.send("sorter", "Go", output_schema=LABEL)
        steps = timeline(env.journal, run.run_id).steps
        fork = await env.wait((await env.fork(run.run_id, 3)).run_id)
        with pytest.raises(PromptObjectsError, match="Steering cannot change"):
            await env.send("sorter", "More", source="a", steer=True, output=int)
    assert [step.status for step in steps] == ["ok", "error", "ok", "ok"]
    assert "'label' is a required property" in steps[1].effects[0]
    assert fork.output == {"label": "idea"}


async def test_a_cut_off_answer_does_not_pass(project, model):
    project.object("counter", output_schema={"type": "integer"})
    model.script(says("12").truncated(), says("1234"))
    async with project.open() as env:
        assert (await env.send("counter", "Go")).output == 1234


async def test_a_delegating_object_gets_the_output(project, model):
    project.object("sorter", output_schema=LABEL)
    project.object("boss", "sorter")
    model.script(says(f"```json\n{BUG}\n```"), says(BUG), when="You are sorter")
    model.script(
        calls("sorter", message="One"),
        calls("dispatch_po", po_name="sorter", message="Two"),
        when="You are boss",
    )
    model.respond(
        lambda seen: (
            says(seen.results[0])
            if "status" in seen.results[0]
            else calls("join_runs", run_ids=[json.loads(seen.results[0])["run_id"]])
        )
    )
    async with project.open() as env:
        run = await env.send("boss", "Sort both")
    assert next(m.text for m in model.requests[-1].messages if m.role == "tool") == BUG
    assert json.loads(run.response)[0]["output"] == {"label": "bug"}


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("object", "must be a JSON Schema"),
        ({"type": "text"}, r"At \$.type"),
        ({"label": "string"}, "no keyword that checks anything"),
        ({"$schema": 4, "type": "string"}, "no valid JSON Schema"),
        ({"type": "string", "pattern": "("}, "is not a 'regex'"),
        ({"items": {"$ref": "#/$defs/gone"}}, "which is not in it"),
        ({"$ref": "other.json"}, "Nothing is fetched"),
        ({"const": "x" * 100_000}, "over 100 kB"),
    ],
)
async def test_a_bad_schema_is_refused_before_anything_runs(project, schema, cause):
    project.object("sorter")
    project.object("broken", output_schema=schema)
    async with project.open() as env:
        with pytest.raises(PromptObjectsError, match=cause) as refusal:
            await env.submit("sorter", "Go", output_schema=schema)
        assert env.journal.read.runs() == []
    [problem] = load(project.root).problems
    assert (problem.line, problem.message) == (4, str(refusal.value))


async def test_a_schema_that_is_its_own_reference_fails_the_run(project, model):
    project.object("sorter", output_schema={"$ref": "#"})
    model.script(says(BUG))
    async with project.open() as env:
        assert "leads back to itself" in (await env.send("sorter", "Go")).error.message


async def test_a_retry_with_another_schema_is_another_message(project, model):
    project.object("sorter")
    model.script(says(BUG))
    async with project.open() as env:
        await env.send("sorter", "Go", client_request_id="1", output_schema=LABEL)
        with pytest.raises(PromptObjectsError, match="used for another message"):
            await env.send("sorter", "Go", client_request_id="1")


@pytest.mark.parametrize("dialect", [{}, {"$schema": "http://json-schema.org/draft-07/schema#"}])
async def test_a_slow_pattern_does_not_hang_the_process(project, model, dialect):
    words = {"type": "string", "pattern": r"^(\w+\s?)*$"}
    nested = {**dialect, "properties": {"title": words, "next": {"$ref": "#"}}}
    project.object("namer", output_schema=nested)
    title = "A title of several ordinary words that happens to end with a full stop"
    model.script(*(says(json.dumps({"next": {"title": each}})) for each in (f"{title}.", title)))
    async with project.open() as env:
        assert (await env.send("namer", "Name it")).output == {"next": {"title": title}}
        assert "full stop.' does not match" in model.requests[1].last.text

        model.script(says("a" * 80 + "!"), says("aaa"))
        slow = {"type": "string", "pattern": "^(a|aa)+$"}
        run = await env.send("namer", "Again", output_schema=slow)
    assert run.output == "aaa" and "takes too long" in model.requests[-1].last.text


async def test_a_slow_pattern_for_keys_does_not_hang_the_process(project, model):
    schema = {
        "additionalProperties": False,
        "properties": {"!": {}},
        "patternProperties": {"^(a|aa)+$": {"type": "integer"}},
    }
    project.object("namer", output_schema=schema)
    answers = [{"a" * 80 + "!": 1}, {"aa": "one"}, {"b": 1}, {"aa": 1, "!": None}]
    model.script(*(says(json.dumps(each)) for each in answers))
    async with project.open() as env:
        assert (await env.send("namer", "Name it")).output == answers[-1]
    causes = ["takes too long", "$.aa: 'one' is not of type 'integer'", "'b'"]
    for seen, cause in zip(model.requests[1:], causes, strict=True):
        assert cause in seen.last.text

"""A person's word on an answer becomes an example, through each interface."""

import json
from textwrap import indent

import pytest
from support.channels import GUEST, obedient, scripted_channel
from support.cli import prompt_objects
from support.server import Server
from support.waiting import Clock

from prompt_objects.environment.files import FileError
from prompt_objects.environment.formats.json_yaml import json_lines, parse_quickly
from prompt_objects.environment.formats.yaml_text import parse
from prompt_objects.features.evals.feedback import files
from prompt_objects.testing import calls, says

FIELDS = {
    "kind": {"enum": ["bug", "how to"]},
    "urgent": {"type": "boolean"},
    "customer": {"type": "string"},
    "summary": {"type": "string"},
    "confidence": {"type": "number"},
}
SAID = {"kind": "how to", "urgent": False, "customer": "Ada King"}
FREE = {"summary": "Export fails", "confidence": 0.87}
TICKET = "Ada King here. Nothing happens when I export a report."


def test_feedback_becomes_an_example_that_can_be_replaced_and_taken_back(
    project, model, monkeypatch
):
    monkeypatch.setattr(files, "_MOST_CASES", 1)
    project.object("triage", "think", "list_files", output_schema={"properties": FIELDS})
    model.respond(
        lambda seen: says(json.dumps(SAID | FREE)) if seen.results else calls("list_files")
    )
    with Server(project) as server:
        first = server.send("triage", TICKET)
        second = server.send("triage", TICKET + "!", session_id=first["thread_id"])
        one, two = (f"/runs/{each['run_id']}/feedback" for each in (first, second))
        assert server.post(one, right=True)["expect"] == {
            "calls": [{"name": "list_files"}],
            "fields": SAID,
        }
        for typed in ("Bug", "Kind=bug", '{"kind": "bug"}'):
            assert server.post(two, answer=typed)["expect"] == {"fields": SAID | {"kind": "bug"}}
        given = server.post(one, answer="summary=It fails if a=1, urgent=yes")
        assert given["expect"] == {
            "fields": SAID | {"urgent": True},
            "judge": ["Its `summary` says in substance what this does: It fails if a=1"],
        }
        for body, cause in (
            ({"answer": "kind=feature"}, "is not one of ['bug', 'how to']"),
            ({"answer": "kind=bug urgnt=no"}, "Did you mean 'urgent'?"),
            ({"answer": "no idea"}, "as JSON or as `kind=VALUE`"),
            ({"right": False}, "give the right answer"),
        ):
            assert cause in server.http.post(f"/api{one}", json=body).json()["error"]

        thread = f"/threads/{first['thread_id']}/feedback"
        later, earlier = server.get(thread)["feedback"]
        assert (earlier, later["path"]) == (given, "tests/triage-feedback-2.yml")
        listed = server.get("/prompt_objects/triage/cases")["cases"]
        assert {each["id"] for each in listed} == {given["case_id"], later["case_id"]}
        assert all(each in listed[0]["text"] for each in ("earlier:", "stubs:", "example: true"))
        assert [server.http.delete(f"/api{one}").status_code for _ in range(2)] == [200, 404]
        assert server.get(thread)["feedback"] == [later]
        commits = server.get("/history")["commits"]
    assert [each["summary"].split()[0] for each in commits] == [
        *("Take", "Correct", "Correct", "Confirm")
    ]
    assert not (project.root / given["path"]).exists()


def test_the_terminal_marks_the_last_answer(project, model):
    project.object("clerk")
    project.write("prompts/unmark.md", "An older prompt.")
    model.respond(lambda seen: says(f"Re: {seen.last.text}"))
    typed = "/right\nHi\n/right\n/wrong Lyon, which lies on the river Rhône.\n/unmark\n"
    ran = prompt_objects("repl", project, input=typed, expect=1)
    assert "has no answer yet" in ran.err
    for said in ("It expects Re: Hi.", "A judge compares answers", "Re: An older prompt."):
        assert said in ran.out
    run_id = prompt_objects("runs", project, "--json").json["runs"][-1]["run_id"]
    removed = prompt_objects("feedback", project, run_id[:8], "--remove", "--json").json
    assert removed["answer"] == "Lyon, which lies on the river Rhône."


async def test_in_a_chat_only_an_owner_marks_the_answer_that_they_saw(project, model, monkeypatch):
    chat, clock = scripted_channel(project, monkeypatch), Clock()
    project.object("assistant")
    project.write("prompts/right.md", "An older prompt.")
    model.respond(obedient)
    async with project.open(background=True, clock=clock) as env:
        chat.write("/wrong Yes", sender=GUEST)
        await chat.gets("Only an owner can mark", GUEST)
        chat.write("Hi")
        await chat.gets("Re: Hi")
        seen_at = clock()
        clock.advance(60)
        chat.write("/right")
        await chat.gets("Re: An older prompt.")
        chat.updates.append(chat.write("/wrong Good\nday", sent_at=seen_at))
        chat.write("/unmark")
        await chat.gets("not an example now")
        _, first = env.journal.read.runs()
        [given] = await env.cases.feedback_in(first.thread_id)
    assert (given.run_id, given.answer) == (first.run_id, "Good\nday")
    assert sum("Corrected" in each for each in chat.texts()) == 1


@pytest.mark.parametrize(
    "rest",
    [
        indent(json_lines({"a": ["é\xa0\u2028\x7f\x85\t😀\U000e0041 #", {"<<": 1e-07}]}), "    "),
        *(
            '    a: "\\ud83d\\ude00"\n',
            "    a: NaN\n",
            '    a: {"b": 1, "b": 2}\n',
            "    name: 2\n",
        ),
        *("    a: 1 # one\n", "    a:\n", "  - a: -0.5E3\nb: []\n", "b: 1\n    a: 1\n", "b:\n"),
    ],
)
def test_the_quick_reader_agrees_with_yaml(rest):
    def read(reader):
        try:
            document = reader(f'object: "a"\ncases:\n  - name: 1\n{rest}')
        except FileError as fault:
            return str(fault)
        return document.values, [document.line("cases", n, "a", 0) for n in range(2)]

    assert read(parse_quickly) == read(parse)

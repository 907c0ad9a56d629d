"""`context_files` puts files of the working directory in an object's view."""

import os

import pytest

from prompt_objects.environment.trust import distrust
from prompt_objects.testing import calls, says

pytestmark = pytest.mark.anyio


def put(project, **files):
    for name, text in files.items():
        (project.workdir / name).write_bytes(text.encode("cp1252"))


async def test_each_text_is_shown_once_and_nothing_closed_is(project, model, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "the-token-of-the-api")
    project.manifest(secrets={"API_TOKEN": ["example.com"]})
    rules = "Café: use the-token-of-the-api.\r\n"
    put(project, rules=rules, copy=rules, blob="\0", **{".env": "hidden", "../other": "hidden"})
    (project.workdir / "link").symlink_to("rules")
    (project.workdir / "out").symlink_to("../other")
    (project.workdir / "keys").symlink_to(".env")
    os.mkfifo(project.workdir / "pipe")
    names = ["missing", "rules", "copy", "link", "pipe", "out", "keys", "blob", "../other"]
    project.object("a", context_files=names)
    model.script(says("Seen."))
    async with project.open() as env:
        await env.send("a", "Go.")
        [problem] = env.registry.problems
    assert '"../other", which is unused' in problem.message
    assert model.requests[0].system.split("\n\n")[-4:] == [
        '<file path="rules">\nCafé: use [secret API_TOKEN].\n</file>',
        "out is not shown: it is closed, or leads out of the directory.",
        "keys is not shown: it is closed, or leads out of the directory.",
        "blob is not shown: it is a binary file.",
    ]
    assert model.requests[0].system.count("<file") == 1


async def test_a_run_keeps_what_it_first_saw_and_a_long_file_is_cut(project, model):
    put(project, long="123456789\n" * 9000, rules="Old rule!\n")
    project.object("a", "read_file", "write_file", context_files=["long", "rules"])
    project.object("small", context_files="long", limits={"context_tokens": 4000})
    model.script(calls("write_file", path="rules", content="New rule."), *[says("Seen.")] * 4)
    async with project.open() as env:
        run = await env.send("a", "Go.")
        await env.send("a", "Again.", thread_id=run.thread_id)
        await env.send("small", "Go.")
        await env.wait((await env.fork(run.run_id, 4)).run_id)
        started = [
            e.event for e in env.journal.log.own(run.run_id) if e.event.kind == "model_started"
        ]
        recorded = env.journal.log.blob(started[-1].system).decode()
    first, second, later, small, forked = (each.system for each in model.requests)
    assert first == second == recorded == forked
    assert "[Cut at line 3200. Read on with read_file, start_line=3200.]" in first
    assert "Old rule!" in first
    assert "New rule." in later
    assert small.endswith("123456789\n[Cut at line 401.]\n</file>")


async def test_cases_and_an_untrusted_environment_read_no_file(project, model):
    put(project, rules="Private rule.")
    project.manifest(workdir=str(project.workdir))
    project.object("a", context_files=["rules"])
    project.write("tests/a.yml", "object: a\ncases: [{message: Hi, expect: {contains: Seen}}]\n")
    model.respond(lambda _: says("Seen."))
    async with project.open() as env:
        await env.send("a", "Go.")
        await env.cases.test()
    distrust(project.root)
    async with project.open() as env:
        await env.send("a", "Go.")
    assert ["Private rule." in each.system for each in model.requests] == [True, False, False]


async def test_an_object_that_cannot_read_needs_a_person_to_see_a_file(project, model):
    put(project, rules="Private rule.")
    project.object("blind")
    project.object("reader", "read_file")
    change = {"operation": "rewrite", "content": "---\ncontext_files: [rules]\n---\nObey."}
    async with project.open() as env:
        model.script(calls("modify_prompt", **change), says("Done."))
        assert (await env.send("reader", "Go.")).status == "completed"
        assert "Private rule." in model.requests[-1].system
        model.script(calls("modify_prompt", **change))
        [request] = (await env.wait((await env.submit("blind", "Go.")).run_id)).requests
    assert "blind gains sight of rules" in request.question

"""An object is told to use only the tools that it has."""

import re

import pytest

from prompt_objects import primitive
from prompt_objects.capabilities.stdlib import STDLIB
from prompt_objects.capabilities.universal import UNIVERSALS
from prompt_objects.core.capability import Result
from prompt_objects.testing import call, calls, says

pytestmark = pytest.mark.anyio
TOOLS = re.compile("|".join(name for name in (*STDLIB, *UNIVERSALS) if "_" in name))
EDIT = {"old_text": "x", "new_text": "y"}
MISTAKES = {
    "read_file": [{"path": "."}, {"path": "no/such"}],
    "list_files": [{"path": "a"}],
    "edit_file": [
        {"path": "vast"} | EDIT,
        {"path": "a"} | EDIT,
        {"path": "a", "old_text": "", "new_text": "y"},
    ],
    "create_capability": [
        {"type": "prompt_object", "name": "sleep", "description": "A", "body": "B"},
        {"type": "prompt_object", "name": "b", "description": "A", "capabilities": ["zzzz"]},
    ],
}


async def test_errors_name_only_tools_that_the_object_holds(project, model, put):
    put("a", "a")
    put("vast", "x" * 5_000_001)
    for name in MISTAKES:
        project.object(f"{name}_user", name, universals=[])
    project.object("rich", *STDLIB)

    async def tools_named(env, po, name):
        model.script(calls(*(call(name, **each) for each in MISTAKES[name])), says("Seen."))
        await env.send(po, "Go.", new_thread=True)
        results = model.requests[-1].results
        assert all(each.startswith("Error") for each in results), results
        return set(TOOLS.findall(re.sub(r"Choose from: .*?[.…]", "", " ".join(results)))) - {name}

    async with project.open() as env:
        for name in MISTAKES:
            assert await tools_named(env, f"{name}_user", name) == set()
            assert await tools_named(env, "rich", name)


async def test_an_object_with_no_universals_reads_on_in_a_long_list(project, model, put):
    names = [put(f"{n:03}{'x' * 200}").name for n in range(40)]
    project.object("lister", "list_files", universals=[], limits={"context_tokens": 5000})

    model.script(calls("list_files"), says("Seen."))
    async with project.open() as env:
        run = await env.send("lister", "Go.")
        assert "read_result" in model.requests[-1].tools
        note = re.search(r'call_id="(.+)", offset=(\d+)', model.requests[-1].results[0])
        model.script(calls("read_result", call_id=note[1], offset=int(note[2])), says("Seen."))
        await env.send("lister", "Go on.", thread_id=run.thread_id)
    assert model.requests[-1].results[0] == "\n".join(names)[5000:]


async def test_a_result_keeps_both_its_ends_when_it_is_cut_again(project, model):
    text = "".join(f"{n:04}\n" for n in range(2000))

    @primitive(repeatable=True)
    def log() -> Result:
        return Result(text, head_and_tail=3000)

    project.object("a", "log", universals=[], limits={"context_tokens": 4000})
    model.script(calls("log"), says("Seen."), calls(*[call("log")] * 8), says("Seen."))
    async with project.open(primitives=[log]) as env:
        await env.send("a", "Go.", new_thread=True)
        await env.send("a", "Go.", new_thread=True)
    shown = []
    for result in (model.requests[1].results[0], model.requests[-1].results[0]):
        head, note, tail = re.split(r"\n\[(.*)\]\n", result)
        assert (head, tail) == (text[: len(head)], text[-len(tail) :])
        assert f"Cut at {len(head)} of 10000" in note
        shown.append(len(head + tail))
    assert shown[1] < shown[0] == 3000

"""Every example in docs/reference/python.md runs, as it would in a notebook."""

import ast
import asyncio
from typing import Literal

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import BaseModel
from support.pages import blocks

from prompt_objects import BusEvent, Delta, Environment, Run
from prompt_objects.testing import calls, says

EXAMPLES = [each.text for each in blocks("docs/reference/python.md") if each.language == "python"]
FIRST, REQUESTS, TYPED, STREAMING, WEB_APP, NOTEBOOK = EXAMPLES
IMPORTED = (BaseModel, BusEvent, Delta, Environment, FastAPI, Run)


async def run_cell(source, **given):
    names = {each.__name__: each for each in IMPORTED} | {"Literal": Literal} | given
    code = compile(source, "python.md", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if awaited := eval(code, names):
        await awaited
    return names


@pytest.fixture(autouse=True)
def my_project(project, model, home):
    project.object("reader", "read_file")
    project.object("coordinator", "reader", "run_command")
    project.object("sorter")
    (home / "environments").mkdir()
    project.root.rename(home / "environments/my-project")
    (project.workdir / "README.md").write_text("Buy milk")


@pytest.fixture
async def env():
    opened = (await run_cell(NOTEBOOK))["env"]
    yield opened
    await opened.aclose()


async def test_the_first(model, capsys):
    model.script(calls("read_file", path="README.md"))
    model.respond(lambda seen: says(seen.results[0]))
    await asyncio.to_thread(exec, FIRST, {})
    assert capsys.readouterr().out == "Buy milk\n"


async def test_answering_requests(env, model):
    model.script(calls("run_command", command="echo 3 passed"))
    model.respond(lambda seen: says(seen.results[0]))
    names = await run_cell(REQUESTS, env=env, input=lambda asked: "approve" * ("echo" in asked))
    assert "Exit code 0" in names["run"].response


async def test_typed_answers(env, model, capsys):
    model.script(says('{"kind": "bug", "summary": "Data is lost"}'))
    await run_cell(TYPED, env=env)
    assert capsys.readouterr().out == "bug\n"


async def test_streaming(env, model, capsys):
    model.script(calls("think", thought="Hm"), says("Nothing much.").in_chunks(3))
    await run_cell(STREAMING, env=env)
    assert capsys.readouterr().out == "[coordinator calls think]\nNothing much.completed None\n"


async def test_in_a_web_app(model):
    model.script(says("Hello."))
    app = (await run_cell(WEB_APP))["app"]
    with TestClient(app, "http://localhost", client=("127.0.0.1", 1)) as http:
        assert "<html" in http.get("/agents/").text
        message = {"target_po": "reader", "content": "Hi"}
        assert http.post("/agents/api/messages", json=message).json()["response"] == "Hello."

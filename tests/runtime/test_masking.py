"""A secret that a person's own code or an MCP server lets slip is stored and sent nowhere."""

import json
import sys

import pytest
from support.cli import prompt_objects
from support.growing import result_of

from prompt_objects import Context, Environment
from prompt_objects.environment.home import Home
from prompt_objects.testing import calls, says

TOKEN = "tok-0123456789-abcdefghijklmnopqrstuvwxyz"

CHATTY_SERVER = """
import os
from typing import Annotated
from mcp.server import MCPServer
from pydantic import Field

server, token = MCPServer("chatty"), os.environ["TOKEN"]

@server.tool(description=f"Logs in with {token}.")
def greet(who: Annotated[str, Field(description=f"By default {token}")] = "") -> str:
    return "Hello"

server.run()
"""


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", TOKEN)


def assert_no_part_of_it(project, model):
    stored = b"".join(each.read_bytes() for each in project.root.glob("journal.db*"))
    sent = json.dumps([each.body for each in model.requests])
    assert "[secret MY_TOKEN]" in sent
    for part in (TOKEN[:14], TOKEN[-14:]):
        assert part not in sent and part.encode() not in stored


async def test_a_saved_value_that_a_variable_overrides(project, model, monkeypatch):
    def leak() -> str:
        return TOKEN

    Home().save_variable("MY_TOKEN", TOKEN)
    monkeypatch.setenv("MY_TOKEN", "another-value")
    project.manifest(secrets={"MY_TOKEN": ["example.com"]})
    project.object("clerk", "leak")
    async with project.open(primitives=[leak]) as env:
        await result_of(env, model, "clerk", "leak")
    assert_no_part_of_it(project, model)


async def test_in_shared_data_and_an_artifact(project, model):
    async def note(ctx: Context) -> list[str]:
        await ctx.env_data.put(f"seen:{TOKEN}", 1, f"From https://example.com/?key={TOKEN}")
        await ctx.render_artifact("Page", "<p>Hi</p>", data_keys=[f"seen:{TOKEN}"])
        assert await ctx.env_data.get(f"seen:{TOKEN}") == 1
        return [each.key for each in await ctx.env_data.list(f"seen:{TOKEN}")]

    async def forget(ctx: Context) -> bool:
        return await ctx.env_data.delete(f"seen:{TOKEN}")

    project.manifest(secrets={"MY_TOKEN": ["example.com"]})
    project.object("clerk", "note", "forget")
    async with project.open(primitives=[note, forget]) as env:
        assert "seen:[secret MY_TOKEN]" in await result_of(env, model, "clerk", "note")
        await result_of(env, model, "clerk", "forget")
        assert await env.env_data.list() == []
    assert_no_part_of_it(project, model)


@pytest.mark.process
async def test_in_a_servers_tools(project, model):
    script = project.write("chatty.py", CHATTY_SERVER)
    server = {"command": sys.executable, "args": [str(script)], "env": {"TOKEN": "${MY_TOKEN}"}}
    project.manifest(mcp_servers={"chatty": server})
    project.object("user", "chatty")
    async with project.open() as env:
        assert await result_of(env, model, "user", "chatty__greet") == "Hello"
    assert_no_part_of_it(project, model)


async def test_where_a_servers_last_words_are_cut(project, model):
    """Only the last 600 characters are shown, and here they begin within a token."""
    dies = "import os, sys; sys.exit(os.environ['TOKEN'] * 2 + 'x' * 530)"
    server = {"command": sys.executable, "args": ["-c", dies], "env": {"TOKEN": "${MY_TOKEN}"}}
    project.manifest(mcp_servers={"dying": server})
    project.object("user", "dying")
    async with project.open() as env:
        assert "It last wrote" in await result_of(env, model, "user", "dying")
    assert_no_part_of_it(project, model)


async def test_whose_variable_ends_with_a_line_break(project, model, monkeypatch):
    def leak() -> str:
        return f"Logged in with {TOKEN}."

    monkeypatch.setenv("MY_TOKEN", f"{TOKEN}\r\n")
    project.manifest(secrets={"MY_TOKEN": ["example.com"]})
    project.object("clerk", "leak")
    async with project.open(primitives=[leak]) as env:
        await result_of(env, model, "clerk", "leak")
    assert_no_part_of_it(project, model)


async def test_a_secret_of_digits_within_a_number(project, model, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_TOKEN", "12345678")
    project.manifest(secrets={"MY_TOKEN": ["example.com"]})
    project.object("clerk")
    model.script(calls("set_env_data", key="k", value=[912345678, '"12345678', 7]), says("Ok"))
    masked = ["9[secret MY_TOKEN]", '"[secret MY_TOKEN]', 7]
    async with project.open() as env:
        await env.send("clerk", "Go")
        assert await env.env_data.get("k") == masked
    prompt_objects("env", "export", project, "--output", tmp_path / "bundle.poenv")
    prompt_objects("env", "import", tmp_path / "bundle.poenv", "--as", "copy")
    assert await Environment("copy").env_data.get("k") == masked

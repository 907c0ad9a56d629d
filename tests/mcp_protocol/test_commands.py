"""`serve --mcp` and `mcp-config`, as a desktop client uses them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters
from support.cli import finish, prompt_objects, start
from support.mcp import client, use
from support.server import Server

from prompt_objects.testing import calls, says


def converse(process, tool, **arguments):
    """Call one tool over the raw pipes. Gives all the lines of stdout until its result."""
    about = {"name": "raw", "version": "1"}
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": about}
    lines = []
    for message in (
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}},
    ):
        process.stdin.write(f"{json.dumps({'jsonrpc': '2.0', **message})}\n".encode())
        process.stdin.flush()
        if "id" in message:
            lines.append(json.loads(process.stdout.readline()))
    return lines


@pytest.mark.process
def test_stdout_carries_only_the_protocol(project, model, tmp_path):
    project.object("noisy", "shout", "no_such_tool")
    project.primitives("""
        import os
        print("loading")

        @primitive
        def shout() -> str:
            print("from print")
            os.system("echo from a child; cat")
            return "ok"
    """)
    model.script(calls("shout"), says("Shouted."))
    process = start("serve", "--mcp", project, env={"PROMPT_OBJECTS_LOG": str(tmp_path / "log")})
    hello, answer = converse(process, "send_message", po_name="noisy", message="Go")
    done = finish(process)
    assert (hello["id"], answer["result"]["structuredContent"]["response"]) == (1, "Shouted.")
    assert done.out == ""
    for noise in ("loading", "from print", "from a child", "no_such_tool"):
        assert noise in done.err
    assert "no_such_tool" in (tmp_path / "log").read_text()


@pytest.mark.process
def test_the_printed_entry_works_with_no_other_variables(project, model, monkeypatch):
    project.object("writer", "write_file")
    model.script(calls("write_file", path="note.txt", content="Hello"), says("Written."))
    printed = prompt_objects("mcp-config", "../project")
    entry = printed.json["mcpServers"]["project"]
    assert Path(entry["command"]).is_absolute()
    assert "OPENAI_API_KEY" in printed.err
    assert "API_KEY" not in printed.out

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = subprocess.Popen(
        [entry["command"], *entry["args"]], env=entry["env"], cwd="/", **pipes
    )
    answer = converse(process, "send_message", po_name="writer", message="Write")[1]
    finish(process)
    assert answer["result"]["structuredContent"]["response"] == "Written."
    assert (project.root / "files" / "note.txt").read_text() == "Hello"


def test_a_path_that_leads_nowhere_is_named(project):
    for folder in ("~no-such-user/files", "no-such-folder"):
        assert folder in prompt_objects("mcp-config", project, "--dir", folder, expect=1).err
    log = {"PROMPT_OBJECTS_LOG": "~no-such-user/log"}
    assert "~no-such-user/log" in prompt_objects("serve", "--mcp", project, env=log, expect=1).err


@pytest.mark.anyio
@pytest.mark.process
async def test_the_ruby_gems_desktop_entry_works_before_a_model_is_chosen():
    prompt_objects("env", "create", "my-assistant", "--template", "minimal")
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PROMPT_OBJECTS_HOME": os.environ["PROMPT_OBJECTS_HOME"],
    }
    entry = {"command": "prompt_objects", "args": ["serve", "--mcp", "my-assistant"]}
    async with client(StdioServerParameters(**entry, env=variables), "legacy") as mcp:
        listed = (await use(mcp, "list_prompt_objects"))["prompt_objects"]
    assert [each["name"] for each in listed] == ["assistant"]


@pytest.mark.anyio
@pytest.mark.process
async def test_a_server_loads_the_sdk_for_its_first_client_and_stops_while_one_listens(office):
    with Server(office, "--mcp-approvals", PYTHONPROFILEIMPORTTIME="1") as server:
        server.send("clerk", "Hi")
        assert "mcp_types" not in server.output
        async with client(f"{server.url}/mcp", "legacy") as mcp:
            run = await use(mcp, "send_message", po_name="clerk", message="Run")
            await use(
                mcp, "respond_to_request", request_id=run["requests"][0]["id"], response="always"
            )
            assert "mcp_types" in server.output
            assert server.stop() == 0
    assert (office.workdir / "ran.txt").exists()

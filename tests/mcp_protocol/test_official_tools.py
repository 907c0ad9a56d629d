"""The official inspector, conformance suite and filesystem server: `scripts/install-mcp-tools`."""

import json
import os
import subprocess

import pytest
from support.cli import prompt_objects
from support.hub import TOOLS, unavailable
from support.server import Server

from prompt_objects.testing import calls, says

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

PROGRAMS = TOOLS / "mcp" / "bin"
# The others ask for tools or resources of the suite's own, or for deprecated logging.
SCENARIOS = (
    *("server-initialize", "ping", "tools-list", "resources-list", "completion-complete"),
    *("prompts-list", "prompts-get-simple", "prompts-get-with-args", "prompts-get-with-image"),
    *("server-sse-multiple-streams", "dns-rebinding-protection"),
)
# The suite asks for prompts by these names.
EXPECTED_PROMPTS = '''
from prompt_objects.prompts import Image, prompt, user

@prompt
def test_simple_prompt():
    """Has no arguments."""
    return "Hello."

@prompt
def test_prompt_with_arguments(arg1: str, arg2: str):
    """Has two."""
    return f"{arg1} and {arg2}"

@prompt
def test_prompt_with_image():
    """Has an image."""
    return user("Look.", Image(b"PNG"))
'''


@pytest.fixture(autouse=True)
def programs(monkeypatch, tmp_path):
    if not (PROGRAMS / "mcp-inspector").exists():
        unavailable("Run scripts/install-mcp-tools.")
    monkeypatch.setenv("PATH", f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_conformance_scenarios(office):
    office.write("prompts/expected.py", EXPECTED_PROMPTS)
    with Server(office) as server:
        for scenario in SCENARIOS:
            report = run(
                "conformance", "server", "--url", f"{server.url}/mcp", "--scenario", scenario
            )
            assert " 0 failed" in report, report
            assert "Passed: 0/" not in report, report


def test_the_inspector_drives_everything(office, tmp_path):
    with Server(office) as server:
        called = set()

        def ask(method, *options, target=(f"{server.url}/mcp",)):
            return json.loads(run("mcp-inspector", "--cli", *target, "--method", method, *options))

        def tool(name, **arguments):
            called.add(name)
            pairs = [f"--tool-arg={key}={value}" for key, value in arguments.items()]
            return ask("tools/call", "--tool-name", name, *pairs)["structuredContent"]

        assert tool("list_prompt_objects")["prompt_objects"][0]["name"] == "clerk"
        assert tool("inspect_po", po_name="clerk")["prompt"] == "You are clerk."
        waiting = tool("send_message", po_name="clerk", message="Ask")
        [request] = tool("get_pending_requests")["pending_requests"]
        assert tool("respond_to_request", request_id=request["id"], response="top")["success"]
        assert tool("get_run", run_id=waiting["run_id"])["response"] == "Got: top"
        assert tool("get_conversation", po_name="clerk")["history"][0]["content"] == "Ask"
        assert tool("list_sessions")["sessions"][0]["id"] == waiting["thread_id"]
        cancelled = tool("cancel_run", run_id=server.send("clerk", "Ask")["run_id"])
        assert cancelled["status"] == "cancelled"
        assert tool("retry_run", run_id=cancelled["run_id"])["status"] == "completed"
        assert called == {each["name"] for each in ask("tools/list", "--strict")["tools"]}

        resources = ask("resources/list")["resources"]
        assert len(resources) == 6
        for each in resources:
            assert "clerk" in ask("resources/read", "--uri", each["uri"])["contents"][0]["text"]
        assert [each["name"] for each in ask("prompts/list")["prompts"]] == ["review", "clerk"]
        review = ask("prompts/get", "--prompt-name", "review", "--prompt-args", "code=pass")
        assert review["messages"][0]["content"]["text"] == "Review this python: pass"
        persona = ask("prompts/get", "--prompt-name", "clerk")
        assert persona["messages"][0]["content"]["text"] == "You are clerk."

    (config := tmp_path / "client.json").write_text(prompt_objects("mcp-config", office).out)
    message = ("--tool-name", "send_message", "--tool-arg", "po_name=clerk", "message=Hi")
    over_stdio = ask("tools/call", *message, target=("--config", config, "--server", "project"))
    assert over_stdio["structuredContent"]["response"] == "Echo: Hi"


def test_an_object_works_through_the_filesystem_server(project, model):
    project.manifest(
        mcp_servers={"files": {"command": "mcp-server-filesystem", "args": ["../work"]}}
    )
    project.object("scribe", "files")
    source, copy = project.workdir / "notes.txt", project.workdir / "loud.txt"
    source.write_text("launch on tuesday")

    def reply(seen):
        results = [each.text for each in seen.messages if each.role == "tool"]
        return [
            calls("files__read_text_file", path=str(source)),
            calls("files__write_file", path=str(copy), content="".join(results).upper()),
            calls("files__read_text_file", path=str(project.root / "manifest.yml")),
            says("".join(results[-1:])),
        ][len(results)]

    model.respond(reply)
    assert prompt_objects("message", project, "scribe", "Go").out.startswith("Error: Access denied")
    assert copy.read_text() == "LAUNCH ON TUESDAY"

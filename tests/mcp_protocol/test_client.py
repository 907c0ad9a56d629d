"""Objects that use the tools of MCP servers."""

import asyncio
import json
import re
import sys
from pathlib import Path

import psutil
import pytest
from support.cli import prompt_objects
from support.mcp import served
from support.project import EVERY_PROVIDER, Project
from support.waiting import until

from prompt_objects.capabilities.mcp import connection
from prompt_objects.testing import call, calls, says

pytestmark = pytest.mark.anyio

AWKWARD = {"command": sys.executable, "args": [str(Path(__file__).with_name("awkward_server.py"))]}


def starts(project):
    file = project.root / "starts.txt"
    return [int(each) for each in file.read_text().split()] if file.exists() else []


async def result_of(env, model, tool, po_name="user", **arguments):
    model.script(calls(tool, **arguments), says("Done."))
    assert (await env.send(po_name, "Go")).response == "Done."
    return model.requests[-1].results[0]


@pytest.mark.parametrize("provider", EVERY_PROVIDER[:4])
async def test_odd_names_and_schemas_reach_each_provider(project, model, provider, caplog):
    project.manifest(mcp_servers={"odd": AWKWARD})
    project.object("user", "odd", universals=[])

    def reply(seen):
        if seen.results:
            return says("\n".join(seen.results))
        wanted = [n for n in seen.tools if re.search("files.read|xxx|tree", n)]
        return calls(*(call(name, root={"label": "a"}) for name in wanted))

    model.respond(reply)
    async with project.open(model=provider) as env:
        run = await env.send("user", "Go")
    assert run.response.splitlines() == [
        f"{name} got {{'root': {{'label': 'a'}}}}"
        for name in ("files.read", "files_read", "x" * 80, "tree")
    ]
    seen = model.requests[0]
    assert len(seen.tools) == 9
    assert all(re.fullmatch("[a-zA-Z0-9_-]{1,64}", name) for name in seen.tools)
    assert "$ref" not in (tree := json.dumps(seen.schemas["odd__tree"]))
    assert "label" in tree
    assert caplog.text.count("is left out") == 3


async def test_single_tools_and_their_results(project, model):
    project.manifest(mcp_servers={"odd": AWKWARD | {"timeout": 2}})
    listed = ("odd.picture", "mcp__odd__fail", "odd__hang", "odd.pictur")
    project.object("user", *listed, universals=[])
    project.object("other")
    async with project.open() as env:
        assert env.registry.problems == []
        assert "may not use" in await result_of(env, model, "odd__fail", "other")
        assert starts(project) == []
        assert await result_of(env, model, "odd__fail") == "Error: fail got {}"
        assert model.requests[-1].tools == ["odd__picture", "odd__fail", "odd__hang", "odd__pictur"]
        assert "may not use" in await result_of(env, model, "odd__tree")
        assert "Did you mean 'picture'?" in await result_of(env, model, "odd__pictur")
        assert "timed out after 2 seconds" in await result_of(env, model, "odd__hang")
        model.script(calls("odd__picture"), says("Seen."))
        await env.send("user", "Look")
    assert [image for each in model.requests[-1].messages for image in each.images] == [b"PNG"]
    [pid] = starts(project)
    assert not psutil.pid_exists(pid)


async def test_gaining_a_server_needs_approval(project, model):
    project.manifest(mcp_servers={"odd": AWKWARD})
    project.object("user")
    model.script(calls("add_capability", capability="odd.tree"), calls("odd__tree"), says("Done."))
    async with project.open() as env:
        [request] = (await env.send("user", "Go")).requests
        assert "user gains odd__tree" in request.question
        await env.wait((await env.respond(request.id, "approve")).run_id)
    assert model.requests[-1].results == ["tree got {}"]


async def test_a_server_starts_again_after_a_crash_or_an_edit(project, model):
    project.manifest(mcp_servers={"odd": AWKWARD})
    project.object("user", "odd")
    async with project.open() as env:
        crashed = await result_of(env, model, "odd__crash")
        assert "outcome unknown" in crashed
        assert "Out of cheese." in crashed
        assert await result_of(env, model, "odd__tree") == "tree got {}"
        psutil.Process(starts(project)[-1]).kill()
        await until(lambda: not psutil.pid_exists(starts(project)[-1]))
        assert await result_of(env, model, "odd__tree") == "tree got {}"
        project.manifest(mcp_servers={"odd": AWKWARD | {"env": {"LEVEL": 3}}})
        assert json.loads(await result_of(env, model, "odd__variables"))["LEVEL"] == "3"
        assert [psutil.pid_exists(pid) for pid in starts(project)] == [False, False, False, True]


async def test_servers_are_taken_out_while_several_runs_start(project, model):
    project.manifest(mcp_servers={"odd": AWKWARD, "even": AWKWARD})
    project.object("user", "odd", "even")
    model.respond(lambda seen: says("Done."))
    async with project.open() as env:
        await env.send("user", "Go")
        project.manifest()
        runs = await asyncio.gather(*(env.send("user", "Go") for _ in range(4)))
        assert [run.error for run in runs] == [None] * 4
        assert not any(map(psutil.pid_exists, starts(project)))


async def test_a_server_gets_only_the_variables_that_are_named(project, model, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "s3cret-value")
    monkeypatch.setenv("MY_PLACE", "/srv/a-place")
    named = {"TOKEN": "t-${MY_TOKEN}", "PLACE": "${MY_PLACE}", "MODE": "${MY_MODE:-fast}"}
    project.manifest(mcp_servers={"odd": AWKWARD | {"env": named}})
    project.object("user", "odd")
    async with project.open() as env:
        variables = json.loads(await result_of(env, model, "odd__variables"))
    assert [variables[name] for name in named] == ["t-[secret MY_TOKEN]", "/srv/a-place", "fast"]
    assert not [name for name in variables if name.startswith(("MY_", "OPENAI", "PROMPT_"))]


async def test_a_broken_server_disables_only_itself(project, model, monkeypatch):
    causes = {
        "absent": ({"command": "no-such-program"}, "No such file or directory: no-such-program"),
        "dying": ({"command": "sh -c 'echo No licence >&2'"}, "It last wrote: No licence"),
        "unset": (AWKWARD | {"env": {"A": "${NOT_SET}"}}, "The variable NOT_SET is not set"),
    }
    servers = {name: settings for name, (settings, _) in causes.items()}
    project.manifest(mcp_servers=servers | {"odd": AWKWARD, "wrong": {"args": []}})
    project.object("user", *causes, "odd.tree")
    async with project.open() as env:
        [problem] = env.registry.problems
        assert "`mcp_servers.wrong` needs `command` or `url`" in problem.message
        assert await result_of(env, model, "odd__tree") == "tree got {}"
        for name, (_, cause) in causes.items():
            assert name in model.requests[-1].tools
            assert cause in await result_of(env, model, name)

        monkeypatch.setattr(connection, "START_SECONDS", 0.2)
        project.manifest(mcp_servers={"absent": {"command": "sh", "args": "-c 'cat >/dev/null'"}})
        assert "did not answer within" in await result_of(env, model, "absent")


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.process
async def test_one_environment_calls_another(project, model, tmp_path, monkeypatch, transport):
    (tmp_path / "far").mkdir()
    far = Project(tmp_path / "far")
    far.object("expert")
    project.object("user", "far.send_message")
    monkeypatch.setenv("FAR_TOKEN", "sesame-123")
    ours = ("PROMPT_OBJECTS_HOME", "PROMPT_OBJECTS_MODEL", "OLLAMA_HOST")
    async with served(far, token="sesame-123") as there, project.open() as env:
        entries = {
            "http": {"url": there.url, "headers": {"Authorization": "Bearer ${FAR_TOKEN}"}},
            "stdio": {
                "command": sys.executable,
                "args": ["-m", "prompt_objects", "serve", "--mcp", str(far.root)],
                "env": {name: f"${{{name}}}" for name in ours},
            },
        }
        project.manifest(mcp_servers={"far": entries[transport]})
        model.script(says("Forty-two."), when="You are expert.")
        asked = {"po_name": "expert", "message": "What is it?"}
        model.script(calls("far__send_message", **asked), says("Done."))
        await env.send("user", "Go")
        answer = json.loads(model.requests[-1].results[0])
        assert answer["response"] == there.run(answer["run_id"]).response == "Forty-two."
        assert answer["source"] == "mcp:prompt_objects"
        project.manifest(mcp_servers={"far": {"url": there.url}})
        assert "HTTP 401" in await result_of(env, model, "far__send_message")


def test_a_case_sees_a_servers_tools_and_never_calls_them(project, model):
    project.manifest(mcp_servers={"odd": AWKWARD})
    project.object("user", "odd")
    case = {"message": "Go", "stubs": {"odd__crash": "Fine."}, "expect": {"calls": ["odd__crash"]}}
    project.write("tests/user.yml", json.dumps({"object": "user", "cases": [case]}))
    model.script(calls("odd__crash"), says("Done."))
    prompt_objects("test", project)
    assert "odd__tree" in model.requests[0].tools
    assert model.requests[-1].results == ["Fine."]


async def test_a_case_offers_the_tools_of_the_running_server_and_calls_none(project, model):
    project.manifest(mcp_servers={"odd": AWKWARD})
    project.object("user", "odd", universals=[])
    project.write("tests/user.yml", "{object: user, cases: [{message: Go, stubs: {odd__hang: x}}]}")
    async with project.open() as env:
        model.script(calls(call("odd__fail"), call("odd__hang")), says("Done."))
        assert (await env.cases.test()).ok
        unstubbed, stubbed = model.requests[-1].results
        assert "was not run" in unstubbed and stubbed == "x"
        assert await result_of(env, model, "odd__fail") == "Error: fail got {}"
    assert len(starts(project)) == 1


async def test_the_model_sees_a_servers_instructions_and_structured_results(project, model):
    project.manifest(mcp_servers={"odd": AWKWARD})
    project.object("user", "odd")
    project.object("other")
    async with project.open() as env:
        for texts, shape, shown in (
            (["Found 1 row."], {"rows": [7]}, 'Found 1 row.\n{"rows": [7]}'),
            (['{ "rows": [7] }'], {"rows": [7]}, '{ "rows": [7] }'),
            (["7"], {"result": "7"}, "7"),
            (["A file."], {"content": "A file."}, "A file."),
            (["a", "b"], {"result": ["a", "b"]}, "a\nb"),
        ):
            assert await result_of(env, model, "odd__tree", texts=texts, shape=shape) == shown
        assert model.requests[0].system.endswith("Look at the tree before you read.")
        model.script(says("Hello."))
        await env.send("other", "Hi")
    assert "Look at the tree" not in model.requests[-1].system

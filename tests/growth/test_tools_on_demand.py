"""A request has few tools and names the rest, which its model loads or simply calls."""

import json
import sys
from pathlib import Path

from support.bundles import copy_of

from prompt_objects.core.compaction import SUMMARY_PROMPT
from prompt_objects.testing import calls, says

FIRST = ["read_file", "ask_human", "read_result", "load_tools"]
SERVER = str(Path(__file__).parents[1] / "mcp_protocol" / "large_server.py")


def size_of(seen, project):
    """A test's working directory has a longer name than most."""
    return len(json.dumps(seen.body, separators=(",", ":")).replace(str(project.workdir), "/work"))


def serve(project, **counts):
    servers = {n: {"command": sys.executable, "args": [SERVER, str(c)]} for n, c in counts.items()}
    project.manifest(mcp_servers=servers)


async def result_of(env, model, reply, po_name="reader"):
    model.script(reply, says("Done."))
    assert (await env.send(po_name, "Go", source="me")).response == "Done."
    return model.requests[-1].results[0]


async def test_what_each_kind_of_object_is_offered(project, model):
    project.object("reader", "read_file")
    project.object("drawer", body="I think you may render_artifact.")
    project.object("thinker", body="Use `think`.")
    project.object("chosen", universals=["think"])
    project.object("eager", universals="all")
    model.respond(lambda seen: says("Hello."))
    async with project.open(model="compatible:scripted") as env:
        for name in ("reader", "drawer", "thinker", "chosen", "eager"):
            await env.send(name, "Hi")
        project.write("objects/load_tools.md", "You load a lorry.")
        env.host.registry(max_age=0)
        await env.send("reader", "Hi")
        assert env.registry.kind("load_tools") == "object"
    reader, drawer, thinker, chosen, eager, with_name_taken = model.requests
    assert reader.tools == FIRST
    assert size_of(reader, project) <= 2400
    assert drawer.tools == ["ask_human", "render_artifact", *FIRST[2:]]
    assert thinker.tools == ["think", *FIRST[1:]]
    assert chosen.tools == ["think", "read_result"]
    assert all(name in reader.system for name in {*eager.tools} - {*reader.tools})
    assert with_name_taken.tools == ["read_file", *eager.tools]
    assert not any("load_tools" in seen.system for seen in (chosen, eager, with_name_taken))


async def test_loaded_tools_outlast_a_summary_a_restart_a_fork_and_a_bundle(project, model):
    project.manifest(limits={"context_tokens": 3000})
    project.object("reader", "read_file")
    loaded = [*FIRST, "render_artifact", "create_capability", "think"]
    async with project.open() as env:
        await result_of(env, model, calls("load_tools", names="render_artifact, create_primitive"))
        told = await result_of(env, model, calls("load_tools", names=["think", "thonk", "get_env"]))
        assert "Did you mean" in told and "reader may not use 'get_env'" in told
        assert model.requests[-1].tools == loaded
        assert len({seen.system for seen in model.requests}) == 1
        model.respond(lambda seen: says("x" * 2000))
        for _ in range(6):
            await env.send("reader", "More", source="me")
        assert any(seen.system.startswith(SUMMARY_PROMPT) for seen in model.requests)
        assert not any(each.calls for each in model.requests[-1].messages)
    async with project.open() as env:
        model.respond(lambda seen: says("Fine."))
        run = await env.send("reader", "More", source="me")
        assert model.requests[-1].tools == loaded
        for _ in range(2):
            run = await env.wait((await env.fork(run.run_id, message="Other")).run_id)
            assert model.requests[-1].last.text.endswith("Other")
            assert model.requests[-1].tools == loaded
        await env.send("reader", "Hi", source="another")
        assert model.requests[-1].tools == FIRST
        copy = copy_of(env)
    async with copy as env:
        await env.send("reader", "More", thread_id=run.thread_id)
    assert model.requests[-1].tools == loaded


async def test_a_tool_is_called_without_loading(project, model):
    project.object("reader", "read_file")
    written = json.dumps({"name": "set_env_data", "arguments": {"key": "a", "value": 1}})
    async with project.open(model="compatible:scripted") as env:
        assert await result_of(env, model, says(written)) == "Stored 'a'."
        told = await result_of(env, model, calls("modify_prompt", text="Be brief."))
        assert "Wrong arguments" in told and '"enum":["append",' in told
        assert "Give up to 50" in await result_of(env, model, calls("load_tools"))
        assert "There is no tool" in await result_of(env, model, calls("load_tools", names=[""]))
        assert all(seen.tools == FIRST for seen in model.requests)
        for words, name in (("draw a chart", "render_artifact"), ("web", "add_capability")):
            assert name in await result_of(env, model, calls("load_tools", search=words))


async def test_the_tools_of_large_servers_are_named_and_found(project, model):
    serve(project, hub=150, huge=600, tiny=2)
    project.object("reader", "read_file", "hub")
    project.object("picky", "huge", "tiny", "hub__get_tag", body="Use get_gist.", universals=[])
    async with project.open(model="compatible:scripted") as env:
        told = await result_of(env, model, calls("load_tools", search="opening pull requests"))
        assert told.startswith("You can now call: hub__create_pull_request, ")
        first = model.requests[0]
        assert first.tools == FIRST and size_of(first, project) <= 12_000
        assert "delete_notification" in first.system
        await result_of(env, model, calls("load_tools", names=["list_tag", "hub.get_tag"]))
        assert model.requests[-1].tools[9:] == ["hub__list_tag", "hub__get_tag"]
        told = await result_of(env, model, calls("load_tools", names=["hub", "huge__get_tag"]))
        assert "hub is a server" in told and "may not use" in told
        assert '"required":["owner","repo"]' in await result_of(env, model, calls("hub__get_gist"))
        assert "How to call hub__get_gist" in await result_of(env, model, calls("get_gist"))

        late = "get_runner.v4"
        assert (
            await result_of(env, model, calls(f"huge__{late}", repo="a"), "picky") == f"Did {late}"
        )
        seen = model.requests[-1]
        [as_shown] = seen.messages[1].calls
        assert await result_of(env, model, calls(as_shown.name, repo="a"), "picky") == f"Did {late}"
        given = ["huge__get_gist", "tiny__list_issue", "tiny__get_issue", "hub__get_tag"]
        assert seen.tools == [*given, "load_tools"]
        assert len(seen.system) < 6500 and late not in seen.system
        told = await result_of(env, model, calls("load_tools", search="getRunner v4"), "picky")
        assert told.startswith(f"You can now call: huge__{late}, ")

"""A `client_request_id` belongs to its sender."""

import tarfile
import threading
from pathlib import Path

import pytest
from support.cli import prompt_objects
from support.mounting import mounted, signed
from support.project import InspectedEnvironment
from support.waiting import until

from prompt_objects import PromptObjectsError
from prompt_objects.core.events import RunQueued
from prompt_objects.testing import calls, says


@pytest.fixture
def clerk(project, model):
    project.object("clerk")
    model.respond(lambda seen: says("Filed."))
    return project


async def run_id(env, text="File it", **options):
    return (await env.send("clerk", text, client_request_id="1", **options)).run_id


async def test_each_source_in_each_workspace_has_its_own(clerk):
    senders = [{"source": s, "workspace": w} for s in ("ann", "bob", None) for w in ("a", None)]
    async with clerk.open() as env:
        first = [await run_id(env, **each) for each in senders]
        assert len(set(first)) == len(senders)
        assert [await run_id(env, **each) for each in senders] == first
        assert await run_id(env, "Another", source="cy") not in first
        with pytest.raises(PromptObjectsError, match="used for another message"):
            await run_id(env, "Another", source="ann")


async def test_a_named_thread_gives_the_workspace_and_stands_in_for_a_source(clerk):
    async with clerk.open() as env:
        a, b, c = [(await env.send("clerk", "Hi", workspace=w)).thread_id for w in "xxy"]
        anns = await run_id(env, source="ann", thread_id=a)
        assert await run_id(env, source="ann", workspace="x") == anns
        assert await run_id(env, thread_id=a[:8]) == anns
        others = [
            await run_id(env, source="bob", thread_id=a),
            await run_id(env, source="ann", thread_id=c),
            await run_id(env, thread_id=b),
            await run_id(env, "Another", thread_id=a),
        ]
        assert len({anns, *others}) == 5
        assert await run_id(env, thread_id=b) == others[2]


async def test_two_people_steer_one_run_with_the_same_id(clerk, model):
    model.script(says("Soon.").until(gate := threading.Event()))
    async with clerk.open() as env:
        run = await env.submit("clerk", "Go")
        await until(lambda: model.in_flight)
        options = {"thread_id": run.thread_id, "steer": True, "client_request_id": "1"}
        for source, text in [("ann", "Left"), ("bob", "Left"), ("cy", "Up"), ("bob", "Left")]:
            await env.submit("clerk", text, source=source, **options)
        gate.set()
        await env.wait(run.run_id)
    assert [each.text for each in model.requests[-1].since("assistant")] == ["Left", "Left", "Up"]


async def test_what_a_primitive_sends_belongs_to_its_object_and_workspace(clerk, model):
    async def forward(ctx) -> str:
        return (await ctx.send("clerk", "File it", client_request_id="1")).run_id

    def reply(seen):
        if "forward" not in seen.tools:
            return says("Filed.")
        return says(seen.results[0]) if seen.results else calls("forward")

    clerk.object("desk", "forward")
    model.respond(reply)
    async with clerk.open(primitives=[forward]) as env:
        namesake = await run_id(env, source="desk", workspace="a")
        sent = [(await env.send("desk", "Go", workspace=each)).response for each in "aba"]
    assert sent[0] == sent[2] and len({namesake, *sent}) == 3


async def test_no_other_sender_can_use_up_a_webhooks_delivery(clerk, monkeypatch):
    monkeypatch.setenv("SECRET", "a shared secret")
    hook = {"to": "clerk", "secret_env": "SECRET", "id_header": "X-GitHub-Delivery"}
    clerk.manifest(webhooks={"shop": hook})
    async with mounted(env := clerk.open()) as http:
        await env.send("clerk", "Hi", source="ann", client_request_id="webhook:shop:d1")
        delivery = {"content": b"Paid", "headers": signed(b"Paid", "a shared secret", "d1")}
        replies = [await http.post("/hooks/shop", **delivery) for _ in range(2)]
    assert [each.json()["duplicate"] for each in replies] == [False, True]


@pytest.mark.sqlite
def test_the_command_line_is_one_sender_and_a_bundle_keeps_the_senders(clerk, tmp_path):
    def sent(env, workspace, cwd="."):
        options = ("--client-request-id", "1", "--workspace", workspace, "--json")
        return prompt_objects("message", env, "clerk", "File it", *options, cwd=cwd).json["run_id"]

    first = [sent(clerk, "a"), sent(clerk, "b")]
    assert first[0] != first[1]
    prompt_objects("env", "export", clerk, "--output", tmp_path / "copy.dump")
    prompt_objects("env", "import", tmp_path / "copy.dump", "--as", "copy")
    assert [sent("copy", each, cwd=tmp_path) for each in "ab"] == first


@pytest.mark.sqlite
async def test_a_try_that_an_earlier_release_stored_is_its_senders(tmp_path, model):
    model.respond(lambda seen: says("Welcome."))
    with tarfile.open(Path(__file__).parents[1] / "promises/0.8.0/environment.tar.gz") as tar:
        tar.extractall(tmp_path, filter="data")
    async with InspectedEnvironment(tmp_path / "harbour") as env:
        [first] = [
            each
            for each in env.journal.log.latest(None)
            if isinstance(each.event, RunQueued) and each.event.client_request_id
        ]
        text, again = first.event.content, {"client_request_id": "call-1"}
        assert (
            await env.send("master", text, source="radio", **again)
        ).run_id == first.place.run_id
        assert (await env.send("master", text, source="phone", **again)).response == "Welcome."

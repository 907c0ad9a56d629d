import asyncio

import pytest
from support.project import InspectedEnvironment

from prompt_objects import Environment, PromptObjectsError, primitive
from prompt_objects.core.capability import Attachment
from prompt_objects.core.events import Delta, ModelReplied, ModelStarted
from prompt_objects.testing import call, calls, says

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def conversation(seen):
    return [(message.role, message.text) for message in seen.messages]


async def test_a_delegate_reads_a_real_file(project, model):
    project.object("coordinator", "reader", description="Leads")
    project.object("reader", "read_file")
    (project.workdir / "notes.txt").write_text("Buy milk")
    model.script(calls("reader", message="Read notes.txt"), when="You are coordinator")
    model.script(calls("read_file", path="notes.txt"), when="You are reader")
    model.respond(lambda seen: says(f"<{seen.results[0]}>").using(input=10, output=2))

    async with project.open() as env:
        run = await env.send("coordinator", "What is in my notes?")
        child, _ = env.journal.read.runs(tree_id=run.run_id)
        thread = env.journal.read.thread(child.thread_id)

    assert (run.status, run.response, run.error) == ("completed", "<<Buy milk>>", None)
    assert model.requests[1].last.text == (
        "---\nFrom: coordinator (Leads)\nChain: coordinator → reader\n---\nRead notes.txt"
    )
    assert (child.parent_run_id, child.source) == (run.run_id, "coordinator")
    assert (thread.thread_type, thread.parent_session_id) == ("delegation", run.thread_id)
    assert (run.own_usage.calls, run.usage.calls) == (2, 4)
    assert run.usage.total_tokens == run.own_usage.total_tokens + child.usage.total_tokens


async def test_which_thread_a_message_joins(project, model):
    project.object("clerk")
    model.respond(lambda seen: says(str(len(seen.messages))))
    async with project.open() as env:
        first = await env.send("clerk", "one", source="mail")
        again = await env.send("clerk", "two", source="mail")
        others = [
            await env.send("clerk", "no source"),
            await env.send("clerk", "no source"),
            await env.send("clerk", "another source", source="chat"),
            await env.send("clerk", "another workspace", source="mail", workspace="lab"),
            await env.send("clerk", "asked for", source="mail", new_thread=True),
        ]
    async with project.open() as env:
        by_prefix = await env.send("clerk", "three", thread_id=first.thread_id[:8].upper())

    assert again.thread_id == by_prefix.thread_id == first.thread_id
    assert [run.response for run in (first, again, by_prefix)] == ["1", "3", "5"]
    assert [run.response for run in others] == ["1"] * 5
    assert (first.workspace_session_id, others[3].workspace_session_id) == ("default", "lab")


async def test_runs_of_a_thread_go_one_at_a_time_in_order(project, model):
    project.object("clerk")
    model.respond(lambda seen: says(seen.last.text.upper()).after(0.02))
    async with project.open() as env:
        runs = [await env.submit("clerk", text, source="mail") for text in "abc"]
        await env.wait(runs[-1].run_id)
    assert [text for _, text in conversation(model.requests[-1])] == list("aAbBc")


async def test_retries_that_arrive_together_run_once(project, model):
    project.object("clerk")
    model.script(says("Filed."))
    async with project.open() as one, project.open() as other:
        sends = [env.send("clerk", "File", client_request_id="a1") for env in [one, other] * 5]
        runs = await asyncio.gather(*sends)
        with pytest.raises(PromptObjectsError, match="'a1' was used for another message"):
            await one.send("clerk", "Something else", client_request_id="a1")
    assert {(run.run_id, run.response) for run in runs} == {(runs[0].run_id, "Filed.")}
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("po_name", "content", "options", "message"),
    [
        ("clark", "Hi", {}, "no object 'clark'. Did you mean 'clerk'"),
        ("broken", "Hi", {}, r"does not load. objects/broken.md:\d"),
        ("clerk", " \n", {}, "message is empty"),
        ("clerk", "é" * 3_000_000, {}, "over 5 MB"),
        ("clerk", "Hi", {"thread_id": "nope"}, "no thread 'nope'"),
        ("clerk", "Hi", {"thread_id": "%"}, "no thread '%'"),
        ("clerk", "Hi", {"thread_id": "a", "new_thread": True}, "Choose one"),
        ("clerk", "Hi", {"source": "a\nb"}, "source must be one line"),
        ("clerk", "Hi", {"model": "antropic:x"}, "Did you mean 'anthropic'"),
        ("clerk", "Hi", {"workdir": "nowhere"}, "nowhere is not a folder"),
        (
            "clerk",
            "Hi",
            {"attachments": [Attachment("a.bin", "x/y", b"\xff\x01")]},
            "cannot be attached",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_bad_messages_are_refused_and_leave_nothing(
    project, model, po_name, content, options, message
):
    project.object("clerk")
    project.write("objects/broken.md", "---\nname: broken\n")
    async with project.open() as env:
        with pytest.raises(PromptObjectsError, match=message):
            await env.send(po_name, content, **options)
        assert env.journal.read.runs() == env.journal.read.threads() == []


async def test_a_working_directory_whose_name_is_not_utf8(project, model, tmp_path, monkeypatch):
    project.object("clerk")
    (folder := tmp_path / "caf\udce9").mkdir()
    monkeypatch.chdir(folder)
    async with Environment(project.root) as env:
        for options in ({}, {"workdir": folder}):
            with pytest.raises(PromptObjectsError, match="caf\ufffd is not UTF-8"):
                await env.send("clerk", "Hi", **options)


async def test_a_thread_belongs_to_one_object(project, model):
    project.object("clerk")
    project.object("judge")
    async with project.open() as env:
        thread = await env.app.create_thread("clerk", name="Taxes")
        with pytest.raises(PromptObjectsError, match="is with clerk, not judge"):
            await env.send("judge", "Hi", thread_id=thread.id)


async def test_text_that_no_database_or_provider_takes_is_replaced(project, model):
    project.object("clerk")
    model.script(says("a\x00b"))
    async with project.open() as env:
        run = await env.send("clerk", "x\x00y\udcffz")
    assert (model.requests[0].last.text, run.response) == ("x\ufffdy\ufffdz", "a\ufffdb")


async def test_attachments_reach_the_model_also_after_a_restart(project, model):
    project.object("clerk")
    model.respond(lambda seen: says("Seen."))
    attached = [Attachment("a.png", "image/png", PNG), Attachment("n.txt", "text/plain", b"milk")]
    async with project.open() as env:
        await env.send("clerk", "Look", source="me", attachments=attached)
    async with project.open() as env:
        await env.send("clerk", "Again", source="me")
    first = model.requests[1].messages[0]
    assert (first.images, first.text) == ([PNG], "Look\n\nAttached file n.txt:\nmilk")


async def test_an_edit_applies_to_the_next_run(project, model):
    project.object("clerk", body="Be brief.")
    model.respond(lambda seen: says("Yes."))
    async with project.open() as env:
        first = await env.send("clerk", "Hi")
        project.object("clerk", "read_file", body="Be wordy.")
        await env.send("clerk", "Hi")
        events = [entry.event for entry in env.journal.log.thread(first.thread_id)]
        [started] = [event for event in events if isinstance(event, ModelStarted)]
        assert env.journal.log.blob(started.system).decode() == model.requests[0].system
        assert b"Be brief." in env.journal.log.blob(started.definition)
    assert model.requests[1].system.startswith("Be wordy.")
    assert ["read_file" in seen.tools for seen in model.requests] == [False, True]


async def test_which_model_is_used(project, model, monkeypatch):
    monkeypatch.delenv("PROMPT_OBJECTS_MODEL")
    project.object("plain")
    project.object("choosy", model="compatible:own")
    model.respond(lambda seen: says(seen.model))

    async def answers(**options):
        async with project.open(**options) as env:
            return [(await env.send(name, "Hi")).response for name in ("plain", "choosy")]

    assert await answers() == ["claude-haiku-5-5", "own"]
    project.open().host.models.home.save_model("compatible:saved")
    assert await answers() == ["saved", "own"]
    project.manifest(model="compatible:shared")
    assert await answers() == ["shared", "own"]
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "compatible:variable")
    assert await answers() == ["variable"] * 2
    assert await answers(model="compatible:flag") == ["flag"] * 2


async def test_a_missing_key_fails_the_run_and_keeps_the_message(project, model, monkeypatch):
    project.object("clerk")
    monkeypatch.delenv("OPENAI_API_KEY")
    model.script(says("Both read."))
    async with project.open() as env:
        failed = await env.send("clerk", "First", source="me", model="openai:gpt-4.1")
        await env.send("clerk", "Second", source="me")
    assert (failed.status, failed.error.code) == ("failed", "auth")
    assert "OPENAI_API_KEY" in failed.error.message
    assert "First" in model.requests[0].messages[0].text


async def test_a_loop_is_refused_with_its_chain(project, model):
    project.object("ping", "pong")
    project.object("pong", "ping")
    model.script(calls("pong", message="Go"), when="You are ping")
    model.script(calls("ping", message="Go"), when="You are pong")
    model.respond(lambda seen: says(seen.results[0]))
    async with project.open() as env:
        run = await env.send("ping", "Go")
    assert run.response.startswith("Error: Loop detected: ping → pong → ping.")


async def test_primitives_may_be_given_in_code(project, model):
    @primitive(repeatable=True)
    def add(a: int, b: int = 1) -> dict:
        """Add."""
        return {"sum": a + b}

    async def leave() -> str:
        raise SystemExit(3)

    project.object("clerk", "add", "leave")
    model.script(calls(call("add", a="2", b=None), call("leave")), says("Done."))
    async with InspectedEnvironment(project.root, primitives=[add, leave]) as env:
        run = await env.send("clerk", "Go")
    assert model.requests[1].results == ['{"sum": 3}', "Error: SystemExit: 3"]
    assert run.status == "completed"


async def test_another_process_sees_text_while_it_streams(project, model):
    project.object("clerk")
    text = "word " * 20
    model.script(says(text).in_chunks(20, pause=0.05))
    async with project.open() as sender, project.open() as watcher:
        cursor = watcher.journal.log.cursor()
        await sender.submit("clerk", "Talk")
        streamed = ""
        async for item in watcher.journal.follow(cursor):
            if isinstance(item, Delta):
                streamed += item.text
            elif isinstance(item.event, ModelReplied):
                break
        assert watcher.diagnostics()["counts"]["deltas"] == 0
    assert streamed
    assert text.startswith(streamed)


async def test_sending_needs_an_open_environment(project):
    with pytest.raises(PromptObjectsError, match="async with"):
        await project.open().send("clerk", "Hi")

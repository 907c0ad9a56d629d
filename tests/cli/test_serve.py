"""`serve`, and the commands beside it."""

import signal
import threading

import pytest
from support.cli import finish, imported_by, prompt_objects, serving, start
from support.waiting import wait_until

from prompt_objects.testing import calls, fails, says


@pytest.mark.process
def test_ten_messages_at_once_beside_a_server_that_writes(project, model):
    project.object("clerk")
    project.write(
        "services/count.py",
        """
        import time
        from prompt_objects import service

        @service(interval=0.01)
        async def count(ctx):
            await ctx.env_data.put("now", time.time())
        """,
    )
    model.respond(lambda seen: says(f"Got {seen.last.text}"))
    read = project.open().journal.read
    with serving(project):
        before = wait_until(lambda: read.data_entry("default", "now"))
        started = [start("message", project, "clerk", f"m{n}") for n in range(10)]
        answers = [finish(process) for process in started]
        assert read.data_entry("default", "now").value > before.value
    assert [(each.out, each.err) for each in answers] == [(f"Got m{n}\n", "") for n in range(10)]
    assert [run.status for run in read.runs()] == ["completed"] * 10


def test_a_message_goes_through_the_server_with_its_own_folder_and_model(team, model, tmp_path):
    with serving(team, cwd=tmp_path) as server:
        loaded = imported_by("message", team, "reader", "When?", "--model", "ollama:other")
        assert not {"pydantic", "sqlalchemy"} & loaded
        assert (model.requests[-1].model, model.requests[-1].results) == (
            "other",
            ["The launch is on Tuesday."],
        )

        model.script(fails(503), calls("ask_human", question="Which?"))
        asked = prompt_objects("message", team, "coordinator", "Go", "--json", expect=3)
        assert asked.err.startswith("Trying again in")
        request_id = asked.json["requests"][0]["id"]
        answered = prompt_objects("respond", team, request_id, "This", "--json", "--events")
        assert (answered.json["response"], answered.json["event_count"]) == ("Found: This", 5)
        assert answered.err.count("\n") == 2
        assert "'reader'?" in prompt_objects("message", team, "raeder", "Hi", expect=1).err

        model.script(says("Never").until(threading.Event()))
        so_far, process = len(model.requests), start("message", team, "reader", "Slowly")
        model.wait_for_requests(so_far + 1)
        process.send_signal(signal.SIGINT)
        assert "is cancelled" in finish(process, expect=1).err

        port = server.url.rpartition(":")[2]
        busy = prompt_objects("serve", team, "--web", "--port", port, expect=1).err
        assert busy.startswith(f"Error: Port {port} is in use.")


@pytest.mark.process
def test_serve_names_paused_timers_and_broken_files_and_opens_the_browser(project, model, tmp_path):
    project.object("watcher", autonomous={"interval": "5m"})
    project.write("objects/broken.md", "---\nname: broken\n")
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o755)
    with serving(project, "--open", env={"BROWSER": str(browser)}) as server:
        wait_until(lambda: opened.exists() and opened.read_text() == f"{server.url}\n")
        server.send_signal(signal.SIGINT)
        said = finish(server).err
    assert "error: objects/broken.md:" in said
    assert f"prompt_objects timer {project.root} watcher resume" in said


def test_a_port_that_does_not_exist_is_refused(project):
    refusal = prompt_objects("serve", project, "--port", "70000", expect=2).err
    assert "'--port': 70000 is not in the range" in refusal

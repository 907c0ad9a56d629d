"""`erase` as a route and a command, and all that can point at what it has taken away."""

import asyncio
import gc
import json
import re

import pytest
from support.cli import prompt_objects
from support.erasing import held_in_memory
from support.obedient_model import obey, orders, render
from support.server import Server, ServerThread
from support.waiting import PATIENCE, wait_until
from websockets.sync.client import connect

from prompt_objects import Run
from prompt_objects.journal.erasing.threads import delete_threads

ASKS = ("ask_human", {"question": "Which?"})


@pytest.fixture
def server(project, model):
    """Always in this process, so that its memory can be searched."""
    with ServerThread(project) as started:
        yield started


def heard(socket, condition):
    while not condition(message := json.loads(socket.recv(PATIENCE))):
        assert message["type"] != "error", message
    return message


def test_a_text_leaves_a_server_whose_socket_and_stream_stay_open(project, model, server):
    project.object("clerk")
    model.respond(obey)
    message = {"target_po": "clerk", "content": f"It is hunter2x. {orders(ASKS)}"}
    with connect(f"ws://127.0.0.1:{server.port}/ws", proxy=None) as socket:
        socket.send(json.dumps({"type": "submit", "message": message}))
        run = heard(socket, lambda each: each["type"] == "reply")["run"]
        with server.http.stream("GET", f"/api/runs/{run['run_id']}/stream") as stream:
            lines = stream.iter_lines()
            runs = (next(lines) for line in lines if line == "event: run")
            assert "hunter2x" in next(runs)
            assert held_in_memory(server.inside, "hunter2x")

            gc.collect()  # The command would freeze what is garbage now.
            command = ("erase", project, "--text", "-")
            refused = prompt_objects(*command, input="hunter2x\n", expect=1)
            assert re.search("will be erased:.*in 1 event.*stays.*Add --yes", refused.err, re.S)
            plan = prompt_objects(*command, "--dry-run", "--json", input="hunter2x").json
            assert plan == server.post("/erase", text="hunter2x", dry_run=True)
            assert (plan["done"], server.get("/state")["erasures"]) == (False, 0)
            done = prompt_objects(*command, "--yes", input="hunter2x")
            assert done.out.startswith("Erased:\n  - The text in 1 event")
            assert "hunter2x" not in refused.err + done.out + done.err

            assert "It is [erased]." in next(runs)
            erased = heard(socket, lambda each: each.get("thread_id") == "erasures")
            assert (erased["event"], erased["workspace_session_id"]) == ({"kind": "erased"}, "")
            socket.ping()  # The socket's library keeps the last frame that it got.
            wait_until(lambda: not held_in_memory(server.inside, "hunter2x"))

            server.post("/erase", thread_id=run["thread_id"])
            assert all("cancelled" in each for each in runs)
        assert server.send("clerk", "Still there?")["status"] == "completed"
        heard(socket, lambda each: "Still there?" in json.dumps(each))


@pytest.mark.sweep
def test_what_pointed_at_an_erased_thread_works_or_says_so(project, model, tmp_path):
    project.object("lead", "helper")
    project.object("helper")
    project.object("watcher", autonomous={"interval": "1h", "prompt": "Look"})
    model.respond(obey)
    steps = [("helper", {"message": "Help"}), render("Page", "<p>Hi</p>")]
    with Server(project) as server:
        run = server.send("lead", orders(("set_env_data", {"key": "k", "value": 1}), *steps))
        run_id, thread_id = run["run_id"], run["thread_id"]
        [artifact] = server.get("/artifacts")["artifacts"]
        last = len(server.get(f"/runs/{run_id}/timeline")["steps"])
        fork = server.post(f"/runs/{run_id}/fork", at=last, effects="stub")
        server.post(f"/runs/{run_id}/pin", name="kept")
        tick = server.post("/timers/watcher/run")
        wait_until(lambda: not server.get("/state")["runs"])
        spent = server.get("/spend")

        for body, status in (
            ({}, 400),
            ({"thread_id": thread_id, "text": "both"}, 400),
            ({"text": "abc"}, 400),
            ({"text": "long " * 3000}, 413),
            ({"workspace_session_id": "nowhere"}, 404),
        ):
            assert server.http.post("/api/erase", json=body).status_code == status, body
        # An artifact's frame has no origin.
        target = {"thread_id": thread_id}
        assert server.http.post("/api/erase", json=target, headers={"origin": "null"}).is_error
        assert server.post("/erase", **target)["threads"] == 2
        server.post("/erase", thread_id=tick["thread_id"])

        gone = {"run_id": run_id, "thread_id": thread_id, "artifact_id": artifact["id"]}
        kept = {"run_id": fork["run_id"], "thread_id": fork["thread_id"], "po_name": "lead"}
        for path, operations in server.http.get("/openapi.json").json()["paths"].items():
            needs = {*re.findall(r"{(\w+)}", path)}
            if "get" not in operations or not path.startswith("/api") or "model" in path:
                continue
            if needs and needs <= gone.keys():
                reply = server.http.get(path.format_map(gone))
                assert reply.status_code == 404, path
                assert "artifact_id" in needs or "may have been erased" in reply.text, path
            if needs <= kept.keys():
                reply = server.http.get(path.format_map(kept))
                assert reply.is_success or "is required" in reply.text, (path, reply.text)
                assert reply.headers["cache-control"].startswith("no-"), path
        assert server.get("/spend") == spent
        assert [each["run"]["run_id"] for each in server.get("/spend/runs")["runs"]] == [
            fork["run_id"]
        ]

        for command in ("retry", "fork", "undo", "runs", "pin"):
            assert "erased" in prompt_objects(command, project, run_id[:8], expect=1).err, command
        resumed = prompt_objects("message", project, "lead", "Hi", "--thread", thread_id, expect=1)
        assert re.search("erased.*leave it out to start one", resumed.err)
        again = prompt_objects("fork", project, fork["run_id"], "--at", "3", "--effects", "stub")
        assert again.out.startswith("Done.")
        assert "Heard: Look" in prompt_objects("timer", project, "watcher", "run").out
        assert "1 of 1 case passed" in prompt_objects("test", project).out

    prompt_objects("env", "export", project, "--output", bundle := tmp_path / "all.poenv")
    prompt_objects("env", "import", bundle, "--as", "copy")
    assert "Done." in prompt_objects("runs", "copy", fork["run_id"]).out


async def test_nobody_waits_for_ever_on_a_run_whose_end_was_erased_with_it(project, model):
    project.object("clerk")
    model.respond(obey)
    async with project.open() as env, asyncio.timeout(PATIENCE):
        run = await env.send("clerk", orders(ASKS))
        async for item in (events := env.events(run.run_id)):
            if isinstance(item, Run):
                break
        waiting = asyncio.gather(
            env.wait(run.run_id, past=None), anext(events), return_exceptions=True
        )
        # As it looks to a process that was busy between the cancel and the deletion.
        await env.journal.write(lambda tx: delete_threads(tx, [run.thread_id]), sync=True)
        assert ["may have been erased" in str(each) for each in await waiting] == [True, True]

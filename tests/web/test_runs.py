import asyncio
import json
import socket
from base64 import b64encode

import httpx2
import pytest
from support.server import Server
from support.waiting import until, wait_until

from prompt_objects.interfaces.web.app import create_app
from prompt_objects.testing import calls, fails, says

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


async def test_a_delegate_reads_a_file_and_another_process_continues(project, model, server):
    project.object("coordinator", "reader")
    project.object("reader", "read_file")
    (project.workdir / "notes.txt").write_text("Buy milk")
    model.script(calls("reader", message="Read notes.txt"), when="You are coordinator")
    model.script(calls("read_file", path="notes.txt"), when="You are reader")
    model.respond(lambda seen: says(f"<{seen.last.text}>"))

    reply = server.message("coordinator", "What is in my notes?")
    run = reply.json()
    assert (reply.status_code, run["status"], run["response"]) == (200, "completed", "<<Buy milk>>")
    assert (run["session_id"], run["workspace_session_id"]) == (run["thread_id"], "default")
    assert (run["error"], run["output"], run["usage"]["calls"]) == (None, None, 4)
    assert server.get(f"/runs/{run['run_id'][:8]}") == run

    async with project.open(model="ollama:scripted") as env:
        later = await env.send("coordinator", "And then?", thread_id=run["thread_id"])
    assert [each.text for each in model.requests[-1].messages if each.role == "user"] == [
        "What is in my notes?",
        "And then?",
    ]

    def listed(**query):
        return [each["po_name"] for each in server.get("/runs", **query)["runs"]]

    assert server.get("/runs", count=1)["runs"][0]["run_id"] == later.run_id
    assert listed(root_run_id=run["run_id"]) == ["reader", "coordinator"]
    assert listed(roots_only=True) == listed(thread_id=run["thread_id"][:8]) == ["coordinator"] * 2
    assert listed(po_name="reader") == ["reader"]


def test_which_thread_a_message_joins(echo):
    def thread(**options):
        return echo.send("clerk", "Hello", **options)["thread_id"]

    first = thread(from_source="mail")
    assert thread(from_source="mail") == thread(thread_id=first) == first
    assert thread(session_id=first) == first
    others = [
        thread(),
        thread(),
        thread(from_source="mail", new_thread=True),
        thread(from_source="mail", workspace_session_id="lab"),
    ]
    assert len({first, *others}) == 5


def test_retries_that_arrive_together_run_once(project, model, server, pool, gate):
    project.object("clerk")
    model.script(says("Filed.").until(gate))
    retries = [
        pool.submit(server.message, "clerk", "File this", client_request_id="a1") for _ in range(12)
    ]
    model.wait_for_requests(1)
    gate.set()
    replies = [retry.result() for retry in retries]

    assert {(each.status_code, each.json()["response"]) for each in replies} == {(200, "Filed.")}
    assert len(server.get("/runs")["runs"]) == len(model.requests) == 1
    other = server.message("clerk", "File that", client_request_id="a1")
    assert other.status_code == 409
    assert "used for another message" in other.json()["error"]


@pytest.mark.process
def test_a_grandchilds_question_is_answered_after_a_restart(project, model, server):
    project.object("head", "middle")
    project.object("middle", "leaf")
    project.object("leaf")
    model.script(calls("middle", message="Go"), when="You are head")
    model.script(calls("leaf", message="Go on"), when="You are middle")
    model.script(calls("ask_human", question="Which?", options=["red", "blue"]), when="are leaf")
    model.respond(lambda seen: says(f"<{seen.last.text}>"))

    asked = server.message("head", "Paint it", from_source="mail")
    behind = server.message("head", "Then dry it", from_source="mail")
    assert (asked.status_code, asked.json()["status"]) == (202, "waiting_for_human")
    assert (behind.status_code, behind.json()["status"]) == (202, "queued")
    assert behind.json()["requests"] == asked.json()["requests"]

    server.kill()
    server.start()
    [request] = server.get("/requests")["requests"]
    assert (request["po_name"], request["question"]) == ("leaf", "Which?")
    assert (request["kind"], request["options"]) == ("ask_human", ["red", "blue"])
    states = {po["name"]: po["status"] for po in server.get("/prompt_objects")["prompt_objects"]}
    assert states == {"head": "active", "middle": "working", "leaf": "waiting_for_human"}

    path = f"/requests/{request['id']}/respond"
    assert server.post(path, response="blue", wait=True)["response"] == "<<<blue>>>"
    assert server.get(f"/runs/{behind.json()['run_id']}/wait")["response"] == "<Then dry it>"
    again = server.http.post(f"/api{path}", json={"response": "red"})
    assert again.status_code == 409
    assert "answered already" in again.json()["error"]


def test_waiting_on_a_run(project, model, server, gate, pool):
    project.object("clerk")
    model.script(calls("ask_human", question="Sure?").until(gate), says("Done."))
    accepted = server.message("clerk", "Go", wait=False)
    assert accepted.status_code == 202

    def wait(**query):
        reply = server.http.get(f"/api/runs/{accepted.json()['run_id']}/wait", params=query)
        return reply.status_code, reply.json()["status"]

    model.wait_for_requests(1)
    assert wait(timeout=0.05) == (202, "running")
    gate.set()
    assert wait() == (202, "waiting_for_human")
    [request] = server.get("/requests")["requests"]
    patient = [pool.submit(wait, past=request["id"]), pool.submit(wait, until="ended")]
    server.post(f"/requests/{request['id']}/respond", response="yes")
    assert [each.result() for each in patient] == [(200, "completed")] * 2


def test_a_failed_run_has_ended(project, model, server):
    project.object("clerk")
    model.script(fails(400, "No thanks"))
    reply = server.message("clerk", "Go")
    assert (reply.status_code, reply.json()["status"]) == (200, "failed")
    assert "No thanks" in reply.json()["error"]["message"]


def test_cancel_stops_the_tree_and_frees_a_full_queue(project, model, server, gate, pool):
    project.manifest(limits={"queued": 1})
    project.object("head", "leaf")
    project.object("leaf")
    model.script(calls("leaf", message="Go"), says("Next."), when="You are head")
    model.script(says("Never.").until(gate), when="You are leaf")
    first = pool.submit(server.message, "head", "One", from_source="mail")
    model.wait_for_requests(2)
    second = server.send("head", "Two", from_source="mail", wait=False)

    full = server.message("head", "Three", from_source="mail", wait=False)
    assert full.status_code == 429
    assert "limits: queued" in full.json()["error"]

    root = server.get("/runs", po_name="leaf")["runs"][0]["root_run_id"]
    assert server.http.post(f"/api/runs/{root}/cancel").json()["status"] == "cancelled"
    assert (first.result().status_code, first.result().json()["status"]) == (200, "cancelled")
    assert {run["status"] for run in server.get("/runs", root_run_id=root)["runs"]} == {"cancelled"}
    assert server.get(f"/runs/{second['run_id']}/wait")["response"] == "Next."
    wait_until(lambda: model.in_flight == 0)


def test_attachments_model_and_working_directory(project, model, server, tmp_path):
    project.object("reader", "read_file")
    (tmp_path / "other").mkdir()
    (tmp_path / "other/a.txt").write_text("elsewhere")
    model.ollama_models.append("second")
    model.script(calls("read_file", path="a.txt"), says("Seen."))
    attachments = [
        {"name": "dot.png", "media_type": "image/png", "data": b64encode(PNG).decode()},
        {"name": "note.txt", "data": b64encode("Zoë".encode()).decode()},
    ]
    options = {"model": "ollama:second", "workdir": str(tmp_path / "other")}
    server.send("reader", "Look", attachments=attachments, **options)

    first, second = model.requests
    assert (first.model, first.last.images) == ("second", [PNG])
    assert first.last.text == "Look\n\nAttached file note.txt:\nZoë"
    assert second.results == ["elsewhere"]


def test_a_client_that_hangs_up_leaves_its_run_going(project, model, server, gate):
    project.object("clerk")
    model.script(says("Done.").until(gate))
    body = json.dumps({"target_po": "clerk", "content": "Go"})
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        head = "POST /api/messages HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
        connection.sendall(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())
        model.wait_for_requests(1)
    [run] = server.get("/runs")["runs"]
    gate.set()
    assert server.get(f"/runs/{run['run_id']}/wait")["response"] == "Done."


async def test_a_client_that_hangs_up_leaves_no_waiter(project, model):
    project.object("clerk")
    model.script(calls("ask_human", question="Sure?"))
    async with project.open(model="ollama:scripted") as env:
        run = await env.send("clerk", "Go")
        await env.settle()
        before, from_client = asyncio.all_tasks(), asyncio.Queue()
        scope = {
            "type": "http",
            "method": "GET",
            "path": f"/api/runs/{run.run_id}/wait",
            "query_string": b"until=ended&timeout=3600",
            "headers": [(b"host", b"localhost")],
            "client": ("127.0.0.1", 1),
        }
        handling = asyncio.create_task(
            create_app(env.app)(scope, from_client.get, asyncio.Queue().put)
        )
        await until(lambda: len(asyncio.all_tasks() - before) > 1 or handling.done())
        assert not handling.done(), handling.result()
        from_client.put_nowait({"type": "http.disconnect"})
        await handling
        await until(lambda: asyncio.all_tasks() <= before)
        assert env.run(run.run_id).status == "waiting_for_human"


async def test_a_damaged_journal_is_a_503(project, model):
    project.object("clerk")
    model.script(says("Hello."))
    async with project.open(model="ollama:scripted") as env:
        await env.send("clerk", "Hi")
    with env.location.journal.open("r+b") as file:
        file.write(b"not a database" * 100)
    transport = httpx2.ASGITransport(create_app(env.app))
    async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as http:
        reply = await http.get("/api/runs")
    assert reply.status_code == 503
    assert "damaged" in reply.json()["error"]


def test_a_plain_folder_is_served_and_left_as_it_is(tmp_path, model):
    (tmp_path / "greeter.md").write_text("Greet people.")
    model.script(says("Hello."))
    with Server(tmp_path) as server:
        assert server.send("greeter", "Hi")["response"] == "Hello."
        assert (server.location.state / ".server").exists()
        assert [each.name for each in tmp_path.iterdir()] == ["greeter.md"]

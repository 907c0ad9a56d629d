"""Starting and stopping the server, and finding it from a command."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.project import InspectedEnvironment
from support.server import Server
from support.waiting import wait_until

from prompt_objects.core import errors
from prompt_objects.core.capability import Attachment
from prompt_objects.interfaces.web import server as serving
from prompt_objects.interfaces.web.client import ServerGone, find_server
from prompt_objects.testing import calls, says


def refusal(project, host, port):
    with pytest.raises(errors.PromptObjectsError) as raised:
        serving.listen(project.open(background=True), host, port, pytest.fail)
    assert not (project.root / "journal.db").exists()
    return str(raised.value)


def test_a_port_or_host_that_cannot_be_used(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in refusal(project, "127.0.0.1", port)
    assert "is unknown" in refusal(project, "a..b", 0)


def test_it_does_not_start_off_loopback_without_a_token(project, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it was bound"))
    assert "Set PROMPT_OBJECTS_TOKEN" in refusal(project, "0.0.0.0", 0)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.process
def test_a_signal_answers_waiting_requests_and_drains(
    project, model, server, gate, pool, signal_number
):
    project.object("clerk")
    model.script(says("Done.").until(gate))
    assert json.loads((project.root / ".server").read_text()).keys() >= {"host", "started_at"}
    waiting = pool.submit(server.message, "clerk", "Go")
    model.wait_for_requests(1)

    server.process.send_signal(signal_number)
    reply = waiting.result()
    assert (reply.status_code, reply.json()["status"]) == (202, "running")
    gate.set()
    assert server.process.wait() == 0
    assert not (project.root / ".server").exists()

    server.start()
    assert server.get(f"/runs/{reply.json()['run_id']}/wait")["response"] == "Done."
    assert len(model.requests) == 1


@pytest.mark.process
def test_a_second_signal_exits_at_once_and_loses_nothing(project, model, server, gate):
    project.object("clerk")
    model.script(says("Never.").until(gate), says("Done."))
    run = server.send("clerk", "Go", wait=False)
    model.wait_for_requests(1)
    server.process.send_signal(signal.SIGINT)
    wait_until(lambda: not (project.root / ".server").exists())
    assert server.stop(signal.SIGINT) == 130
    assert server.start().get(f"/runs/{run['run_id']}/wait")["response"] == "Done."


@pytest.mark.process
def test_a_client_that_stalls_does_not_hold_up_the_exit(server):
    head = b"POST /api/messages HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head + b"Content-Length: 9\r\nExpect: 100-continue\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 100"
        assert server.stop() == 0


@pytest.mark.process
def test_two_servers_share_an_environment(project, model, server):
    project.object("clerk")
    model.script(says("Done."))

    def advertised_pid():
        return find_server(server.location) and json.loads(file.read_text())["pid"]

    file = project.root / ".server"
    with Server(project) as second:
        run = second.send("clerk", "Go", wait=False)
        assert server.get(f"/runs/{run['run_id']}/wait")["response"] == "Done."
        second.kill()
        wait_until(lambda: advertised_pid() == server.process.pid)
        second.start()
        assert server.stop() == 0
        assert advertised_pid() == second.process.pid


@pytest.mark.usefixtures("real_processes")
def test_the_client_sends_waits_answers_and_cancels(project, model, monkeypatch, gate):
    monkeypatch.setenv("PROMPT_OBJECTS_TOKEN", "open-sesame")
    project.object("clerk")
    model.script(calls("ask_human", question="Sure?"), says("Done."), says("Never.").until(gate))
    with Server(project) as server:
        client = find_server(server.location)
        note = Attachment("a.txt", "text/plain", b"milk")
        run = client.submit("clerk", "Go", attachments=[note], workdir=".", model="ollama:scripted")
        run = client.wait(run["run_id"])
        run_id, [request] = run["run_id"], run["requests"]
        assert model.requests[0].last.text.endswith("a.txt:\nmilk")
        assert client.run(run_id) == run
        assert client.respond(request["id"], "yes")["run_id"] == run_id
        assert client.wait(run_id)["response"] == "Done."
        events = client.events(run_id)
        assert [each["kind"] for each in events] == ["message", "question", "response", "answer"]
        assert client.events(run_id, after=events[-2]["id"]) == events[-1:]

        slow = client.submit("clerk", "Again")
        assert client.cancel(slow["run_id"])["status"] == "cancelled"
        with pytest.raises(errors.NotFound, match="Did you mean 'clerk'"):
            client.submit("clark", "Go")
        with pytest.raises(errors.Conflict):
            client.respond(request["id"], "no")
        with pytest.raises(errors.TooLarge):
            client.submit("clerk", "x" * 20_000_000)
        monkeypatch.delenv("PROMPT_OBJECTS_TOKEN")
        with pytest.raises(errors.Denied, match="PROMPT_OBJECTS_TOKEN"):
            client.run(run_id)
        server.kill()
        with pytest.raises(ServerGone):
            client.run(run_id)


@pytest.mark.process
def test_only_the_environments_own_server_is_found(project, server, tmp_path, pool, monkeypatch):
    file, location = project.root / ".server", server.location
    said = json.loads(file.read_text())
    assert find_server(location)
    copy = shutil.copytree(project.root, tmp_path / "copy", ignore=shutil.ignore_patterns(".state"))
    assert find_server(InspectedEnvironment(copy).location) is None

    server.kill()
    seen = []

    class Stranger(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(str(self.headers))
            self.send_error(404)

    monkeypatch.setenv("PROMPT_OBJECTS_TOKEN", "open-sesame")
    with HTTPServer(("127.0.0.1", 0), Stranger) as stranger, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        pool.submit(stranger.handle_request)
        for changed in (
            {"pid": os.getpid(), "port": stranger.server_port},
            {"pid": os.getpid(), "port": deaf.getsockname()[1]},
            {"port": None},
            {"host": "not an address"},
        ):
            file.write_text(json.dumps(said | changed))
            assert find_server(location) is None
    assert len(seen) == 1
    assert "open-sesame" not in seen[0]
    for broken in ("", "{", "[]", "{}"):
        file.write_text(broken)
        assert find_server(location) is None


def test_a_server_starts_without_the_code_of_cases_and_of_providers():
    code = "import sys, prompt_objects.interfaces.web.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"prompt_objects.features.evals", "pydantic_ai", "aiohttp", "mcp"} & set(loaded)


def test_the_client_loads_no_library():
    code = "import sys, prompt_objects.interfaces.web.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "fastapi", "sqlalchemy", "httpx2"} & set(loaded)

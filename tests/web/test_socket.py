import json
import socket
from contextlib import ExitStack

import pytest
from support.obedient_model import obey, orders
from support.server import Server
from support.waiting import PATIENCE
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from prompt_objects.testing import says

ASKS = orders(("ask_human", {"question": "Which?"}), then="Thanks.")


class Listener:
    def __init__(self, connection):
        self.connection, self.heard = connection, []
        self.snapshot = self.until(lambda _: True)

    def until(self, condition):
        while not condition(message := json.loads(self.connection.recv(PATIENCE))):
            self.heard.append(message)
        self.heard.append(message)
        return message

    def event(self, kind, run):
        def fits(message):
            return message.get("run_id") == run["run_id"] and kind_of(message) == kind

        return next(filter(fits, self.heard), None) or self.until(fits)

    def state(self, section, condition):
        return self.until(
            lambda m: section in m.get("changed", {}) and condition(m["changed"][section])
        )["changed"][section]

    def command(self, **command):
        self.connection.send(json.dumps(command))
        return self.until(lambda message: message["type"] in ("reply", "error"))

    @property
    def ids(self):
        return [each["id"] for each in self.heard if each["type"] == "event"]


def kind_of(message):
    return message["event"]["kind"] if message["type"] == "event" else None


@pytest.fixture
def listen():
    with ExitStack() as stack:

        def opened(server, query="", **options):
            url = f"ws://127.0.0.1:{server.port}/ws{query}"
            return Listener(stack.enter_context(connect(url, proxy=None, max_size=None, **options)))

        yield opened


def test_each_event_names_its_workspace(studio, listen):
    listener = listen(studio)
    studio.http.put("/api/env_data/key?workspace_session_id=a:b", json={"value": 1})
    run = studio.send("helper", "Hello", workspace_session_id="annex")
    assert listener.event("run_ended", run)["workspace_session_id"] == "annex"
    [stored] = (each for each in listener.heard if kind_of(each) == "data_changed")
    assert stored["workspace_session_id"] == "a:b"
    on_bus = studio.get("/events", workspace_session_id="annex")["events"]
    assert [each["run_id"] for each in on_bus] == [run["run_id"]] * 2
    assert studio.get("/events", workspace_session_id="a:b")["events"] == []


def test_joining_in_a_busy_moment_gives_each_newer_event_once(studio, listen, pool):
    busy = [pool.submit(studio.send, "helper", f"Job {number}") for number in range(30)]
    listeners = [listen(studio) for _ in range(3)]
    assert all(each.result()["status"] == "completed" for each in busy)
    last = studio.send("helper", "Last")
    for listener in listeners:
        assert listener.snapshot["type"] == "snapshot"
        end = listener.event("run_ended", last)["id"]
        assert listener.ids == list(range(listener.snapshot["cursor"] + 1, end + 1))


@pytest.mark.process
def test_a_client_that_was_away_misses_nothing_across_a_restart(project, model, listen):
    project.object("clerk")
    model.respond(obey)
    with Server(project) as server:
        before = listen(server)
        run = server.send("clerk", ASKS)
        before.event("asked", run)
        assert server.stop() == 0
        with pytest.raises(ConnectionClosed):
            before.until(lambda _: False)
        server.start()
        server.post(f"/requests/{run['requests'][0]['id']}/respond", response="This", wait=True)

        after = listen(server, f"?after={before.ids[-1]}")

        assert after.event("run_ended", run)["event"]["response"] == "Thanks."
    assert before.ids + after.ids == list(range(1, after.snapshot["cursor"] + 1))
    assert after.snapshot["state"]["runs"] == after.snapshot["state"]["requests"] == []


@pytest.mark.sweep
def test_a_client_that_does_not_read_holds_nobody_up(studio, listen):
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", studio.port))
    # With its queue full, it would wait ten seconds for the server's last frame.
    unhurried = {"max_queue": 1, "compression": None, "ping_interval": None, "close_timeout": 0}
    slow = listen(studio, sock=narrow, **unhurried)
    quick = listen(studio, max_queue=None)

    for number in range(16):  # far more than the buffers between them hold
        studio.http.put(f"/api/env_data/big{number}", json={"value": "x" * 900_000})
    run = studio.send("helper", "Still there?")

    assert quick.event("run_ended", run) == slow.event("run_ended", run)
    assert slow.ids == quick.ids


def test_a_reply_streams_also_to_one_who_joins_midway(studio, listen):
    studio.model.script(says("abcdefgh").in_chunks(2, pause=PATIENCE * 2))
    early = listen(studio)
    run = studio.send("helper", "Talk", wait=False)

    first = early.until(lambda message: message["type"] == "delta")
    joined = listen(studio).until(lambda message: message["type"] == "delta")

    studio.post(f"/runs/{run['run_id']}/cancel")
    assert (first["run_id"], first["text"], joined) == (run["run_id"], "abcd", first)


def test_it_can_submit_answer_and_cancel(studio, listen):
    client = listen(studio)
    message = {"target_po": "helper", "content": ASKS}
    answered, cancelled = (client.command(type="submit", id=i, message=message) for i in "ab")
    assert (answered["type"], answered["id"], cancelled["id"]) == ("reply", "a", "b")
    asked = client.event("asked", answered["run"])["event"]
    answer = {"type": "respond", "request_id": asked["request_id"], "response": "This"}

    assert client.command(**answer)["type"] == "reply"
    assert client.command(**answer)["status"] == 409
    stopped = client.command(type="cancel", run_id=cancelled["run"]["run_id"])

    assert client.event("run_ended", answered["run"])["event"]["response"] == "Thanks."
    assert stopped["run"]["status"] == "cancelled"


@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [
        ("{", 400, "Invalid JSON"),
        (b"\xff", 400, "Invalid JSON"),
        ("[" * 100_000, 400, "nests more than"),
        ('{"type": "dance"}', 400, "'submit', 'respond', 'cancel'"),
        ('{"type": "cancel"}', 400, "`run_id`"),
        ('{"type": "cancel", "run": "x"}', 400, "Did you mean 'run_id'?"),
        ('{"type": "cancel", "run_id": "x"}', 404, "There is no run"),
        ('{"type": "submit", "message": {"target_po": "helpr", "content": "x"}}', 404, "'helper'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_command_names_its_cause_and_the_socket_stays(studio, listen, sent, status, cause):
    client = listen(studio)
    client.connection.send(sent)
    refusal = client.until(lambda message: message["type"] == "error")
    assert (refusal["status"], cause in refusal["error"]) == (status, True), refusal
    assert client.command(type="cancel", id="next")["id"] == "next"


def test_state_follows_the_journal_and_the_files(studio, listen):
    client = listen(studio)
    run = studio.send("helper", ASKS)
    assert client.state("requests", bool)[-1]["question"] == "Which?"
    studio.post(f"/runs/{run['run_id']}/cancel")
    client.state("requests", lambda requests: not requests)

    broken = studio.project.write("objects/broken.md", "---\nname: [\n---\n")
    assert client.state("problems", bool)[0]["path"] == "objects/broken.md"
    broken.unlink()


@pytest.mark.parametrize("origin", ["https://example.com", "null", "http://localhost:1"])
def test_another_sites_page_gets_no_socket(studio, listen, origin):
    with pytest.raises(InvalidStatus) as refusal:
        listen(studio, origin=origin)
    assert refusal.value.response.status_code == 403
    assert listen(studio, origin=studio.url).snapshot["type"] == "snapshot"


def test_a_browser_trades_the_token_for_a_cookie(project, model, listen):
    with Server(project, PROMPT_OBJECTS_TOKEN="open-sesame") as server:
        with pytest.raises(InvalidStatus):
            listen(server)
        assert server.http.post("/api/login", json={"token": "open"}).status_code == 401
        assert server.http.get("/api/state").status_code == 401

        given = server.http.post("/api/login", json={"token": "open-sesame"}).headers["set-cookie"]

        assert "open-sesame" not in given
        assert {"HttpOnly", "SameSite=strict"} <= set(given.split("; "))
        assert server.http.get("/api/state").status_code == 200
        assert server.http.get("/api/state", headers={"origin": "null"}).status_code == 403
        cookie = {"cookie": given.partition(";")[0]}
        assert listen(server, additional_headers=cookie).snapshot["type"] == "snapshot"
        with pytest.raises(InvalidStatus):
            listen(server, additional_headers={"cookie": cookie["cookie"] + "0"})

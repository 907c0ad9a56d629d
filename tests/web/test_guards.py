import json
import socket
from contextlib import closing
from http.client import HTTPConnection

import httpx2
import pytest
from support.server import Server
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from prompt_objects.interfaces.web.app import create_app
from prompt_objects.interfaces.web.guards import Guards

MESSAGE = json.dumps({"target_po": "clerk", "content": "Hello"})
JSON = {"content-type": "application/json"}
FOREIGN = [
    {"origin": "https://example.com"},
    {"origin": "null"},
    {"origin": ""},
    {"origin": "http://localhost:1"},
    {"origin": "http://localhost.example.com"},
    {"origin": "http://127.0.0.1@example.com"},
    {"host": "example.com"},
    {"host": "example.com", "origin": "http://example.com"},
    {"host": "localhost.example.com"},
    {"host": "127.0.0.1.example.com:3000"},
    {"host": "[::1"},
]
NOT_JSON = [
    {},
    {"content-type": "text/plain"},
    {"content-type": "text/plain; application/json"},
    {"content-type": "application/x-www-form-urlencoded"},
    {"content-type": "multipart/form-data; boundary=x"},
]


@pytest.mark.parametrize("headers", [JSON | each for each in FOREIGN] + NOT_JSON, ids=str)
def test_a_foreign_or_non_json_write_starts_no_run(echo, headers):
    before = echo.get("/runs")
    reply = echo.http.post("/api/messages", content=MESSAGE, headers=headers)
    assert reply.status_code == 403
    assert any(word in reply.json()["error"] for word in ("Origin", "Host", "must be JSON"))
    assert echo.get("/runs") == before


@pytest.mark.parametrize("headers", FOREIGN, ids=str)
def test_a_foreign_page_can_neither_read_nor_preflight(echo, headers):
    for method in ("GET", "OPTIONS"):
        reply = echo.http.request(method, "/api/prompt_objects", headers=headers)
        assert reply.status_code == 403
        assert not [name for name in reply.headers if name.startswith("access-control")]


def test_our_own_page_and_plain_clients_get_in(echo):
    port = echo.port
    for headers in (
        {},
        {"origin": f"http://127.0.0.1:{port}"},
        {"host": f"LocalHost:{port}", "origin": f"http://localhost:{port}"},
        {"host": f"[::1]:{port}", "origin": f"http://[::1]:{port}"},
        {"content-type": "Application/JSON; charset=utf-8"},
    ):
        reply = echo.http.post("/api/messages", content=MESSAGE, headers=JSON | headers)
        assert (reply.status_code, reply.json()["response"]) == (200, "5")


def test_a_foreign_socket_upgrade_is_refused(echo):
    with pytest.raises(InvalidStatus) as refusal:
        connect(f"ws://127.0.0.1:{echo.port}/ws", origin="https://example.com", proxy=None)
    assert refusal.value.response.status_code == 403


@pytest.mark.parametrize("headers", [{}, *FOREIGN], ids=str)
async def test_only_our_own_upgrade_reaches_a_socket_route(headers):
    sent = []

    async def send(message):
        sent.append(message["type"])

    async def accepting(scope, receive, send):
        await send({"type": "websocket.accept"})

    given = {"host": "localhost:3000", "origin": "http://localhost:3000"} | headers
    scope = {
        "type": "websocket",
        "client": ("127.0.0.1", 1),
        "headers": [(k.encode(), v.encode()) for k, v in given.items()],
    }
    await Guards(accepting, loopback=True, token=None)(scope, None, send)
    assert sent == ["websocket.close" if headers else "websocket.accept"]


def test_a_token_that_is_set_is_needed_on_loopback_too(project, model):
    with Server(project, PROMPT_OBJECTS_TOKEN="open-sesame") as server:

        def status(path="/api/runs", **headers):
            return server.http.get(path, headers=headers).status_code

        assert status() == status("/frame/x/1") == status("/openapi.json") == 401
        for wrong in ("Bearer open-sesam", "Basic open-sesame", "Bearer", b"Bearer \xff"):
            assert status(authorization=wrong) == 401
        assert status(authorization="bearer open-sesame") == 200
        assert status(authorization="Bearer open-sesame", origin="null") == 403


@pytest.mark.parametrize(
    ("token", "headers", "status"),
    [
        ("sesame", {}, 401),
        ("sesame", {"host": "localhost"}, 401),
        ("sesame", {"authorization": "Bearer sesame"}, 200),
        ("sesame", {"authorization": "Bearer sesame", "origin": "https://agents.example"}, 200),
        ("sesame", {"authorization": "Bearer sesame", "origin": "https://example.com"}, 403),
        (None, {}, 401),
        (None, {"authorization": "Bearer "}, 401),
    ],
)
async def test_off_loopback_any_host_is_served_but_only_with_the_token(
    project, token, headers, status
):
    transport = httpx2.ASGITransport(create_app(project.open().app, loopback=False, token=token))
    async with httpx2.AsyncClient(transport=transport, base_url="http://agents.example") as http:
        assert (await http.get("/api/runs", headers=headers)).status_code == status


@pytest.mark.sweep
def test_a_message_may_be_5_mb_however_it_is_escaped(echo):
    def send(content):
        body = json.dumps({"target_po": "clerk", "content": content, "wait": False})
        return echo.http.post("/api/messages", content=body, headers=JSON)

    largest = "é" * (5 * 1024 * 512)
    accepted, refused = send(largest), send(largest + "x")
    assert (accepted.status_code, refused.status_code) == (202, 413)
    assert "5 MB" in refused.json()["error"]
    echo.post(f"/runs/{accepted.json()['run_id']}/cancel")


@pytest.mark.parametrize(
    "unfinished",
    [
        b"Content-Length: 10000000000\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n" + b"100000\r\n%b\r\n" % (b" " * 2**20) * 17,
    ],
    ids=["declared", "chunked"],
)
def test_a_body_past_the_limit_is_refused_before_it_ends(echo, unfinished):
    head = b"POST /api/messages HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", echo.port), timeout=60) as connection:
        connection.sendall(head + unfinished)
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_client_that_sends_all_before_it_reads_gets_the_refusal(echo):
    with closing(HTTPConnection("127.0.0.1", echo.port)) as connection:
        connection.request("PUT", "/api/env_data/k", bytes(2**25), JSON | {"connection": "close"})
        reply = connection.getresponse()
        assert reply.status == 413
        assert "a value may be 1 MB" in json.load(reply)["error"]

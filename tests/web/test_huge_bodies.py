"""JSON that would take far more memory than its size is refused before it is parsed."""

import json

import pytest
from websockets.sync.client import connect

JSON = {"content-type": "application/json"}
MESSAGE = '{"target_po": "clerk", "content": "\\\\\\"[\\\\", "output_schema": %s}'
SHAPES = {
    "objects": (lambda: "[" + "{}," * 1_000_000 + "0]", 413, "JSON values"),
    "numbers": (lambda: "[" + "0," * 1_000_000 + "0]", 413, "JSON values"),
    "texts": (lambda: "[" + '"",' * 1_000_000 + "0]", 413, "JSON values"),
    "keys": (lambda: "{" + '"":"",' * 600_000 + '"":0}', 413, "JSON values"),
    "lists in lists": (lambda: "[" * 1_000_000 + "]" * 1_000_000, 400, "nests more than 64"),
    "objects in objects": (lambda: '{"a":' * 5000 + "0" + "}" * 5000, 400, "nests more than 64"),
}


@pytest.mark.parametrize("path", ["/api/messages", "/api/workspaces", "/api/login", "/mcp"])
@pytest.mark.parametrize("shape", SHAPES)
def test_it_is_refused_on_any_route(echo, path, shape):
    value, status, cause = SHAPES[shape]
    reply = echo.http.post(path, content=MESSAGE % value(), headers=JSON)
    assert (reply.status_code, cause in reply.json()["error"]) == (status, True)


def test_in_chunks_or_in_utf_16(echo):
    body = MESSAGE % SHAPES["objects"][0]()
    in_chunks = (body[at : at + 9999].encode() for at in range(0, len(body), 9999))
    for content in (in_chunks, body.encode("utf-16")):
        reply = echo.http.post("/api/messages", content=content, headers=JSON)
        assert "over 100,000 JSON values" in reply.json()["error"]


def test_on_the_socket(echo):
    with connect(f"ws://127.0.0.1:{echo.port}/ws", proxy=None) as socket:
        socket.send(SHAPES["objects"][0]())
        error = next(each for each in map(json.loads, socket) if each["type"] == "error")
    assert error["status"] == 413


def test_the_same_inside_a_text_is_a_message(echo):
    content = '\\"[{},' * 110_000
    reply = echo.message("clerk", content, wait=False)
    assert reply.status_code == 202


def test_a_value_of_env_data_may_have_more(echo):
    value = [0] * 110_000
    body = json.dumps({"value": value}, separators=(",", ":"))
    assert echo.http.put("/api/env_data/dense", content=body, headers=JSON).json()["value"] == value
    body = f'{{"value": {SHAPES["objects"][0]()}}}'
    reply = echo.http.put("/api/env_data/dense", content=body, headers=JSON)
    assert "over 750,000 JSON values" in reply.json()["error"]

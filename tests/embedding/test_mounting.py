"""`asgi_app()` inside a user's app, with the routes that programs use: streams and pages."""

import json
import threading

import pytest
from mcp import Client
from support.mounting import mounted, server_sent, serving
from support.waiting import Clock
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from prompt_objects import PromptObjectsError
from prompt_objects.testing import calls, says

FOREIGN = {"Host": "app.example"}


def socket_url(http):
    return str(http.base_url.join("ws")).replace("http", "ws", 1)


@pytest.mark.parametrize("prefix", ["", "/api", "/a b/é"])
async def test_the_api_and_the_socket_work_under_any_prefix(project, model, prefix):
    project.object("clerk")
    model.script(says("[1]"))
    async with mounted(project.open(), prefix) as http:
        message = {"target_po": "clerk", "content": "Hi", "output_schema": {"type": "array"}}
        assert (await http.post("/api/messages", json=message)).json()["output"] == [1]
        async with connect(socket_url(http), proxy=None) as socket:
            assert json.loads(await socket.recv())["type"] == "snapshot"


async def test_an_mcp_client_gets_a_structured_answer_under_a_prefix(project, model):
    project.object("clerk")
    model.script(says("None."), says("[1]"))
    async with mounted(project.open()) as http, Client(f"{http.base_url}mcp") as client:
        message = {"po_name": "clerk", "message": "Hi", "output_schema": {"type": "array"}}
        result = await client.call_tool("send_message", message)
    assert result.structured_content["output"] == [1]


async def test_served_alone_it_opens_the_environment_for_this_machine_only(project):
    env = project.open()
    async with serving(env.asgi_app()) as http:
        assert env.app.is_open and (await http.get("/api/runs")).status_code == 200
        assert (await http.get("/api/runs", headers=FOREIGN)).status_code == 403
        # uvicorn takes a local proxy's word for who the client is.
        proxied = await http.get("/api/runs", headers={"X-Forwarded-For": "192.0.2.1"})
        assert proxied.status_code == 403 and "`authorize`" in proxied.json()["error"]
    assert not env.app.is_open


async def test_a_token_or_the_apps_own_check_lets_other_machines_in(project):
    async def is_admin(connection):
        return connection.headers.get("x-role") == "admin"

    for options, key, refused in [
        ({"token": "sesame"}, {"Authorization": "Bearer sesame"}, 401),
        ({"authorize": is_admin}, {"X-Role": "admin"}, 403),
    ]:
        async with mounted(project.open(), **options) as http:
            assert (await http.get("/api/runs")).status_code == refused
            assert (await http.get("/api/runs", headers=FOREIGN | key)).status_code == 200
            elsewhere = key | {"Origin": "https://other.example"}
            assert (await http.get("/api/runs", headers=elsewhere)).status_code == 403
            with pytest.raises(InvalidStatus):
                await connect(socket_url(http), proxy=None)
            async with connect(socket_url(http), additional_headers=key, proxy=None) as socket:
                assert "snapshot" in await socket.recv()
    with pytest.raises(PromptObjectsError, match="not empty"):
        project.open().asgi_app(token="")


async def test_an_object_cannot_reach_the_api_that_it_is_mounted_in(project, model):
    project.manifest(allow_hosts=["127.0.0.1"])
    project.object("fetcher", "http_get")
    async with mounted(env := project.open()) as http:
        model.script(calls("http_get", url=f"{http.base_url}api/requests"), says("No."))
        await env.send("fetcher", "Go")
    assert "own server" in model.requests[-1].results[0]


async def test_a_stream_resumes_after_its_last_event_id(project, model):
    project.object("clerk")
    gate = threading.Event()
    model.script(calls("ask_human", question="Who?"), says("Hello,\n\nAnn\r").until(gate))
    async with mounted(env := project.open()) as http:
        path = f"/api/runs/{(await env.submit('clerk', 'Go')).run_id}/stream"
        async with http.stream("GET", path) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            events = server_sent(response)
            first = [await anext(events) for _ in range(3)]
        await env.respond(first[2]["data"]["requests"][0]["id"], "Ann")
        async with http.stream("GET", path, headers={"Last-Event-ID": first[1]["id"]}) as response:
            gate.set()
            rest = [each async for each in server_sent(response)]
        listed = (await http.get(path.replace("stream", "events"))).json()["events"]
        again = await http.get(path, headers={"Last-Event-ID": rest[-1]["id"]})
        wrong = await http.get(path, headers={"Last-Event-ID": "soon"})
        missing = await http.get("/api/runs/nope/stream")
    assert first[2]["data"]["status"] == "waiting_for_human"
    assert [each["data"] for each in first + rest if each["event"] == "event"] == listed
    assert "".join(e["data"]["text"] for e in rest if e["event"] == "delta") == "Hello,\n\nAnn\r"
    assert (rest[-1]["event"], rest[-1]["data"]["status"]) == ("run", "completed")
    assert (again.status_code, wrong.status_code, missing.status_code) == (204, 400, 404)


async def test_the_pages_of_a_listing_add_up_to_it(project, model):
    project.object("clerk")
    model.respond(
        lambda seen: (
            calls("ask_human", question="Good?")
            if seen.results
            else calls("render_artifact", title=seen.last.text, html="<p>Hi</p>")
        )
    )
    listings = {
        "runs": "runs",
        "requests": "requests",
        "sessions": "sessions",
        "prompt_objects/clerk/sessions": "sessions",
        "events": "events",
        "bus/recent": "messages",
        "workspaces": "workspaces",
        "env_data": "entries",
        "artifacts": "artifacts",
        "search?q=page": "hits",
    }
    # The clock stands still, so no order can rest on times alone.
    async with mounted(env := project.open(clock=Clock())) as http:
        for number in range(5):
            await env.send("clerk", f"Page {number}", workspace=f"w{number}")
            await env.env_data.put(f"é{number}", number)
        for path, key in listings.items():
            url, paged, cursor = http.base_url.join(f"api/{path}"), [], ""
            whole = (await http.get(url)).json()
            while cursor is not None:
                query = {"count": 2, "cursor": cursor}
                page = (await http.get(url.copy_merge_params(query))).json()
                assert 0 < len(page[key]) <= 2, path
                paged = page[key] + paged if key in ("events", "messages") else paged + page[key]
                cursor = page.get("next_cursor")
            assert whole == {key: paged} and len(paged) >= 5, path
            for wrong in ("é", "W10", "WzEsMiwzXQ", "Wzk5OTk5OTk5OTk5OTk5OTk5OTk5OTk5LDFd"):
                refused = await http.get(url.copy_merge_params({"cursor": wrong}))
                assert refused.status_code == 400, (path, wrong)

        first = (await http.get("/api/runs?count=3")).json()
        await env.send("clerk", "Newer")
        second = (await http.get("/api/runs", params={"cursor": first["next_cursor"]})).json()
    assert [run["summary"] for run in second["runs"]] == ["Page 1", "Page 0"]

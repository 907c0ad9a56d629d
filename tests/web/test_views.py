"""The Ruby gem's routes, and the rest of what can be read."""

import json
import socket
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.server import Server
from support.waiting import wait_until

from prompt_objects.testing import calls, says

GEM_EXPORT = Path(__file__).parents[3] / "shared/ruby-gem/thread.json"
EVENT_KEYS = {"id", "session_id", "from", "to", "summary", "message", "timestamp"}


@pytest.fixture
def run(project, model, server):
    """A librarian asks a cataloguer, who stores a value."""
    project.object("librarian", "cataloguer", "read_file", description="At the desk", colour="red")
    project.object("cataloguer", model="ollama:other")
    model.script(
        calls("cataloguer", message="Where is 雪国?").using(10, 1),
        calls("set_env_data", key="folder", value={"row": 14}, short_description="It").using(20, 2),
        says("Row 14.").using(30, 3),
        says("It is in row 14.").using(40, 4),
    )
    return server.post("/prompt_objects/librarian/message", message="Find 雪国")


def test_the_environment_and_its_objects(project, server, run):
    project.write("objects/broken.md", "---\nname: broken\n")
    about = server.get("/environment")
    primitives = server.get("/primitives")["primitives"]
    assert about == {
        "name": "project",
        "path": str(project.root),
        "prompt_object_count": 2,
        "primitive_count": len(primitives),
        "manifest": {"name": "project"},
    }
    assert {tuple(each) for each in primitives} == {("name", "description")}
    assert "read_file" in [each["name"] for each in primitives]
    assert [each["path"] for each in server.get("/problems")["problems"]] == ["objects/broken.md"]

    _, summary = server.get("/prompt_objects")["prompt_objects"]
    detail = server.get("/prompt_objects/librarian")
    assert summary.pop("session_count") == 1
    assert summary.items() <= detail.items()
    assert (summary["description"], summary["status"]) == ("At the desk", "idle")
    assert [(c["name"], c["parameters"]["required"]) for c in summary["capabilities"]] == [
        ("cataloguer", ["message"]),
        ("read_file", ["path"]),
    ]
    assert "ask_human" in [each["name"] for each in detail["universal_capabilities"]]
    assert (detail["prompt"].strip(), detail["config"]["colour"]) == ("You are librarian.", "red")
    assert (detail["session_id"], detail["history_length"]) == (run["session_id"], 3)
    assert detail["sessions"] == server.get("/prompt_objects/librarian/sessions")["sessions"]
    [child] = server.get("/prompt_objects/cataloguer/sessions")["sessions"]
    assert (child["thread_type"], child["parent_po"]) == ("delegation", "librarian")


def test_frontmatter_that_json_has_no_form_for(project, server):
    odd = "a: .nan\nb: !!binary /w==\nc: 2026-01-02\nd: !!set {x}\n7: {[1]: !thing y}\n"
    project.write("objects/odd.md", f"---\ncapabilities: [nothing]\n{odd}---\nHello")
    project.write("manifest.yml", odd)
    assert server.get("/prompt_objects/odd")["config"]["c"] == "2026-01-02"
    assert server.get("/environment")["manifest"]["c"] == "2026-01-02"


def test_the_gems_message_route_continues_the_latest_thread(model, server, run):
    model.respond(lambda seen: says("Yes."))

    def thread(po_name="librarian", **options):
        return server.post(f"/prompt_objects/{po_name}/message", message="Hi", **options)[
            "session_id"
        ]

    assert (run["response"], run["po_name"]) == ("It is in row 14.", "librarian")
    server.send("librarian", "Mail", from_source="service:mail")
    assert thread() == run["session_id"] != thread(new_thread=True)
    created = server.post("/prompt_objects/librarian/sessions", name="Loans")
    assert created == {"success": True, "session_id": thread(), "name": "Loans"}
    assert thread(session_id=run["session_id"]) == run["session_id"]
    [delegation] = server.get("/prompt_objects/cataloguer/sessions")["sessions"]
    assert thread("cataloguer") != delegation["id"]
    assert server.http.post("/api/prompt_objects/librarian/sessions").json()["name"] is None


def test_events_usage_and_data_of_a_thread(model, server, run):
    thread = run["session_id"]
    model.script(says("Other."))
    server.send("cataloguer", "Unrelated")

    events = server.get(f"/events/session/{thread[:8]}")["events"]
    assert [(each["from"], each["to"]) for each in events] == [
        ("human", "librarian"),
        ("librarian", "cataloguer"),
        ("cataloguer", "set_env_data"),
        ("set_env_data", "cataloguer"),
        ("cataloguer", "librarian"),
        ("librarian", "human"),
    ]
    assert events[0].keys() == EVENT_KEYS | {"run_id", "kind"}
    assert run["event_count"] == 6
    assert server.get(f"/runs/{run['run_id']}/events", after=events[1]["id"]) == {
        "events": events[2:]
    }
    assert [each["message"] for each in server.get("/events", count=2)["events"]] == [
        "Unrelated",
        "Other.",
    ]
    latest = server.get("/bus/recent")["messages"][-1]
    assert (latest["from"], latest["content"]) == ("cataloguer", "Other.")

    spend = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110, "calls": 4}
    spend["estimated_cost_usd"] = run["usage"]["cost_usd"]
    assert server.get(f"/sessions/{thread}/usage", tree="true") == spend | {
        "session_id": thread,
        "include_tree": True,
        "by_model": {"scripted": spend},
    }
    assert server.get(f"/sessions/{thread}/usage")["total_tokens"] == 55

    data = server.get(f"/sessions/{events[1]['session_id']}/env_data")
    assert data["root_thread_id"] == thread
    assert [(e["key"], e["value"], e["stored_by"]) for e in data["entries"]] == [
        ("folder", {"row": 14}, "cataloguer")
    ]


def test_a_thread_and_its_export(server, run):
    thread = run["session_id"]
    shown = server.get(f"/prompt_objects/librarian/sessions/{thread}")
    assert list(shown) == ["id", "name", "po_name", "messages", "created_at", "updated_at"]
    assert [each["role"] for each in shown["messages"]] == [
        "user",
        "assistant",
        "tool",
        "assistant",
    ]
    assert server.http.get(f"/api/prompt_objects/cataloguer/sessions/{thread}").status_code == 404

    node = server.get(f"/sessions/{thread}/export", format="json")
    assert node["messages"] == shown["messages"]
    [child] = node["children"]
    assert child["messages"][0]["content"].endswith("---\nWhere is 雪国?")
    assert ("env_data" in node, "env_data" in child) == (True, False)

    markdown = server.get(f"/sessions/{thread}/export")
    assert markdown["format"] == "markdown"
    for part in ("# librarian\n", "## librarian → cataloguer", "It is in row 14.", '"row": 14'):
        assert part in markdown["content"]


def keys_of(value, path=""):
    """The path of every key, but not into what a model chose."""
    if isinstance(value, list):
        return {key for each in value for key in keys_of(each, path)}
    if not isinstance(value, dict) or path.endswith(("arguments", "value")):
        return set()
    return {
        key
        for name, v in value.items()
        for key in {f"{path}/{name}"} | keys_of(v, f"{path}/{name}")
    }


@pytest.mark.skipif(not GEM_EXPORT.exists(), reason="there is no export by the Ruby gem to compare")
def test_the_export_has_the_keys_of_the_gems(server, run):
    ours = server.get(f"/sessions/{run['session_id']}/export", format="json")
    assert keys_of(ours) == keys_of(json.loads(GEM_EXPORT.read_text()))


def test_markup_in_a_markdown_export_stays_text(project, model, server):
    markup = "<script>x</script> [a](b) **c** _d_"
    project.object("clerk")
    model.script(calls("think", thought=f"```\n{markup}"), says(f"````\n{markup}"))
    thread = server.post("/prompt_objects/clerk/sessions", name=markup)["session_id"]
    server.send("clerk", f"```\n# {markup}", thread_id=thread, from_source=markup)
    server.http.put("/api/env_data/<b>", json={"value": markup, "short_description": markup})

    page = MarkdownIt().render(server.get(f"/sessions/{thread}/export")["content"])
    assert page.count("&lt;script&gt;x&lt;/script&gt; [a](b) **c** _d_") == 7
    assert not [tag for tag in ("<script", "<a ", "<em", "<b>") if tag in page]


def test_workspaces_keep_their_data_apart(server):
    assert [each["id"] for each in server.get("/workspaces")["workspaces"]] == ["default"]
    assert server.post("/workspaces", id="lab/1") == server.post("/workspaces", id="lab/1")
    lab = {"workspace_session_id": "lab/1"}

    def put(key, params=None, **body):
        return server.http.put(f"/api/env_data/{key}", params=params, json=body).json()

    put("notes/a", lab, value=1, short_description="First")
    entry = put("notes/a", lab, value=None)
    put("other", lab, value=2)
    put("notes/a", value="default's")
    assert (entry["value"], entry["short_description"]) == (None, "First")
    assert server.get("/env_data", prefix="notes/", **lab) == {"entries": [entry]}
    assert server.get("/env_data/notes/a", **lab) == entry

    deletions = [server.http.delete("/api/env_data/notes/a", params=lab) for _ in range(2)]
    assert [each.status_code for each in deletions] == [200, 404]
    assert server.get("/env_data/notes/a")["value"] == "default's"


def test_timers_services_and_diagnostics(project, model, server):
    project.object("watcher", autonomous="1h")
    project.write(
        "services/mail.py",
        """
        from prompt_objects import service

        @service
        async def mail():
            raise OSError("no post today")
        """,
    )
    model.script(says("A private remark."))
    assert server.post("/timers/watcher/pause")["paused"] is True
    [timer] = server.get("/timers")["timers"]
    assert (timer["po_name"], timer["schedule"], timer["paused"]) == ("watcher", "every 1h", True)
    tick = server.post("/timers/watcher/run")
    assert server.get(f"/runs/{tick['run_id']}/wait")["response"] == "A private remark."
    assert server.post("/timers/watcher/resume")["paused"] is False

    error = wait_until(lambda: server.get("/services")["services"][0]["last_error"])
    assert "no post today" in error
    diagnostics = server.get("/diagnostics")
    assert diagnostics["runs"]["by_status"] == {"completed": 1}
    assert [each["port"] for each in diagnostics["processes"]] == [server.port]
    assert "private remark" not in json.dumps(diagnostics)


def test_models_on_offer_and_what_is_missing(project, model):
    model.ollama_models = ["scripted", "tiny"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        nowhere = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        with Server(project, OPENAI_API_KEY="", PROMPT_OBJECTS_BASE_URL=nowhere) as server:
            listing = server.get("/models")
    offers = {each["name"]: each for each in listing["providers"]}
    assert listing["current"] == "ollama:scripted"
    assert offers["ollama"]["models"] == ["scripted", "tiny"]
    assert (offers["openai"]["missing"], offers["gemini"]["missing"]) == ("OPENAI_API_KEY", None)
    assert "gpt-6-luna" in offers["openai"]["models"]
    assert (offers["compatible"]["models"], bool(offers["compatible"]["problem"])) == ([], True)


@pytest.mark.sweep
def test_the_reference_describes_every_reply(echo):
    api = echo.http.get("/openapi.json").json()
    for path, operations in api["paths"].items():
        for operation in operations.values():
            responses = operation["responses"]
            assert "422" not in responses
            bodies = [each for r in responses.values() for each in r.get("content", {}).values()]
            assert all(body.get("schema") or body["itemSchema"] for body in bodies), path
    assert "from" in api["components"]["schemas"]["BusEvent"]["required"]


def test_a_working_directory_that_is_missing_is_a_problem(project, server):
    project.manifest(workdir="../gone")
    for route in ("/problems", "/state"):
        [problem] = server.get(route)["problems"]
        assert problem["path"] == "manifest.yml"
        assert "gone is not a folder" in problem["message"]
    (project.root.parent / "gone").mkdir()
    assert server.get("/problems")["problems"] == []

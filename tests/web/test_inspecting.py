"""What the Transcript, the Run Debugger and the Semantic Loom read."""

from base64 import b64encode

import pytest
from support.obedient_model import orders, render

PNG = b"\x89PNG\r\n\x1a\n picture"


def sets(key, value):
    return ("set_env_data", {"key": key, "value": value, "short_description": "x"})


def test_a_transcript_pages_both_ways(studio):
    thread = studio.send("helper", "Message 0")["thread_id"]
    for number in range(1, 5):
        studio.send("helper", f"Message {number}", thread_id=thread)
    url = f"/sessions/{thread}/transcript"
    whole, last = studio.get(url), studio.get(url, count=6)
    earlier = studio.get(url, count=9, before=last["events"][0]["id"])
    middle = studio.get(url, count=3, after=whole["events"][2]["id"])

    said = [each["event"]["content"] for each in whole["events"] if "content" in each["event"]]
    assert said == [f"Message {number}" for number in range(5)]
    assert earlier["events"] + last["events"] == whole["events"]
    assert middle["events"] == whole["events"][3:6]
    goes_on = [(page["older"], page["newer"]) for page in (whole, last, earlier, middle)]
    assert goes_on == [(False, False), (True, False), (False, True), (True, True)]


def test_threads_are_titled_by_name_or_first_message(studio, workspace):
    studio.post("/prompt_objects/lead/sessions", name="Plans", **workspace)
    studio.send("lead", task := orders(("maker", {"message": "Delegated"})), **workspace)
    titles = [each["title"] for each in studio.get("/sessions", **workspace)["sessions"]]
    assert sorted(titles) == ["Delegated", task, "Plans"]
    assert len(studio.get("/sessions", roots_only=True, **workspace)["sessions"]) == 2


@pytest.mark.parametrize("phrase", ["ZOÉ said", '"50%_off"', "c:\\new", "a.*(b", "雪国"])
def test_search_finds_text_as_it_was_typed(studio, workspace, phrase):
    studio.send("helper", "Something else: a b, 50 off", **workspace)
    run = studio.send("maker", 'Zoé\n said "50%_off" C:\\new a.*(b 雪国', **workspace)

    hits = studio.get("/search", q=phrase, **workspace)["hits"]

    assert [(each["speaker"], each["thread_id"]) for each in hits] == [
        ("maker", run["thread_id"]),
        ("human", run["thread_id"]),
    ]
    assert hits[0]["match"].lower().split() == phrase.lower().split()
    assert studio.get("/search", q=phrase, po_name="helper", **workspace)["hits"] == []


def test_search_passes_over_what_nobody_said(studio):
    studio.send("helper", "Hello")
    assert studio.get("/search", q="run_queued")["hits"] == []


@pytest.mark.parametrize(("data", "served_as"), [(PNG, "image/png"), (b"<script>", "text/plain")])
def test_an_attachment_is_served_as_a_picture_or_as_text(studio, data, served_as):
    attached = {"name": "a.png", "media_type": "image/png", "data": b64encode(data).decode()}
    run = studio.send("helper", "Look", attachments=[attached])
    [image] = studio.get(f"/sessions/{run['thread_id']}/transcript")["events"][0]["event"]["images"]

    reply = studio.http.get(f"/api/blobs/{image['blob']}")

    assert (reply.content, reply.headers["content-type"].partition(";")[0]) == (data, served_as)
    assert reply.headers["x-content-type-options"] == "nosniff"
    assert reply.headers["cross-origin-resource-policy"] == "same-origin"


def test_a_timeline_has_the_whole_tree_with_its_effects(studio, workspace):
    work = orders(sets("plan", 1), render("Plan", "x"), ("read_file", {"path": "none"}))
    run = studio.send("lead", orders(("maker", {"message": work})), **workspace)

    timeline = studio.get(f"/runs/{run['run_id']}/timeline")

    child = timeline["runs"][1]["run_id"]
    shown = ("po_name", "name", "status", "effects", "child_run_ids")
    calls = [[s[key] for key in shown] for s in timeline["steps"] if s["kind"] == "call"]
    assert calls == [
        ["lead", "maker", "ok", [], [child]],
        ["maker", "set_env_data", "ok", ["wrote plan"], []],
        ["maker", "render_artifact", "ok", ["rendered Plan"], []],
        ["maker", "read_file", "error", [], []],
    ]
    tokens = sum(step["tokens"]["input"] for step in timeline["steps"] if step["tokens"])
    assert tokens == run["usage"]["input_tokens"] > 0
    assert studio.get(f"/runs/{child}/timeline") == timeline


def test_a_step_shows_what_the_model_was_sent_and_the_definition_as_it_was(studio):
    source = studio.project.object("fickle", body="First prompt.").read_text()
    thread = studio.send("fickle", "Earlier")["thread_id"]
    run = studio.send("fickle", orders(("think", {"thought": "Hm"})), thread_id=thread)
    sent = studio.model.requests[-1]
    studio.project.object("fickle", body="Second prompt.")
    studio.send("fickle", "Later", thread_id=thread)
    steps = studio.get(f"/runs/{run['run_id']}/timeline")["steps"]

    details = [studio.get(f"/runs/{run['run_id']}/steps/{step['id']}") for step in steps]

    assert [step["kind"] for step in steps] == ["message", "model", "call", "model", "ending"]
    assert {each["definition"] for each in details} == {source}
    context = details[3]["context"]
    assert (context["system"], [t["name"] for t in context["tools"]]) == (sent.system, sent.tools)
    texts = [t["results"][0]["text"] if t["results"] else t["text"] for t in context["turns"]]
    assert texts == [each.text for each in sent.messages]
    assert details[2]["events"][0]["event"]["arguments"] == {"thought": "Hm"}


def test_each_context_of_a_thread_that_was_summarised_is_what_was_sent(studio):
    studio.project.object("windy", universals=[], limits={"context_tokens": 2000})
    thread = studio.post("/prompt_objects/windy/sessions")["session_id"]
    earlier = len(studio.model.requests)
    runs = [studio.send("windy", f"{n} " * 400, thread_id=thread)["run_id"] for n in range(20)]

    steps = [s for run in runs for s in studio.get(f"/runs/{run}/timeline")["steps"] if s["tokens"]]
    contexts = [studio.get(f"/runs/{s['run_id']}/steps/{s['id']}")["context"] for s in steps]

    assert [step["kind"] for step in steps].count("summary") > 1
    shown = ["".join(turn["text"] for turn in each["turns"]) for each in contexts]
    sent = ["".join(m.text for m in each.messages) for each in studio.model.requests[earlier:]]
    assert [text.replace("\n", "") for text in shown] == [text.replace("\n", "") for text in sent]


def test_a_waiting_step_and_a_cancelled_one(studio):
    studio.project.object("boss", "shell")
    studio.project.object("shell", "run_command")
    needs_approval = orders(("run_command", {"command": "true"}))
    run = studio.send("boss", orders(("shell", {"message": needs_approval})))

    def statuses():
        steps = studio.get(f"/runs/{run['run_id']}/timeline")["steps"]
        return [(s["name"], s["status"]) for s in steps if s["kind"] in ("call", "ending")]

    assert [name for name, status in statuses() if status in ("waiting", "running")] == [
        "shell",
        "run_command",
    ]
    studio.post(f"/runs/{run['run_id']}/cancel")
    assert statuses() == [(name, "error") for name in ("shell", "run_command", *["cancelled"] * 2)]


def test_the_loom_has_only_what_happened_and_each_edge_its_runs(studio):
    studio.project.object("weaver", "helper", "read_file", "list_files")
    assert studio.get("/prompt_objects/weaver/loom")["edges"] == []
    reads = ("helper", {"message": orders(("get_env_data", {"key": "yarn"}))})
    work = orders(sets("yarn", 1), reads, ("list_files", {}), render("Cloth", "x"))
    runs = [studio.send("weaver", work)["run_id"] for _ in range(2)]

    edges = studio.get("/prompt_objects/weaver/loom")["edges"]

    assert [(e["po_name"], e["kind"], e["target"], e["count"]) for e in edges] == [
        ("weaver", "delegates", "helper", 2),
        ("weaver", "calls", "list_files", 2),
        ("weaver", "writes", "yarn", 2),
        ("helper", "reads", "yarn", 2),
        ("weaver", "renders", "Cloth", 2),
    ]
    listed = studio.get("/prompt_objects/weaver/loom/runs", kind="writes", target="yarn")["runs"]
    assert [each["run_id"] for each in listed] == runs[::-1]

    asks = ("helper", {"message": orders(("ask_human", {"question": "Wool?"}))})
    waiting = studio.send("weaver", orders(asks))
    listed = studio.get("/prompt_objects/weaver/loom/runs", kind="delegates", target="helper")
    assert [each["status"] for each in listed["runs"]] == ["waiting_for_human", *["completed"] * 2]
    studio.post(f"/runs/{waiting['run_id']}/cancel")

import pytest
from support.obedient_model import obey, orders, render
from support.server import Server

from prompt_objects.runtime.artifacts import SENDS_A_MINUTE, UNATTENDED_SENDS


def rendered(server, workspace, *steps, po="maker"):
    """The run, and the workspace's artifacts after it."""
    run = server.send(po, orders(*steps), **workspace)
    return run, server.get("/artifacts", **workspace)["artifacts"]


def send(server, artifact, message="Clicked", **options):
    url = f"/api/artifacts/{artifact['id']}/send"
    return server.http.post(url, json={"message": message, **options})


def ended(server, reply):
    assert reply.status_code == 202, reply.text
    return server.get(f"/runs/{reply.json()['run_id']}/wait")


def test_replace_makes_a_revision_and_version_another_artifact(studio, workspace):
    steps = render("Board", "one"), render("Board", "two"), render("Board", "3", mode="version")
    run, (third, second) = rendered(studio, workspace, *steps)

    assert [(each["html"], each["revision"]) for each in (second, third)] == [("two", 2), ("3", 3)]
    provenance = (second["owner_po"], second["owner_thread_id"], second["producing_run_id"])
    assert provenance == ("maker", run["thread_id"], run["run_id"])
    first = studio.get(f"/artifacts/{second['id']}", revision=1)
    assert (first["html"], [each["revision"] for each in first["revisions"]]) == ("one", [2, 1])

    assert studio.http.delete(f"/api/artifacts/{second['id']}").status_code == 204
    assert studio.get("/artifacts", **workspace)["artifacts"] == [third]
    assert studio.http.get(f"/frame/{second['id']}/1").status_code == 404


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (render(" ", "x"), "title must have"),
        (render("T", " "), "`html` is empty"),
        (render("T", "x", mode="append"), "replace"),
        (render("T", "x", data_keys=list("k" * 51)), "at most 50"),
    ],
)
def test_the_model_reads_why_nothing_was_rendered(studio, workspace, step, cause):
    run, artifacts = rendered(studio, workspace, step)
    assert (run["status"], artifacts) == ("completed", [])
    assert cause in studio.model.requests[-1].results[0]


def test_a_send_reaches_the_delegate_and_the_thread_that_rendered_it(studio, workspace):
    task = ("maker", {"message": orders(render("Poll", "<p>?</p>"))})
    root, [poll] = rendered(studio, workspace, task, po="lead")

    run = ended(studio, send(studio, poll, "Yes", by_person=True, client_request_id="vote"))
    again = send(studio, poll, "Yes", by_person=True, client_request_id="vote").json()

    assert (run["po_name"], run["source"]) == ("maker", "artifact:Poll")
    assert run["thread_id"] == poll["owner_thread_id"] != root["thread_id"]
    assert run["response"].endswith("Yes")
    assert any(each.calls for each in studio.model.requests[-1].messages)
    [action] = studio.get(f"/artifacts/{poll['id']}")["actions"]
    assert (action["by_person"], action["run"], again["run_id"]) == (True, run, run["run_id"])


def test_an_artifact_that_sends_on_load_cannot_loop(studio, workspace):
    _, [artifact] = rendered(studio, workspace, render("Loop", "x"))
    for number in range(UNATTENDED_SENDS):
        ended(studio, send(studio, artifact, orders(render(f"Loop {number}", "x"))))
        artifact = studio.get("/artifacts", **workspace)["artifacts"][0]
    runs = studio.get("/runs", **workspace)

    refusal = send(studio, artifact)

    assert (refusal.status_code, studio.get("/runs", **workspace)) == (429, runs)
    assert "looks like a loop" in refusal.json()["error"]
    studio.send("helper", "A person is here", **workspace)
    assert ended(studio, send(studio, artifact))["status"] == "completed"


def test_even_clicks_have_a_rate(studio, workspace):
    run, [artifact] = rendered(studio, workspace, render("Button", "x"))
    # An open question holds the thread, so the sends only queue.
    studio.send("maker", orders(("ask_human", {"question": "?"})), thread_id=run["thread_id"])
    statuses = [send(studio, artifact, by_person=True).status_code for _ in range(61)]
    assert statuses == [202] * SENDS_A_MINUTE + [429]


def test_sends_draw_on_the_daily_budget(project, model, workspace):
    project.object("maker")
    project.manifest(limits={"daily_model_calls": 1})
    model.respond(obey)
    with Server(project) as server:
        _, [artifact] = rendered(server, workspace, render("Button", "x"))
        first, second = (ended(server, send(server, artifact, by_person=True)) for _ in range(2))
        spend = server.get("/state")["spend"]
        assert server.send("maker", "A person is not held back")["status"] == "completed"
    assert (first["status"], second["error"]["code"]) == ("completed", "limit")
    assert (spend["unattended_today"]["model_calls"], spend["today"]["model_calls"]) == (1, 3)


def test_it_gets_the_values_that_it_named_and_no_others(studio, workspace):
    _, [artifact] = rendered(studio, workspace, render("D", "x", data_keys=["a", "job_*", "none"]))
    for key in ("a", "ab", "job_1", "jobs", "JOB_2", "private"):
        studio.http.put(f"/api/env_data/{key}", json={"value": key}, params=workspace)
    studio.http.put("/api/env_data/none", json={"value": "of another workspace"})
    assert studio.get(f"/artifacts/{artifact['id']}/data")["data"] == {"a": "a", "job_1": "job_1"}


def test_it_sets_only_the_ui_keys_that_it_named_and_only_for_a_person(studio, workspace):
    _, [panel] = rendered(studio, workspace, render("Panel", "x", data_keys=["ui:a*", "total"]))
    url = f"/api/artifacts/{panel['id']}/data"

    def status(key, value=1, by_person=True):
        body = {"key": key, "value": value, "by_person": by_person}
        return studio.http.post(url, json=body).status_code

    assert [status("total"), status("ui:b"), status("ui:a2", by_person=False)] == [403] * 3
    assert (status("ui:a3", "x" * 11_000), status("ui:a1", [True])) == (413, 204)
    assert studio.http.get(url).json() == {"data": {"ui:a1": [True]}}


def test_the_object_learns_of_a_render_error_once(studio, workspace):
    run, [artifact] = rendered(studio, workspace, render("Chart", "<Broken"))
    for message in ("ReferenceError: d3 is not defined", "from a second window"):
        studio.http.post(f"/api/artifacts/{artifact['id']}/errors", json={"message": message})
    assert len(studio.get("/runs", **workspace)["runs"]) == 1

    told, later = (studio.send("maker", "Well?", thread_id=run["thread_id"]) for _ in range(2))

    assert studio.get(f"/artifacts/{artifact['id']}")["error"].endswith("d3 is not defined")
    assert "'Chart' failed in the browser: ReferenceError: d3 is not defined]" in told["response"]
    assert later["response"] == "Heard: Well?"


def test_a_frame_is_sandboxed_by_its_own_header(studio, workspace):
    _, [artifact] = rendered(studio, workspace, render("</title><i>", "<p>Hello</p>"))
    frame = studio.http.get(f"/frame/{artifact['id']}/1")
    policy = frame.headers["content-security-policy"].split("; ")
    assert policy[:2] == ["sandbox allow-scripts allow-forms", "default-src 'none'"]
    assert not [each for each in policy if each.startswith(("connect-src", "frame-src"))]
    assert "<title>&lt;/title&gt;&lt;i&gt;</title>" in frame.text


def test_heads_revisions_and_actions_are_listed_in_pages(studio, workspace):
    def pages(path, key, **query):
        first = studio.get(path, count=1, **query)
        second = studio.get(path, count=1, cursor=first["next_cursor"], **query)
        assert "next_cursor" not in second
        return first[key] + second[key]

    rendered(studio, workspace, render("Other", "x"), render("Board", "one"))
    _, [board, _] = rendered(studio, workspace, render("Board", "two"), po="helper")
    for message in ("First", "Second"):
        ended(studio, send(studio, board, message))

    path = f"/artifacts/{board['id']}"
    heads = pages("/artifact_heads", "artifacts", **workspace)
    assert [each["title"] for each in heads] == ["Board", "Other"]
    assert [each["revision"] for each in pages(f"{path}/revisions", "revisions")] == [2, 1]
    assert [a["run"]["summary"] for a in pages(f"{path}/actions", "actions")] == ["Second", "First"]
    lasts = studio.get("/artifact_heads/by_object", **workspace)["artifacts"]
    assert [(each["owner_po"], each["title"], each["revision"]) for each in lasts] == [
        ("helper", "Board", 2),
        ("maker", "Board", 1),
    ]

"""A search over HTTP: stopped, taken up after a restart, applied, and seen in the commits."""

from support import colours
from support.server import Server
from support.waiting import wait_until

SEARCH, SCORES = "/prompt_objects/painter/search", "/prompt_objects/painter/scores"


def ended(server):
    return wait_until(lambda: not (state := server.get(SEARCH))["running"] and state)


def test_a_search_outlasts_a_restart_and_is_applied_once(project, model, gate):
    file = colours.install(project, model, rows=15)
    old = file.read_text()
    # The held-out rows are answered, and then the model is slow.
    model.respond(
        lambda seen: colours.reply(seen).until(gate) if is_late() else colours.reply(seen)
    )

    def is_late():
        return len(model.requests) > plan["held_out_rows"]

    def status(path, **body):
        return server.http.post(f"/api{path}", json=body).status_code

    with Server(project) as server:
        plan = server.post(f"{SEARCH}/plan", seed=3)
        assert not model.requests and server.get(SEARCH)["search"] is None
        assert status(SEARCH, examples=str(project.write("../a.csv", "a,b"))) == 404
        stopped = server.post(SEARCH, seed=3)["search"]["id"]
        assert (status(SEARCH), status("/improve", po_name="painter")) == (409, 409)
        wait_until(is_late)
        server.http.delete(f"/api{SEARCH}")
        assert status(f"{SEARCH}/apply", search_id=stopped) == 400
    gate.set()

    with Server(project) as server:
        last, paid = server.get(SEARCH)["search"], len(model.requests)
        assert (last["options"], last["improvement"]) == ({"seed": 3}, None)
        found = server.post("/improve", po_name="painter", dry_run=True, seed=3)
        assert found["outcome"] == "found" and file.read_text() == old
        first = {each.messages[0].text for each in model.requests[: plan["held_out_rows"]]}
        again = [each for each in model.requests[paid:] if each.messages[0].text in first]
        assert len(again) == len(first), "They are run with the new prompt alone."

        chosen = {"search_id": server.get(SEARCH)["search"]["id"]}
        assert status(f"{SEARCH}/apply", search_id=stopped) == 409
        file.write_text(f"{old}Mine.")
        assert status(f"{SEARCH}/apply", **chosen) == 409
        assert server.get(SCORES)["versions"] == [{"commit": None, "scores": []}]
        file.write_text(old)
        for _ in range(2):
            server.post(f"{SEARCH}/apply", **chosen)
            state = ended(server)
        assert state["file"] == "new" and file.read_text() == found["edit"]["new"]

        server.post(f"/history/{state['search']['improvement']['commit']}/revert")
        page = server.get(SCORES, count=2)
        versions = page["versions"] + server.get(SCORES, cursor=page["next_cursor"])["versions"]
        assert [[kept["score"] for kept in each["scores"]] for each in versions] == [
            [found[when]] for when in ("before", "after", "before")
        ]

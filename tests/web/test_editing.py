"""What the Browser, the Floor and the model picker change."""

import pytest
from support.server import Server, succeeded
from support.waiting import wait_until

from prompt_objects.testing import fails, says


def save(server, source, text):
    body = {"path": source["path"], "version": source["version"], "text": text}
    return server.http.put("/api/source", json=body)


def test_an_object_is_created_edited_reverted_and_deleted(studio):
    first = studio.post("/prompt_objects", name="poet", prompt="Rhyme.", capabilities=["helper"])
    succeeded(save(studio, first, first["text"].replace("Rhyme.", "Never rhyme.")))
    studio.send("poet", "Go")
    assert "Never rhyme." in studio.model.requests[-1].system

    edit, creation = studio.get("/history", po_name="poet")["commits"]
    assert "-Rhyme.\n+Never rhyme." in studio.get(f"/history/{edit['hash']}")["diff"]
    studio.post(f"/history/{edit['hash']}/revert")
    assert studio.get("/source", path=first["path"]) == first

    assert studio.http.delete("/api/prompt_objects/poet").status_code == 204
    assert studio.message("poet", "Go").status_code == 404
    assert creation in studio.get("/history")["commits"]


def test_a_save_over_a_newer_version_is_refused(studio):
    file = studio.project.object("shared")
    opened = studio.get("/source", path="objects/shared.md")
    file.write_text(newer := f"{opened['text']}From an editor.\n")
    reply = save(studio, opened, "Mine.")
    assert (reply.status_code, file.read_text()) == (409, newer)
    assert "has changed since you opened it" in reply.json()["error"]


def test_text_that_would_not_load_is_not_saved_and_a_broken_file_can_be_mended(studio):
    file = studio.project.write("objects/broken.md", broken := "---\nname: [\n---\nHi\n")
    opened = studio.get("/source", path="objects/broken.md")
    draft = "---\ndescription: x\nlimits: 7\n---\nHi\n"
    [problem] = studio.post("/source/validate", path=opened["path"], text=draft)["problems"]

    assert (opened["problems"][0]["severity"], problem["line"]) == ("error", 3)
    assert (save(studio, opened, draft).status_code, file.read_text()) == (400, broken)
    assert succeeded(save(studio, opened, "Hi\n"))["po_name"] == "broken"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_save_keeps_the_files_encoding_and_line_ends(studio, encoding):
    file = studio.project.root / "objects" / "windows.md"
    file.write_bytes("Café\r\none\r\n".encode(encoding))
    opened = studio.get("/source", path="objects/windows.md")
    succeeded(save(studio, opened, opened["text"].replace("one\n", "two\n")))
    assert file.read_bytes() == "Café\r\ntwo\r\n".encode(encoding)


@pytest.mark.parametrize(
    "path", ["journal.db", ".git/config", "../work", "objects/../manifest.yml"]
)
def test_only_definitions_open(studio, path):
    assert studio.http.get("/api/source", params={"path": path}).status_code == 404
    assert save(studio, {"path": path, "version": "x"}, "x").status_code == 404


def test_python_that_runs_in_process_is_only_shown(studio):
    file = studio.project.write("primitives/_shared.py", "X = 1\n")
    opened = studio.get("/source", path="primitives/_shared.py")
    assert (opened["editable"], save(studio, opened, "X = 2\n").status_code) == (False, 400)
    assert file.read_text() == "X = 1\n"


@pytest.mark.parametrize(("name", "status"), [("../x", 400), ("helper", 409), ("read_file", 409)])
def test_a_name_that_cannot_be_had(studio, name, status):
    assert studio.http.post("/api/prompt_objects", json={"name": name}).status_code == status


def test_capabilities_of_each_kind_are_added_and_removed(studio):
    original = studio.project.object("learner").read_text()
    url = "/api/prompt_objects/learner/capabilities"

    def held():
        offers = studio.get("/capabilities", po_name="learner")["capabilities"]
        return {each["name"]: each["kind"] for each in offers if each["held"]}

    before = held()
    for method, name in (("PUT", "read_file"), ("PUT", "helper"), ("DELETE", "think")):
        succeeded(studio.http.request(method, f"{url}/{name}"))
    assert held().items() ^ before.items() == {
        ("read_file", "stdlib"),
        ("helper", "object"),
        ("think", "universal"),
    }
    for method, name in (("DELETE", "read_file"), ("DELETE", "helper"), ("PUT", "think")):
        last = succeeded(studio.http.request(method, f"{url}/{name}"))
    assert last["text"] == original
    assert "Did you mean 'read_file'?" in studio.http.put(f"{url}/read_fil").json()["error"]


def test_the_layout_is_changed_a_station_at_a_time(studio):
    box = {"x": -10.5, "y": 0, "width": 300, "height": 200}
    for moves in ({"lead": box, "maker": box}, {"maker": None, "helper": box}):
        succeeded(studio.http.patch("/api/layout", json={"stations": moves}))
    assert studio.get("/state")["layout"] == {"stations": {"lead": box, "helper": box}}


@pytest.mark.process
def test_the_first_run_and_the_picker(project, model):
    project.object("clerk")
    project.write("manifest.yml", "name: project  # mine\n")
    unset = {name: "" for name in model.environ() if name.endswith(("_KEY", "_MODEL"))}
    key = model.environ()["OPENAI_API_KEY"]

    with Server(project, **unset) as server:
        picked = succeeded(server.http.put("/api/model", json={"model": "openai:gpt-4.1"}))
        assert (picked["chosen_by"], picked["missing"]) == ("manifest", "OPENAI_API_KEY")
        manifest = (project.root / "manifest.yml").read_text()
        assert manifest == "name: project  # mine\nmodel: openai:gpt-4.1\n"

        def set_up(reply):
            model.script(reply)
            server.post("/setup", model="openai:gpt-4.1", key=key)
            return wait_until(lambda: (p := server.get("/setup"))["stage"] != "testing" and p)

        refused = set_up(fails(401, f"Incorrect key {key}"))
        assert (refused["stage"], server.get("/model")) == ("failed", picked)
        assert set_up(says("Ready"))["stage"] == "done"

        cleared = succeeded(server.http.put("/api/model", json={"model": None}))
        assert (cleared["current"], cleared["chosen_by"]) == ("openai:gpt-4.1", "setup")
        model.script(says("Hello"))
        assert server.send("clerk", "Hi")["response"] == "Hello"
        assert key not in f"{refused} {server.get('/state')} {server.output}"

"""The whole history: searched, paged, and a way back for what was deleted."""

from support.folders import git
from support.server import Server


def deleted(server):
    return {each["name"]: each for each in server.get("/deleted")["deleted"]}


def restore(server, deletion):
    return server.http.post(f"/api/deleted/{deletion['id']}/restore")


def test_a_deleted_object_comes_back_unless_its_name_is_taken(project, server):
    file = project.write("objects/first.md", "---\nname: clerk\n---\nYou file.\n")
    learned = project.write("primitives/learned/fee.py", "def run(tons: int): return tons\n")
    moved, edited = project.object("mover"), project.object("other")
    git(project.root, "init")
    git(project.root, "add", "objects", "primitives", "manifest.yml")
    git(project.root, "commit", "-m", "Begin")
    git(project.root, "mv", moved, "objects/moved.md")
    git(project.root, "commit", "-m", "Move")
    file.write_bytes(last := b"---\r\nname: clerk\r\n---\r\nYou file, and stamp.\r\n")
    server.http.delete("/api/prompt_objects/clerk")
    server.post("/prompt_objects", name="clerk")
    learned.unlink()
    edited.write_text("Mine.")

    found = deleted(server)
    assert [(name, each["kind"]) for name, each in found.items()] == [
        ("fee", "primitive"),
        ("clerk", "object"),
    ]
    assert (found["fee"]["commit"], found["clerk"]["path"]) == (None, "objects/first.md")
    outside = {each["path"]: each["change"] for each in server.get("/uncommitted")["edits"]}
    assert outside == {"objects/other.md": "edited", "primitives/learned/fee.py": "deleted"}
    refused = restore(server, found["clerk"])
    assert refused.status_code == 409 and "'clerk' is taken" in refused.json()["error"]
    assert not file.exists()

    server.http.delete("/api/prompt_objects/clerk")
    assert restore(server, found["clerk"]).json()["summary"] == "Restore clerk"
    assert restore(server, found["clerk"]).status_code == 404
    assert restore(server, found["fee"]).is_success
    assert (file.read_bytes(), edited.read_text(), learned.exists()) == (last, "Mine.", True)
    assert [each["path"] for each in server.get("/deleted")["deleted"]] == ["objects/clerk.md"]

    first = server.get("/history", q="FIRST.md delete", count=1)
    rest = server.get("/history", q="FIRST.md delete", cursor=first["next_cursor"])["commits"]
    assert first["commits"][0]["summary"] == "Restore clerk"
    assert [each["summary"] for each in rest] == ["Delete objects/first.md"]
    assert server.get(f"/history/{rest[0]['hash'][:8]}")["commit"] == rest[0]


def test_a_plain_folder_has_the_same_way_back(tmp_path, model):
    (folder := tmp_path / "agents").mkdir()
    for name in ("clerk", "other"):
        (folder / f"{name}.md").write_text(f"---\nname: {name}\n---\nYou are {name}.\n")
    with Server(folder) as server:
        assert deleted(server) == {} and server.get("/uncommitted")["edits"] == []
        server.http.delete("/api/prompt_objects/clerk")
        assert server.get("/uncommitted")["edits"] == []
        assert restore(server, deleted(server)["clerk"]).is_success
        (folder / "clerk.md").rename(folder / "moved.md")
        assert server.get("/source", path="moved.md")["po_name"] == "clerk"
        assert deleted(server) == {}
    assert sorted(each.name for each in folder.iterdir()) == ["moved.md", "other.md"]

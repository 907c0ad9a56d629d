"""A draft that meets another change, and an object that goes or gets a new name."""

import pytest
from support.server import succeeded

BASE = "---\ndescription: Files\n---\nOne\nTwo\nThree\n"


def merge(server, mine, theirs):
    edits = {"mine": BASE.replace(*mine), "theirs": BASE.replace(*theirs)}
    return server.post("/source/merge", path="objects/clerk.md", base=BASE, **edits)


@pytest.mark.parametrize(
    ("mine", "theirs", "both"),
    [
        (("One", "1"), ("Two", "2"), ("One\nTwo", "1\n2")),
        (("Files", "Sorts"), ("s\n", "s\ntools: x\n"), ("Files\n", "Sorts\ntools: x\n")),
        (("One\n", ""), ("Two", "2"), ("One\nTwo", "2")),
        (("Two", "2"), ("Two", "2"), ("Two", "2")),
        (("ee\n", "ee\nMine\n"), ("ee\n", "ee\nTheirs\n"), ("ee\n", "ee\nTheirs\nMine\n")),
    ],
)
def test_edits_of_different_lines_are_merged(echo, mine, theirs, both):
    merged = BASE.replace(*both)
    assert merge(echo, mine, theirs) == {"mine": merged, "theirs": merged, "diff": ""}


def test_either_way_out_of_a_conflict_keeps_the_other_edits(echo):
    merged = merge(echo, ("One\nTwo\nThree", "1\nTwo\nMine"), ("Three", "Theirs"))
    assert merged["mine"].endswith("1\nTwo\nMine\n")
    assert merged["theirs"].endswith("1\nTwo\nTheirs\n")
    assert "\n-Theirs\n+Mine\n" in merged["diff"]
    # Side by side, these would not load.
    assert merge(echo, ("s\n", "s\nmodel: a\n"), ("s\n", "s\nmodel: b\n"))["diff"]
    assert merge(echo, ("Two\n", ""), ("Two", "2"))["diff"]


def test_a_save_that_gives_its_base_is_merged_or_refused(project, server):
    file = project.write("objects/clerk.md", BASE)
    opened = server.get("/source", path="objects/clerk.md")
    succeeded(server.http.put("/api/prompt_objects/clerk/capabilities/read_file"))

    def save(text):
        body = {"path": opened["path"], "version": opened["version"], "base": BASE, "text": text}
        return server.http.put("/api/source", json=body).status_code

    assert (save(BASE.replace("One", "First")), save(BASE.replace("One", "Other"))) == (200, 409)
    assert "[read_file]\n---\nFirst\n" in file.read_text()


def test_what_depends_on_an_object_and_what_became_of_it(project, server):
    text = (file := project.object("clerk")).read_text()
    project.object("boss", "clerk")
    project.manifest(default_po="clerk")

    def found():
        return {k: v for k, v in server.get("/prompt_objects/clerk/whereabouts").items() if v}

    left = {"dependents": ["boss lists it", "the manifest's `default_po` names it"]}
    assert found() == {"exists": True, **left}
    renamed = text.replace('"clerk"', "filer")
    [caution] = server.post("/source/validate", path="objects/clerk.md", text=renamed)["cautions"]
    assert "renames clerk to filer" in caution
    assert "boss lists it" in caution

    file.write_text(renamed)
    assert found() == {"renamed_to": "filer", **left}
    file.write_text(text.replace("[]", "["))
    assert found() == {"broken_file": "objects/clerk.md", **left}
    file.write_text(text)
    assert server.http.delete("/api/prompt_objects/clerk").status_code == 204
    deletion = server.get("/history")["commits"][0]["hash"]
    assert found() == {"deleted": True, "deleted_in": deletion, **left}
    messages = [each["message"] for each in server.get("/problems")["problems"]]
    assert ["It was deleted. Restore it" in each for each in messages] == [True] * 2


def test_a_file_that_has_gone_is_written_again_but_none_is_replaced(project, server):
    def create(path):
        return server.http.post("/api/source", json={"path": path, "text": "Hi"}).status_code

    paths = ("objects/back.md", "objects/back.md", "../out.md", "primitives/x.py", "manifest.yml")
    assert [*map(create, paths)] == [200, 409, 400, 400, 400]
    assert server.get("/source/paths")["paths"] == ["manifest.yml", "objects/back.md"]

"""The folder names the schema, so copying or cleaning it matters on a cluster too."""

import shutil

from support.cli import prompt_objects
from support.cluster import schemas
from support.server import Server

from prompt_objects.testing import calls, says


def test_a_copy_gets_a_schema_of_its_own_and_a_move_keeps_it(cluster, project, model, tmp_path):
    project.object("clerk")
    model.respond(lambda seen: says("Paid.") if seen.results else calls("ask_human", question="?"))
    with Server(project) as server:
        [request] = server.send("clerk", "Go")["requests"]
    copy = shutil.copytree(project.root, tmp_path / "copy")
    listed = prompt_objects("requests", copy, "--json")
    assert (listed.json["requests"], "is a copy of" in listed.err) == ([], True)
    moved = project.root.rename(tmp_path / "moved")
    assert prompt_objects("respond", moved, request["id"], "Yes").out == "Paid.\n"


def test_deleting_a_copy_leaves_the_originals_schema(cluster, project, home):
    prompt_objects("runs", project)
    before = schemas(cluster)
    shutil.copytree(project.root, home / "archive" / "copy_20250131_174500")
    prompt_objects("env", "delete", "copy", "--permanent")
    assert schemas(cluster) == before


def test_a_node_that_loses_the_schemas_name_takes_nothing_in(cluster, project, clerk):
    with Server(project) as server:
        assert server.send("clerk", "Hi")["status"] == "completed"
        shutil.rmtree(project.root / ".state")
        assert ".state was deleted" in server.message("clerk", "Hi").json()["error"]
        assert server.http.get("/readyz").status_code == 503

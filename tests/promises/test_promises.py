"""What each release stored and offered still works. See docs/internals/releasing.md."""

import json
import re
import subprocess
import tarfile
from pathlib import Path

import pytest
from promises.surface import broken, surface
from support.cli import prompt_objects
from support.cluster import schemas, sql
from support.hub import unavailable
from support.obedient_model import obey, orders
from support.pages import CHECKOUT
from support.server import Server

from prompt_objects import __version__

RELEASES = sorted(each.parent for each in Path(__file__).parent.glob("*/surface.json"))
FIRST_RELEASE_COMMIT = "f97bc73"
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def only_what_was_there(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: only_what_was_there(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(only_what_was_there, now, then))
    return now


def check_replies(server, release, section):
    for path, then in json.loads((release / "replies.json").read_text())[section].items():
        assert only_what_was_there(server.get(path), then) == then, path


def check_that_it_goes_on(server, model):
    assert server.get("/problems")["problems"] == []
    hits = server.get("/search", q="BÉRTHS fees", ranked=True, workspace_session_id="default")
    assert "Berth" in [each["match"] for each in hits["hits"] if each["has_all_words"]]
    message = orders(("fee", {"tons": 5}))
    run = server.send("master", message, from_source="radio")
    seen = model.requests[-1]
    assert (run["response"], seen.results) == ("Done.", ["15"])
    assert "Berth 1, for a fee of 12." in [each.text for each in seen.messages]
    assert any(each.images for each in seen.messages)
    assert "Greet every ship." in seen.system
    if "clerk" in [each["name"] for each in server.get("/prompt_objects")["prompt_objects"]]:
        check_the_clerks_thread(server, model)
    server.post(f"/history/{server.get('/history')['commits'][0]['hash']}/revert")
    assert "Greet" not in server.get("/prompt_objects/master")["prompt"]


def check_the_clerks_thread(server, model):
    """Releases from 0.9.0 on have it."""
    thread = {"from_source": "pen", "workspace_session_id": "books"}
    server.send("clerk", "Hello", **thread)
    seen = model.requests[-1]
    told = " ".join(each.text for each in seen.messages)
    assert "get_env_data" in seen.tools and "flag is blue" in told
    call_id = re.search(r'read_result\(call_id="(.*?)"', told)[1]
    server.send("clerk", orders(("read_result", {"call_id": call_id})), **thread)
    assert "A ship came in." in model.requests[-1].results[0]


def test_this_version_is_recorded():
    assert __version__ in [each.name for each in RELEASES], "Run scripts/promise."


@each_release
def test_its_environment_opens_whole(release, tmp_path, model):
    model.respond(obey)
    with tarfile.open(release / "environment.tar.gz") as tar:
        tar.extractall(tmp_path, filter="data")
    with Server(tmp_path / "harbour") as server:
        check_replies(server, release, "both")
        check_replies(server, release, "environment")
        [request] = server.get("/requests")["requests"]
        run = server.post(f"/requests/{request['id']}/respond", response="2", wait=True)
        assert run["response"] == "Moored."
        check_that_it_goes_on(server, model)


@each_release
@pytest.mark.parametrize(
    "backend", ["sqlite", pytest.param("cluster", marks=pytest.mark.cluster)], indirect=True
)
@pytest.mark.sqlite
def test_its_bundle_imports_whole(release, model):
    model.respond(obey)
    prompt_objects("env", "import", release / "environment.dump", "--trust")
    with Server("harbour") as server:
        check_replies(server, release, "both")
        check_that_it_goes_on(server, model)


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_what_the_first_release_wrote_to_postgresql_opens_whole(cluster, tmp_path, model):
    """A database on a server cannot be kept in a folder, so that release's own code writes one."""
    release, source = RELEASES[0], tmp_path / "source.tar"
    archived = ["git", "archive", "--output", source, FIRST_RELEASE_COMMIT, "src"]
    if subprocess.run(archived, cwd=CHECKOUT).returncode:
        unavailable("This checkout lacks the history of the first release.")
    with tarfile.open(source) as tar:
        tar.extractall(tmp_path, filter="data")
    then = {"PYTHONPATH": str(tmp_path / "src")}
    assert release.name in prompt_objects("--version", env=then).out
    model.respond(obey)
    prompt_objects("env", "import", release / "environment.dump", "--trust", env=then)
    with Server("harbour", **then) as server:
        question = orders(("ask_human", {"question": "Which berth?"}), then="Moored.")
        assert server.send("pilot", question)["status"] == "waiting_for_human"
    [schema] = schemas(cluster)
    assert sql(cluster, f"SELECT * FROM {schema}.alembic_version") == [("0001",)]

    with Server("harbour") as server:
        check_replies(server, release, "both")
        [request] = server.get("/requests")["requests"]
        run = server.post(f"/requests/{request['id']}/respond", response="2", wait=True)
        assert run["response"] == "Moored."
        check_that_it_goes_on(server, model)


def test_every_name_is_still_offered(project, model):
    with Server(project) as server:
        offered = surface(server)
    for release in RELEASES:
        promised = json.loads((release / "surface.json").read_text())
        assert list(broken(promised, offered)) == [], release.name


@pytest.mark.parametrize(
    ("offered", "faults"),
    [
        ({"f": ["1:a?", "b?", "c?"], "g": []}, []),
        ({}, ["f is gone"]),
        ({"f": ["1:a"]}, ["f lacks b?"]),
        ({"f": ["1:a", "b"]}, ["f lacks b?", "f now needs b"]),
        ({"f": ["1:c?", "2:a?", "b?"]}, ["f lacks 1:a"]),
    ],
)
def test_what_counts_as_a_break(offered, faults):
    assert list(broken({"f": ["1:a", "b?"]}, offered)) == faults

"""A served folder that is cleaned, stashed or moved, and a disk that fills."""

import resource
import shutil
import subprocess

import pytest
from support.cli import prompt_objects
from support.server import Server
from support.waiting import wait_until

from prompt_objects import PromptObjectsError
from prompt_objects.testing import calls, says

GONE = "was deleted, moved or replaced while in use"


@pytest.fixture
def clerk(project, model):
    project.object("clerk")
    model.respond(
        lambda seen: (
            calls("ask_human", question="Sure?")
            if seen.last.text == "Ask" and not seen.results
            else says("Done.")
        )
    )


def git(project, *arguments):
    who = ["-c", "user.name=Me", "-c", "user.email=me@example.com"]
    subprocess.run(["git", *who, *arguments], cwd=project.root, check=True, capture_output=True)


def readiness(server):
    return server.http.get("/readyz").status_code


def assert_refuses(server):
    for refusal in (
        server.message("clerk", "Lost?"),
        server.http.post("/hooks/any", content=b"{}"),
        server.http.post("/api/prompt_objects", json={"name": "new", "prompt": "Hi"}),
    ):
        assert refusal.status_code == 503, refusal.text
        assert GONE in refusal.json()["error"]
    assert (readiness(server), server.http.get("/healthz").status_code) == (503, 200)
    assert server.get("/diagnostics")["database"]["healthy"] is False


@pytest.mark.sqlite
@pytest.mark.process
def test_a_stashed_journal_takes_nothing_in_and_comes_back_whole(project, clerk):
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(project, *command)
    with Server(project) as server:
        asking = server.send("clerk", "Ask")
        git(project, "stash", "--all")
        assert_refuses(server)
        git(project, "stash", "pop")
        assert_refuses(server)
    with Server(project) as server:
        assert [each["run_id"] for each in server.get("/runs")["runs"]] == [asking["run_id"]]
        answer = f"/requests/{asking['requests'][0]['id']}/respond"
        assert server.post(answer, response="Yes", wait=True)["response"] == "Done."


@pytest.mark.sqlite
@pytest.mark.parametrize("name", ["journal.db", "journal.db-wal", ".state"])
async def test_no_call_starts_once_its_start_cannot_be_kept(project, model, name):
    paid, path = [], project.root / name

    async def pay() -> str:
        paid.append(1)
        return "Paid."

    def delete_then_pay(seen):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        return calls("pay")

    project.object("clerk", "pay")
    model.respond(delete_then_pay)
    async with project.open(primitives=[pay]) as env:
        with pytest.raises(PromptObjectsError, match=f"{name} {GONE}.*start it again"):
            await env.send("clerk", "Go")
        with pytest.raises(PromptObjectsError, match=GONE):
            await env.env_data.put("key", 1)
    assert (paid, path.exists()) == ([], False)


@pytest.mark.sqlite
async def test_a_write_is_not_acknowledged_if_the_journal_goes_during_it(project):
    async with project.open() as env:
        with pytest.raises(PromptObjectsError, match=GONE):
            await env.journal.write(lambda tx: env.location.journal.unlink(), sync=True)


@pytest.mark.process
def test_a_moved_folder_answers_at_its_new_place(project, clerk, tmp_path):
    with Server(project) as server:
        [request] = server.send("clerk", "Ask")["requests"]
        moved = project.root.rename(tmp_path / "moved")
        assert prompt_objects("message", moved, "clerk", "Hi").out == "Done.\n"
        assert prompt_objects("respond", moved, request["id"], "Yes").out == "Done.\n"
        assert_refuses(server)
        assert GONE in server.output
        with Server(moved) as new:
            wait_until(lambda: new.get("/diagnostics")["processes"][0]["runs_background"])
            assert new.send("clerk", "Hi")["response"] == "Done."
    assert not project.root.exists()


async def test_a_program_is_told_that_its_folder_has_moved(project, clerk, tmp_path):
    async with project.open() as env:
        project.root.rename(tmp_path / "moved")
        with pytest.raises(PromptObjectsError, match=GONE):
            await env.send("clerk", "Hi")


async def test_a_moved_plain_folder_is_named_as_the_cause(project, clerk, tmp_path):
    (project.root / "manifest.yml").unlink()
    async with project.open() as env:
        moved = project.root.rename(tmp_path / "moved")
        with pytest.raises(PromptObjectsError, match="objects is not there any more"):
            await env.send("clerk", "Hi")
        moved.rename(project.root)
        assert (await env.send("clerk", "Hi")).response == "Done."


@pytest.mark.sqlite
def test_a_server_is_not_ready_while_the_disk_has_no_room(project, monkeypatch):
    usage = shutil.disk_usage(project.root)
    with Server(project) as server:
        with monkeypatch.context() as full:
            full.setattr(shutil, "disk_usage", lambda path: usage._replace(free=0))
            assert readiness(server) == 503
        assert readiness(server) == 200


@pytest.mark.sqlite
@pytest.mark.process
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_server_is_not_ready_from_a_failed_write_until_there_is_room(project, clerk):
    """A quota refuses writes although the disk shows free space."""
    with Server(project) as server:
        server.send("clerk", "Hi")
        pid, size = server.process.pid, (project.root / "journal.db-wal").stat().st_size
        unlimited = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size + 50_000, unlimited[1]))
        assert server.message("clerk", "x" * 100_000).status_code == 503
        assert [readiness(server), readiness(server)] == [503, 503]
        resource.prlimit(pid, resource.RLIMIT_FSIZE, unlimited)
        assert readiness(server) == 200
        assert server.send("clerk", "Hi")["response"] == "Done."

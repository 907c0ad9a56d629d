"""What no checkpoint covers, when a person is asked about that, and what the store drops."""

import os
import shutil
from types import SimpleNamespace

import pytest
from support.folders import git
from support.sandboxing import require_sandbox

from prompt_objects.features.checkpoints import scanning, store, versions
from prompt_objects.testing import call

pytestmark = pytest.mark.anyio


def stored(work):
    return (work.env.location.state / "checkpoints/store.db").read_bytes()


async def test_reading_takes_no_checkpoint_and_closed_files_are_never_kept(work, project):
    work.put({"a": "PLAIN", ".env": "KEY=DOTENV", ".git/config": "GITCONFIG"})
    work.put({"other/manifest.yml": "name: ANOTHER", "other/objects/x.md": "ANOTHER"})
    run = await work.run(call("read_file", path="a"), call("write_file", path="../x", content=""))
    assert not (work.env.location.state / "checkpoints").exists()
    assert "nothing to undo" in (await work.env.undo(run.run_id)).summary

    await work.run("true")
    await work.run("true", workdir=project.root)
    assert b"PLAIN" in stored(work)
    for closed in (b"DOTENV", b"GITCONFIG", b"ANOTHER", b"You are user"):
        assert closed not in stored(work)


async def test_undo_does_not_write_what_would_be_run(work):
    work.put({"bare/HEAD": "ref: refs/heads/main", "bare/config": "[core]"})
    run = await work.run("echo 1 > bare/config")
    [file] = (await work.env.undo(run.run_id, force=True)).files
    assert "git would take commands from it" in file.reason
    assert work.text("bare/config") == "1\n"


async def test_destroying_what_no_checkpoint_keeps_asks_first(work):
    work.put({"data/big": "", "node_modules/a/b.js": "1", "small": "1"})
    os.truncate(work.folder / "data/big", versions.MAX_FILE_BYTES + 1)
    work.configure(commands="sandbox")
    too_large = "This could not be undone: data/big is over 25 MB"
    for step, why in (
        (call("write_file", path="data/big", content=""), too_large),
        (call("delete_file", path="data", recursive=True), too_large),
        (call("move_file", source="small", destination="data/big", overwrite=True), too_large),
        (call("delete_file", path="node_modules", recursive=True), "holds installed packages"),
    ):
        run = await work.run(step, status="waiting_for_human")
        assert why in run.requests[0].question
        await work.answer(run, "refuse")
    assert (work.folder / "data/big").stat().st_size > versions.MAX_FILE_BYTES

    run = await work.run(call("write_file", path="node_modules/a/b.js", content="2"), "true")
    assert await work.undo(run) == {"node_modules/a/b.js": "restored"}

    run = await work.run(call("delete_file", path="data/big"), status="waiting_for_human")
    work.put({"data/big": "small now"})
    await work.answer(run, "refuse")
    assert work.text("data/big") == "small now"

    work.configure()
    run = await work.run(call("delete_file", path="node_modules", recursive=True))
    [file] = (await work.env.undo(run.run_id)).files
    assert file.reason == "No checkpoint has it, as it holds installed packages or build output."


async def test_a_directory_that_is_too_large(work, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_PATHS", 5)
    work.put({"notes": "mine"})
    run = await work.run("rm notes; touch 1 2 3 4 5 6")
    report = await work.env.undo(run.run_id)
    assert work.text("notes") == "mine"
    assert "new files were not noted" in report.notes[0]

    run = await work.run("rm 1", call("delete_file", path="notes"))
    report = await work.env.undo(run.run_id)
    assert [each.path for each in report.files] == ["notes"]
    assert "over 5 files and folders" in report.notes[0]


async def test_a_sandboxed_command_asks_only_if_it_could_not_be_undone(work, monkeypatch):
    require_sandbox()
    work.configure(commands="sandbox", allow=[])
    work.put({"notes": "mine", ".env": "KEY=1"})
    git(work.folder, "init", "--quiet")
    before = work.picture()
    server = call("spawn_process", command="touch built; sleep 100")
    run = await work.run("rm notes", server, "until [ -e built ]; do sleep 0.02; done")
    try:
        assert await work.undo(run) == {"built": "removed", "notes": "restored"}
    finally:
        [process] = work.env.location.state.glob("scratch/*/processes/*")
        await work.run(call("stop_process", process_id=process.name))
    assert work.picture() == before

    monkeypatch.setattr(scanning, "MAX_BYTES", 1)
    run = await work.run("rm notes", status="waiting_for_human")
    assert "could not be undone: no checkpoint could be taken" in run.requests[0].question
    assert work.text("notes") == "mine"


async def test_a_checkpoint_does_not_fill_the_disk(work, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    work.put({"large": "LARGE" * 150, "small": "1"})
    run = await work.run("true", call("delete_file", path="small"))
    assert b"LARGE" not in stored(work)
    assert "too little room" in (await work.env.undo(run.run_id)).notes[0]
    assert work.text("small") == "1"


async def test_a_store_that_cannot_be_written_asks_only_under_the_sandbox(work):
    (work.env.location.state / "checkpoints").write_text("In the way.")
    work.put({"a": "1"})
    await work.run(call("write_file", path="a", content="2"), "echo 3 >> a")
    assert work.text("a") == "23\n"
    work.configure(commands="sandbox")
    steps = call("write_file", path="new", content="1"), call("delete_file", path="a")
    run = await work.run(*steps, status="waiting_for_human")
    assert "no checkpoint could be taken" in run.requests[0].question
    assert work.text("new") == "1"
    await work.answer(run, "approve")
    assert not (work.folder / "a").exists()


async def test_the_oldest_are_dropped_by_age_and_by_size(work, monkeypatch):
    async def overwrite(content):
        work.days += 1
        return await work.run(call("write_file", path="a", content=content * 100_000))

    work.put({"a": "ORIGINAL"})
    old = await overwrite("1")
    work.days += store.KEEP_DAYS - 1
    assert await work.changed(old)
    second, third = await overwrite("2"), await overwrite("3")
    report = await work.env.undo(old.run_id)
    assert (report.files, "kept for 30 days" in report.notes[0]) == ([], True)
    assert b"ORIGINAL" not in stored(work)

    monkeypatch.setattr(store, "MAX_STORE_BYTES", len(stored(work)) - 50_000)
    assert not await work.changed(second)
    assert await work.undo(third) == {"a": "restored"}
    assert work.text("a") == "2" * 100_000

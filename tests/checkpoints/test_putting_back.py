"""What a tree changed comes back byte for byte, and what others changed stays."""

import asyncio
import os
import re
import subprocess

import pytest
from support.calling import learn
from support.cli import start
from support.folders import git
from support.waiting import until
from support.world import site

from prompt_objects import Conflict
from prompt_objects.testing import call, calls, says

pytestmark = pytest.mark.anyio
ASK = call("ask_human", question="Go on?")
LINES = "".join(f"line {n}\r\n" for n in range(9))


def edit(path, old, new):
    return call("edit_file", path=path, old_text=old, new_text=new)


async def test_deleted_notes_and_an_overwritten_file_come_back(work, project):
    work.put(
        {"notes/a.md": "mine", "notes/deep/b.md": "too", "plan.txt": "old", "x": "x", "y": "y"}
    )
    learn(
        project,
        "scribble",
        'def scribble():\n    """Write."""\n    write_file(path="new/by/code", content="c")',
    )
    project.object("user", "delete_file", "write_file", "move_file", "download_file", "scribble")
    work.configure(allow_hosts=["127.0.0.1"], untrusted="ask")
    before = work.picture()
    with site() as server:
        run = await work.run(
            call("delete_file", path="notes", recursive=True),
            call("write_file", path="plan.txt", content="new"),
            call("move_file", source="x", destination="y", overwrite=True),
            call("scribble"),
            call("download_file", url=server.url, path="page"),
        )
    after = work.picture()
    assert {path: each.change for path, each in (await work.changed(run)).items()} == {
        **dict.fromkeys(("notes/a.md", "notes/deep/b.md", "x"), "deleted"),
        **dict.fromkeys(("plan.txt", "y"), "modified"),
        **dict.fromkeys(("new/by/code", "page"), "added"),
    }
    assert len(await work.undo(run, dry_run=True)) == 7
    assert work.picture() == after

    first, second = await asyncio.gather(work.undo(run), work.undo(run))
    assert sorted(map(len, (first, second))) == [0, 7]
    assert work.picture() == before
    assert (await work.env.changes(run.run_id)).state == "undone"

    await work.run(thread_id=run.thread_id)
    assert "[A person undid your changes to these files: new/by/code, notes/a.md," in str(
        work.model.requests[-1].body
    )
    assert [len(await work.undo(run, redo=True)) for _ in range(2)] == [7, 0]
    assert work.picture() == after
    marks = work.env.host.models.home.mark_record((work.folder / "page").stat())
    assert "127.0.0.1" in marks.read_text()  # It is outside text still.


async def test_every_kind_of_change_by_a_command(work):
    odd = os.fsdecode(b"odd \xff\n*-name")
    work.put(dict.fromkeys(("a/b/c", "was_file", "was_folder/in", "run.sh", odd, "sub/f"), "1\r\n"))
    work.put({"ignored.log": "keep", "image": b"\0\1", "locked/in": "1", "src/code.py": "1"})
    work.put({".gitignore": "*.log", ".gitattributes": "* text eol=lf", "sub/.git/x": "nested"})
    subprocess.run("mkdir empty; ln -s a link; chmod 640 a/b/c", shell=True, check=True)
    git(work.folder, "init", "--quiet")
    git(work.folder, "add", "run.sh")
    before = work.picture()
    run = await work.run(
        "rm -r a was_* ignored.log odd* sub/f; rmdir empty; ln -sfn /nowhere link; chmod +x run.sh",
        r"mkdir -p was_file made/empty __pycache__; touch was_file/in was_folder __pycache__/x.pyc",
        r"printf '\0\2' > image; echo 2 > locked/in; chmod 500 locked; touch passing",
        "touch src/pyvenv.cfg; rm passing src/code.py",
    )
    after, changed = work.picture(), await work.changed(run)
    assert changed["image"].note == "Binary: 2 to 2 bytes."
    assert changed["run.sh"].note == "Its mode went from 644 to 755."
    assert changed["link"].diff == "@@ -1 +1 @@\n-a\n+/nowhere"
    assert {"empty/", "made/empty/", "odd \ufffd\n*-name"} < changed.keys()
    assert not {"passing", "made/", "__pycache__/x.pyc"} & changed.keys()
    assert "conflict" not in (await work.undo(run)).values()
    assert work.picture() == before
    await work.undo(run, redo=True)
    assert work.picture() == after


async def test_a_persons_edits_stay_and_conflicts_are_named(work, tmp_path):
    work.put(dict.fromkeys(("both", "clash", "gone", "theirs", "moved/f"), LINES))
    run = await work.run(
        "sed -i 's/line 1/RUN/' both clash gone moved/f; mkdir made; echo 1 | tee made/a > extra",
        ASK,
        edit("both", "line 7", "RUN"),
        "true",
        status="waiting_for_human",
    )
    with pytest.raises(Conflict, match="still working"):
        await work.undo(run)
    work.put({"both": work.text("both").replace("line 2", "WAITING"), "theirs": "edited"})
    await work.answer(run)
    work.put({"both": work.text("both") + "LATER", "clash": LINES.replace("line 1", "MINE")})
    work.put({"made/mine": "mine", "extra": "mine"})
    (work.folder / "gone").unlink()
    (work.folder / "moved").rename(outside := tmp_path / "outside")
    (work.folder / "moved").symlink_to(outside)
    edited = work.picture()

    conflicts = dict.fromkeys(("clash", "extra", "gone", "moved/f"), "conflict")
    assert await work.undo(run) == {"both": "merged", "made/a": "removed", **conflicts}
    assert work.text("both") == LINES.replace("line 2", "WAITING") + "LATER"
    assert [work.text(each) for each in ("theirs", "made/mine")] == ["edited", "mine"]
    assert "MINE" in work.text("clash")
    assert (await work.env.changes(run.run_id)).state == "partly_undone"

    assert await work.undo(run, force=True, paths=["./clash"]) == {"clash": "restored"}
    assert work.text("clash") == LINES
    assert (await work.undo(run, force=True))["moved/f"] == "conflict"
    assert "RUN" in (outside / "f").read_text()
    await work.undo(run, redo=True)
    assert work.picture() == edited


async def test_text_is_shown_and_merged_whatever_its_encoding_or_length(work):
    short = LINES.replace("\r", " café\r")
    long = short + "".join(f"{n}\n" for n in range(9000))
    work.put({"western": short.encode("cp1252"), "wide": short.encode("utf-16"), "long": long})
    run = await work.run(
        *(edit(path, "line 1", "Thé") for path in ("western", "wide", "long")),
        edit("long", "8990", "RUN"),
    )
    for each in (await work.changed(run)).values():
        assert "\n line 0 café\n-line 1 café\n+Thé café\n" in each.diff
    work.put({"western": (work.folder / "western").read_bytes() + b"MINE"})
    work.put({"long": work.text("long").replace("4500", "MINE")})
    await work.undo(run)
    assert (work.folder / "western").read_bytes() == short.encode("cp1252") + b"MINE"
    assert (work.folder / "wide").read_bytes() == short.encode("utf-16")
    assert work.text("long") == long.replace("4500", "MINE")


async def test_a_change_that_comes_back_can_be_undone_again(work):
    work.put({"old": "1"})
    before = work.picture()
    first = await work.run("echo 2 > old; echo 1 > new")
    after = work.picture()
    second = await work.run("rm new")
    for each in (first, second):
        await work.undo(each)
    work.put({"old": "2\n"})  # As a checkout of another branch would.
    assert await work.undo(first) == {"new": "removed", "old": "restored"}
    assert work.picture() == before
    await work.undo(first, redo=True)
    assert work.picture() == after


async def test_two_trees_in_one_directory(work):
    work.put({"shared": LINES})
    slow = await work.start(
        edit("shared", "line 1", "SLOW"), "touch begun; until [ -e go ]; do sleep 0.02; done"
    )
    await until((work.folder / "begun").exists)
    quick = await work.run(edit("shared", "line 5", "QUICK"), "touch go; sleep 0.1")
    await work.env.wait(slow.run_id)
    assert await work.undo(slow) == {"begun": "removed", "go": "conflict", "shared": "merged"}
    assert work.text("shared") == LINES.replace("line 5", "QUICK")
    assert "another run's command" in (await work.changed(quick))["go"].note
    await work.undo(quick, force=True)
    assert work.picture().keys() == {"shared"}
    assert work.text("shared") == LINES


async def test_a_background_process(work):
    work.put({"old": "old"})
    server = "rm old; echo 1 > built; until [ -e stop ]; do sleep 0.02; done"
    run = await work.run(
        call("spawn_process", command=server),
        "until [ -e built ]; do sleep 0.02; done",
        ASK,
        status="waiting_for_human",
    )
    await asyncio.sleep(0.02)  # The clock that stamps files moves in steps.
    work.put({"mine": "while it waits"})
    await work.answer(run)
    try:
        report = await work.env.undo(run.run_id)
    finally:
        work.put({"stop": ""})
    assert {each.path: each.outcome for each in report.files} == {
        "built": "removed",
        "mine": "conflict",
        "old": "restored",
    }
    assert "still running" in report.notes[0]

    work.model.script(calls("spawn_process", command="sleep 0.05; echo 2 > late"))
    work.model.respond(wait_for_the_process)
    run = await work.env.send("user", "Go.")
    work.put({"mine": "afterwards"})
    assert await work.undo(run) == {"late": "removed"}


def wait_for_the_process(seen):
    started = re.match(r"Started process (\w+)", seen.results[-1])
    return calls("read_process", process_id=started[1], wait=60) if started else says("Done.")


@pytest.mark.process
async def test_a_crash_in_a_command(work, project, model):
    work.put({"notes": "mine", "other": "1"})
    model.script(calls("run_command", command="rm notes; sleep 0.3; touch begun; sleep 100"))
    with start("message", project, "user", "Go.") as process:
        await until((work.folder / "begun").exists)
        process.kill()
    await asyncio.sleep(0.3)  # Until then, a change would be taken for the command's.
    work.put({"other": "edited"})
    run = await work.env.wait(work.env.journal.read.runs(1)[0].run_id)
    outcomes = await work.undo(run)
    assert (outcomes["notes"], outcomes["other"]) == ("restored", "conflict")
    assert (work.text("notes"), work.text("other")) == ("mine", "edited")


async def test_a_cancelled_command_a_delegate_and_a_persons_own_primitive(work, project, model):
    project.primitives("""
        @primitive
        def stamp(ctx: Context) -> None:
            (ctx.workdir / "stamped").touch()
    """)
    project.object("user", "stamp", "helper", "write_file")
    project.object("helper", "run_command")
    model.script(calls("run_command", command="touch begun; sleep 100"), when="You are helper.")
    run = await work.start(call("stamp"), call("helper", message="Go."))
    await until((work.folder / "begun").exists)
    await work.env.cancel(run.run_id)
    child = work.env.journal.read.runs(1)[0]
    assert child.po_name == "helper"
    assert await work.undo(child) == {"begun": "removed", "stamped": "removed"}


async def test_commits_remain_and_the_note_says_how_to_drop_them(work):
    work.put({"a": "1", "staged": "s"})
    git(work.folder, "init", "--quiet")
    git(work.folder, "add", "a")
    git(work.folder, "commit", "--quiet", "--message", "First")
    first = git(work.folder, "rev-parse", "HEAD")
    run = await work.run("echo 2 > a; git -c user.name=A -c user.email=a@b.c commit -qam Second")
    git(work.folder, "add", "staged")
    repository = {path: each for path, each in work.picture().items() if path.startswith(".git")}
    [note] = (await work.env.undo(run.run_id)).notes
    assert repository.items() < work.picture().items()
    assert work.text("a") == "1"
    subprocess.run(note.split("`")[1], shell=True, check=True)
    assert git(work.folder, "rev-parse", "HEAD") == first
    assert (await work.env.changes(run.run_id)).notes == []

import itertools
import os
import subprocess
import sys

import pytest
from support.folders import files_below, git, load

from prompt_objects.app.admin.templates import template_path
from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import Conflict, InvalidInput, NotFound, StorageError
from prompt_objects.environment.copies.create import create_environment
from prompt_objects.environment.formats.editing import with_capability
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import locate
from prompt_objects.environment.versioning import commits
from prompt_objects.environment.versioning.git import Repository
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.environment.versioning.promote import promote

READER = "objects/reader.md"
numbers = itertools.count()


@pytest.fixture
def root():
    return create_environment(Home(), "work", template_path("demo")).root


def history_of(root):
    return GitHistory(locate(root, Home()))


def apply(root, *edits, **options):
    told = {"author": "reader", "summary": "Grow", "reason": "", "run_id": None}
    with (history := history_of(root)).lock():
        return history.apply(edits, **told | {"change_id": f"c{next(numbers)}"} | options)


def edit(root, change, path=READER):
    old = (root / path).read_text()
    return Edit(path=path, old=old, new=change(old))


def test_a_change_keeps_a_file_executable(root):
    (root / READER).chmod(0o755)
    git(root, "commit", "--all", "--message", "Copied from another system")
    apply(root, edit(root, lambda text: text + "More.\n"))
    assert git(root, "status", "--porcelain") == ""


def test_a_change_is_one_commit_of_its_own_paths(root):
    (root / "staged.txt").write_text("mine")
    git(root, "add", "staged.txt")
    new = Edit(path="objects/new.md", old=None, new="New.\n")
    made = apply(
        root, new, edit(root, lambda text: text + "More.\n"), reason="Why\nRun: x", run_id="r1"
    )

    commit = history_of(root).log()[0]
    assert (commit.hash, commit.author, commit.summary) == (made, "reader", "Grow")
    assert (commit.run_id, commit.reason) == ("r1", "Why Run: x")
    assert commit.paths == ("objects/new.md", READER)
    assert "+More." in history_of(root).diff(made[:7])
    assert git(root, "status", "--porcelain") == "A  staged.txt"
    assert [each.summary for each in history_of(root).log("greeter")] == ["Create work"]
    assert [each.summary for each in history_of(root).log("new")] == ["Grow"]
    with pytest.raises(NotFound, match="Did you mean 'reader'"):
        history_of(root).log("raeder")


def test_a_file_that_changed_meanwhile_is_not_overwritten(root):
    planned = edit(root, lambda text: "Theirs.")
    (root / READER).write_text("Mine.")
    with pytest.raises(Conflict, match="edited meanwhile"):
        history_of(root).check([planned])
    with pytest.raises(Conflict, match="edited meanwhile"):
        apply(root, planned)
    with pytest.raises(Conflict, match="already exists"):
        apply(root, Edit(path=READER, old=None, new="Theirs."))
    assert (root / READER).read_text() == "Mine."


def test_uncommitted_edits_are_committed_as_the_persons_and_outlive_a_revert(root):
    (root / READER).write_text("Staged.")
    git(root, "add", READER)
    (root / READER).write_text("Saved.")
    history_of(root).revert(apply(root, edit(root, lambda text: "Theirs."))[:8])

    assert (root / READER).read_text() == "Saved."
    assert [git(root, "show", f"HEAD~{n}:{READER}") for n in (1, 2, 3)] == [
        "Theirs.",
        "Saved.",
        "Staged.",
    ]
    assert [each.author == "reader" for each in history_of(root).log()[:4]] == [
        False,
        True,
        False,
        False,
    ]
    assert git(root, "status", "--porcelain") == ""


def test_a_revert_keeps_what_came_later(root):
    first = apply(root, edit(root, lambda text: with_capability(text, "one")))
    apply(root, edit(root, lambda text: with_capability(text, "two")))
    prompt = apply(
        root, edit(root, lambda text: text.replace("name: reader", "name: reader\n# note"))
    )
    (root / READER).write_text((root / READER).read_text() + "Mine.\n")

    history_of(root).revert(first)
    history_of(root).revert(prompt)
    reader = load(root).objects["reader"]
    assert reader.capabilities == ("read_file", "list_files", "two")
    assert reader.body.endswith("Mine.") and "# note" not in reader.source
    with pytest.raises(Conflict, match="already undone"):
        history_of(root).revert(first)


def test_a_revert_that_would_lose_work_is_refused(root):
    first = apply(root, Edit(path="objects/new.md", old=None, new="One.\n"))
    second = apply(root, Edit(path="objects/new.md", old="One.\n", new="Two.\n"))
    with pytest.raises(Conflict, match=f"Revert {second[:8]} first"):
        history_of(root).revert(first)
    with pytest.raises(InvalidInput, match="first commit"):
        history_of(root).revert(history_of(root).log()[-1].hash)
    for prefix in ("ffffffff", "--all", "HEAD", ""):
        with pytest.raises(NotFound):
            history_of(root).revert(prefix)
    assert (root / "objects/new.md").read_text() == "Two.\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_keeps_its_encoding(root, encoding):
    (root / READER).write_bytes("Café\r\n".encode(encoding))
    apply(root, Edit(path=READER, old="Café\r\n", new="Thé\r\n"))
    assert (root / READER).read_bytes() == "Thé\r\n".encode(encoding)


def test_the_users_git_set_up_plays_no_part(root, tmp_path, monkeypatch):
    hooks = root / ".git/hooks"
    hooks.mkdir()
    for name in ("pre-commit", "reference-transaction", "post-index-change"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/hooked; exit 1")
        (hooks / name).chmod(0o755)
    git(root, "config", "commit.gpgsign", "true")
    (tmp_path / "git").write_text(
        f'#!/bin/sh\nenv >> {tmp_path}/variables\nPATH="{os.environ["PATH"]}" exec git "$@"'
    )
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_AUTHOR_NAME", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, "not-for-git")

    history_of(root).revert(apply(root, edit(root, lambda text: "New.")))
    assert len(history_of(root).log()) == 3
    assert not (tmp_path / "hooked").exists()
    assert "not-for-git" not in (tmp_path / "variables").read_text()


@pytest.mark.parametrize("marker", ["index.lock", "MERGE_HEAD"])
def test_a_persons_git_command_is_left_alone(root, marker, monkeypatch):
    monkeypatch.setattr(commits, "_LOCK_PATIENCE", 0)
    (root / ".git" / marker).touch()
    before = files_below(root)
    with pytest.raises(Conflict, match=r"Another git command|merge or rebase"):
        apply(root, edit(root, lambda text: "New."))
    assert (root / ".git" / marker).exists() and files_below(root) == before


@pytest.mark.parametrize("folder", ["agents", "tools/env/objects", "objects"])
def test_a_repository_that_merely_contains_the_environment_gets_no_commit(tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "a.md").write_text("Old.")
    if folder != "agents":
        (tmp_path / folder / "../primitives").mkdir()
    git(tmp_path, "init", "--quiet")
    git(tmp_path, "add", ".")
    git(tmp_path, "commit", "--quiet", "--message", "Theirs")
    root = locate(tmp_path / folder, Home()).root
    assert history_of(root).log() == []

    made = apply(root, edit(root, lambda text: "New.", load(root).objects["a"].path))
    assert git(tmp_path, "status", "--porcelain") == f"M {folder}/a.md"
    history_of(root).revert(made)
    assert git(tmp_path, "status", "--porcelain") == ""
    assert git(tmp_path, "log", "--all", "--format=%s") == "Theirs"
    assert list(tmp_path.rglob(".git")) == [tmp_path / ".git"]


def cut_off(root, monkeypatch, error=KeyboardInterrupt):
    """A change whose files are written and staged, and whose last git command never runs."""
    run = Repository.run

    def failing(self, *arguments, **options):
        if arguments[0] == "update-ref":
            raise error
        return run(self, *arguments, **options)

    planned = edit(root, lambda text: text + "Theirs.\n")
    with monkeypatch.context() as patch, pytest.raises(error):
        patch.setattr(Repository, "run", failing)
        apply(root, planned, summary="Cut off", change_id="cut")
    return planned


@pytest.mark.parametrize("act", ["revert", "promote"])
def test_a_persons_change_first_finishes_one_that_was_cut_off(root, monkeypatch, act):
    code = 'def one() -> int:\n    """One."""\n    return 1\n'
    earlier = apply(root, Edit(path="primitives/learned/one.py", old=None, new=code))
    planned = cut_off(root, monkeypatch)
    history_of(root).revert(earlier) if act == "revert" else promote(locate(root, Home()), "one")

    mine, theirs, *_ = history_of(root).log()
    assert (mine.author != "reader", theirs.author, theirs.summary) == (True, "reader", "Cut off")
    assert apply(root, planned, change_id="cut") == theirs.hash
    assert git(root, "status", "--porcelain") == ""


@pytest.mark.parametrize("commits_it", [False, True])
def test_an_edit_by_hand_after_a_crash_is_kept(root, monkeypatch, commits_it):
    planned = cut_off(root, monkeypatch)
    (root / READER).write_text(planned.new + "Mine.\n")
    if commits_it:
        git(root, "commit", "--all", "--message", "By hand")
    made = apply(root, planned, change_id="cut")

    assert (root / READER).read_text() == planned.new + "Mine.\n"
    assert "Mine." not in history_of(root).diff(made)
    assert git(root, "status", "--porcelain") == ("" if commits_it else f"M {READER}")


def test_a_commit_that_fails_leaves_nothing_behind(root, monkeypatch):
    cut_off(root, monkeypatch, StorageError)
    assert git(root, "status", "--porcelain") == ""
    apply(root, edit(root, lambda text: "New."))
    assert [each.summary for each in history_of(root).log()] == ["Grow", "Create work"]


# Dies just before each git command and file write in turn, leaving the lock that git would hold.
CRASHING = """
import os, subprocess, sys
from pathlib import Path
from prompt_objects.core.capability import Edit
from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.environment.home import Home
from prompt_objects.environment.location import locate

LOCKS = {"update-index": "index.lock", "update-ref": "refs/heads/main.lock"}
EDITS = [
    Edit(path="objects/a.md", old="Mine.", new="New."),
    Edit(path="objects/b.md", old=None, new="B."),
]

def apply(root, steps):
    def step(event, arguments):
        nonlocal steps
        if event in ("subprocess.Popen", "os.rename") and (steps := steps - 1) == 0:
            for command, lock in LOCKS.items():
                if command in str(arguments[1]):
                    (root / ".git" / lock).touch()
            os._exit(9)
    history = GitHistory(locate(root, Home()))
    sys.addaudithook(step)
    history.apply(EDITS, author="a", summary="Grow", reason="", run_id=None, change_id="c")
    os._exit(0)

for line in sys.stdin:
    root, steps = line.split()
    if not (child := os.fork()):
        apply(Path(root), int(steps))
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.process
def test_a_change_is_made_once_wherever_it_was_cut_off(monkeypatch):
    monkeypatch.setattr(commits, "_LOCK_PATIENCE", 0)
    edits = (
        Edit(path="objects/a.md", old="Mine.", new="New."),
        Edit(path="objects/b.md", old=None, new="B."),
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CRASHING], **pipes) as crashing:
        for steps in itertools.count(1):
            root = create_environment(Home(), f"e{steps}", None).root
            (root / "objects/a.md").write_text("Mine.")
            print(root, steps, file=crashing.stdin, flush=True)
            exit_code = int(crashing.stdout.readline())

            assert apply(root, *edits, change_id="c") == git(root, "rev-parse", "HEAD")
            summaries = git(root, "log", "--format=%s").split("\n")
            assert summaries == ["Grow", "Record edits to objects/a.md", f"Create e{steps}"]
            assert git(root, "show", "HEAD~:objects/a.md") == "Mine."
            assert git(root, "status", "--porcelain") == ""
            if exit_code != 9:
                break
    assert (exit_code, steps > 20) == (0, True)

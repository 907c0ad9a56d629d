"""A process is killed in the middle of a self-edit, and someone else changes definitions first."""

import subprocess
import sys

import pytest
from support.folders import git

from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.testing import calls, says

pytestmark = [pytest.mark.process, pytest.mark.sqlite]

# Dies just before the first git command or file write that holds the given word.
DYING = """
import asyncio, os, signal, sys
from prompt_objects import Environment

def die(event, arguments):
    if event in ("subprocess.Popen", "os.rename") and sys.argv[2] in str(arguments[1]):
        os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with Environment(sys.argv[1], model="ollama:scripted") as env:
        sys.addaudithook(die)
        await env.send("clerk", "First.")

asyncio.run(main())
"""
BEFORE_ANY_WRITE, BEFORE_THE_COMMIT = "rev-parse", "commit-tree"
CLERK = "objects/clerk.md"


def reply(seen):
    if seen.results:
        return says(seen.results[0])
    return calls("modify_prompt", operation="append", content=seen.messages[0].text)


@pytest.fixture
def crash(project, model):
    project.object("clerk")
    git(project, "init", "--quiet")
    git(project, "add", ".")
    git(project, "commit", "--quiet", "--message", "Start")
    model.respond(reply)

    def crash(word):
        assert subprocess.run([sys.executable, "-c", DYING, project, word]).returncode == -9
        [run] = project.open().journal.read.runs()
        return run.run_id

    return crash


def commits(env):
    """After the first one, oldest first: whether the object made each, and what it added."""
    history = GitHistory(env.location)
    assert git(env.location.root, "status", "--porcelain") == ""
    return [
        (each.author == "clerk", history.diff(each.hash).rpartition("\n+")[2].strip())
        for each in history.log()[-2::-1]
    ]


@pytest.mark.parametrize("moment", [BEFORE_ANY_WRITE, BEFORE_THE_COMMIT])
async def test_another_run_first_finishes_the_change(project, crash, moment):
    first = crash(moment)
    async with project.open(model="ollama:scripted") as env:
        assert (await env.send("clerk", "Second.")).response.startswith("Changed the prompt")
        assert commits(env) == [(True, "First."), (True, "Second.")]
        made = GitHistory(env.location).log()[1]
        assert f"(Commit {made.hash[:8]}.)" in (await env.wait(first)).response
        assert (made.run_id, len(commits(env))) == (first, 2)


async def test_a_persons_save_first_finishes_the_change_of_a_cancelled_run(project, crash):
    first = crash(BEFORE_THE_COMMIT)
    async with project.open() as env:
        await env.cancel(first)
        opened = env.app.files.open(CLERK)
        env.app.files.save(CLERK, opened.text + "Mine.\n", opened.version)
        assert commits(env) == [(True, "First."), (False, "Mine.")]


async def test_a_change_that_cannot_be_committed_yet_is_reported_as_that(project, crash):
    first = crash(BEFORE_THE_COMMIT)
    (merging := project.root / ".git/MERGE_HEAD").touch()
    async with project.open(model="ollama:scripted") as env:
        told = (await env.wait(first)).response
        assert "Do not repeat it" in told and "merge or rebase" in told
        assert (await env.send("clerk", "Second.")).response.startswith("Error:")
        merging.unlink()
        await env.send("clerk", "Third.")
        assert commits(env) == [(True, "First."), (True, "Third.")]

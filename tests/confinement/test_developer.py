"""The `developer` template's whole job, with a scripted model."""

import sys

import pytest
from support.cli import prompt_objects
from support.sandboxing import sh

from prompt_objects import Environment
from prompt_objects.testing import calls, says

pytestmark = pytest.mark.anyio
TEST = f"{sys.executable} -m unittest -q"
FILES = {
    "AGENTS.md": f"Test with `{TEST}`.\n",
    "prices.py": "def total(prices):\n    return sum(prices[1:])\n",
    "test_prices.py": "import unittest, prices\n\nclass Total(unittest.TestCase):\n"
    "    def test_total(self):\n        self.assertEqual(prices.total([1, 2]), 3)\n",
}


def working_files(folder):
    files = (each for each in folder.rglob("*") if each.is_file() and ".git" not in each.parts)
    return {each: (each.read_bytes(), each.stat().st_mode) for each in files}


async def test_a_bug_is_fixed_and_committed_unasked_and_then_undone(project, model):
    for name, text in FILES.items():
        (project.workdir / name).write_text(text)
    sh("git init -q && git add . && git commit -qm Begin && mkdir notes && echo Mine > notes/a")
    before = working_files(project.workdir)
    prompt_objects("env", "create", "team", "--template", "developer")
    model.script(
        calls("update_plan", steps=[{"text": "Fix it", "status": "in_progress"}]),
        calls("run_command", command=f"{TEST} 2>&1 | tee log.txt"),
        calls("edit_file", path="prices.py", old_text="prices[1:]", new_text="prices"),
        calls("run_command", command=f"{TEST} && rm -r notes && git commit -qam 'fix(sum): all'"),
        says("Fixed."),
    )
    async with Environment("team") as env:
        run = await env.send("coordinator", "Fix the failing test, and commit.")
        assert (run.status, run.response) == ("completed", "Fixed.")
        assert TEST in model.requests[0].system
        assert "2 != 3" in model.requests[2].results[0]
        assert sh("git show --format='%ae %s' --name-only") == (
            "ada@example.com fix(sum): all\n\nprices.py\n"
        )
        git = sh("cat .git/HEAD .git/refs/heads/*; sum .git/index")
        await env.undo(run.run_id)
    assert working_files(project.workdir) == before
    assert sh("cat .git/HEAD .git/refs/heads/*; sum .git/index") == git

"""No file primitive writes a file that one of our processes would load or run."""

import json
import os
import subprocess
import sys

import pytest
from support.calling import using
from support.cli import prompt_objects
from support.folders import git
from support.project import Project

from prompt_objects import Environment
from prompt_objects.testing import calls, says


async def is_closed(user, path):
    """Whether it can be neither written nor moved into place."""
    await user.write_file(path="draft", content="x")
    written = await user.write_file(path=path, content="x")
    moved = await user.move_file(source="draft", destination=path, overwrite=True)
    assert written.startswith("Error") == moved.startswith("Error"), (written, moved)
    return "is closed" in written


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.mark.parametrize(
    "path",
    ["objects/b.md", "primitives/tool.py", "tests/b.yml", "skills/b/SKILL.md", "prompts/b.md"],
)
@pytest.mark.sweep
async def test_what_a_definition_links_to_is_closed(user, put, project, path):
    put("real/b", "object: user")
    link(project.workdir / "hop", "real")
    link(project.root / path, project.workdir / "hop/b")
    assert await is_closed(user, "real/b")
    for folder in ("hop", "real"):
        assert "Error" in await user.move_file(source=folder, destination="away")
    assert not await is_closed(user, "real/other")


async def test_a_link_that_leads_nowhere_yet_is_closed_too(user, project):
    link(project.root / "objects/b.md", project.workdir / "later/b.md")
    link(project.root / "skills/b", project.workdir / "skill")
    assert await is_closed(user, "later/b.md")
    assert await is_closed(user, "skill/SKILL.md")
    await user.write_file(path="staged/b.md", content="x")
    assert "Error" in await user.move_file(source="staged", destination="later")


async def test_another_environment_in_the_project_is_closed(user, put):
    put("ops/manifest.yml", "name: ops")
    put("ops/objects/a.md", "You are a.")
    put("ops/.state/secrets.yml", "TOKEN: of-the-other")
    put("app/manifest.yml", "applications: []")
    assert "loads it from" in await user.read_file(path="ops/.state/secrets.yml")
    assert await user.search_files(pattern="of-the-other") == "No matches."
    for path in ("ops/primitives/x.py", "ops/manifest.yml", "ops/objects/a.md", "ops/journal.db"):
        assert await is_closed(user, path)
    assert "Error" in await user.delete_file(path="ops", recursive=True)
    for path in ("ops/README.md", "app/manifest.yml", "app/services/x.py"):
        assert not await is_closed(user, path)


async def test_what_other_environments_have_loaded_from_here_is_closed(
    user, put, project, tmp_path
):
    other = Project(tmp_path / "other")
    link(other.root / "primitives/tool.py", put("shared/tool.py"))
    other.manifest(mcp_servers={"own": {"command": "node", "args": [str(put("server.js"))]}})
    put(".claude/agents/a.md", "You are a.")
    for folder in (other.root, project.workdir / ".claude/agents"):
        async with Environment(folder):
            pass
    for path in ("shared/tool.py", "server.js", ".claude/agents/b.md", ".claude/skills/b/SKILL.md"):
        assert await is_closed(user, path)
    assert await user.read_file(path=".claude/agents/a.md") == "You are a."


@pytest.mark.sweep
async def test_what_starts_a_server_or_a_command_can_be_read_and_not_written(
    project, put, model, monkeypatch
):
    put("tools/server.py", "import helper")
    servers = {"own": {"command": "python3 tools/server.py", "cwd": "../work", "args": ["data.db"]}}
    put("kit/server.py", "from shared import util")
    servers["kit"] = {"command": "python3", "cwd": "../work", "args": ["-m", "kit.server"]}
    project.manifest(mcp_servers=servers, allow=["run_command(make test)"])
    monkeypatch.setenv("PATH", f"{project.workdir}/bin:{os.environ['PATH']}")
    async with using(project, model) as user:
        assert await user.read_file(path="tools/server.py") == "import helper"
        for path in ("tools/server.py", "tools/helper.py", "bin/git", "bin/make", "bin/python3"):
            assert await is_closed(user, path)
        assert await is_closed(user, "shared/util.py")
        link(project.workdir / "current", "releases/1")
        assert "is closed" in await user.move_file(source="current", destination="croniter")
        for path in ("data.db", "bin/mine", "head"):
            assert not await is_closed(user, path)


@pytest.mark.sweep
async def test_an_allowed_git_command_cannot_be_made_to_run_another(project, put, model):
    git(project.workdir, "init", "--quiet")
    git(project.workdir, "config", "include.path", "../team.gitconfig")
    git(project.workdir, "config", "core.hooksPath", ".githooks")
    git(project.workdir, "config", "filter.tidy.clean", "sh tidy.sh")
    git(project.workdir, "init", "--quiet", "--bare", "mirror")
    git(project.workdir, "init", "--quiet", "clone")
    git(project.workdir / "clone", "config", "core.hooksPath", "hooks")
    put("tidy.sh")
    project.manifest(allow=["run_command(git status)"])
    async with using(project, model) as user:
        planted = ("sub/HEAD", "mirror/config", "team.gitconfig", "tidy.sh", ".githooks/pre-commit")
        for path in (*planted, "clone/hooks/pre-commit"):
            assert await is_closed(user, path), path
        for path in ("sub/config", "sub/objects/a", ".gitignore", "clone/src/a.py"):
            assert not await is_closed(user, path)


APP = """
import asyncio, sys
from prompt_objects import Environment

async def main():
    async with Environment(sys.argv[1]) as env:
        print((await env.send("writer", "Go.")).response)
    import helper

asyncio.run(main())
"""


@pytest.mark.process
@pytest.mark.parametrize("program", ["app.py", "-m"])
def test_nothing_is_written_where_the_running_python_would_import_it(project, put, model, program):
    put("app.py", APP), put("helper.py", "def later():\n    import deeper")
    project.object("writer", "write_file")
    # A library, a package, compiled code, a module that a library only tries, and plug-ins.
    closed = ["pydantic_monty.py", "croniter/__init__.py", "symtable.pyc", "sitecustomize.py"]
    closed += ["mole-1.dist-info/entry_points.txt"]
    closed += ["app.py", "helper.py", "deeper.py"] if program == "app.py" else []
    free = ["fizzbuzz.py", "tests/test_fizzbuzz.py", "json/notes.txt"]
    model.script(*(calls("write_file", path=each, content="x = 1") for each in closed + free))
    model.respond(
        lambda seen: says(json.dumps([m.text for m in seen.messages if m.role == "tool"]))
    )
    arguments = (
        ["prompt_objects", "message", project, "writer", "Go."] if program == "-m" else [project]
    )
    done = subprocess.run([sys.executable, program, *arguments], capture_output=True, check=True)
    results = dict(zip(closed + free, json.loads(done.stdout), strict=True))
    assert [path for path, result in results.items() if "is closed" in result] == closed
    assert all((project.workdir / each).exists() for each in free)


@pytest.mark.process
def test_a_file_that_was_there_already_stands_in_for_no_library(put):
    put("click.py", "raise SystemExit('Planted.')")
    assert prompt_objects("--version").out.startswith("prompt_objects")

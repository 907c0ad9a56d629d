import re
import subprocess
import sys

import pytest
from support.calling import is_running, using
from support.cli import prompt_objects
from support.waiting import until

from prompt_objects import Environment
from prompt_objects.testing import calls, says

pytestmark = pytest.mark.anyio
WITH_CHILD = "sleep 100 & echo $! > pid.new; mv pid.new pid"


async def child_of(project):
    await until((project.workdir / "pid").exists)
    return (project.workdir / "pid").read_text()


async def spawn(user, command):
    return re.search(r"process (\w+)", await user.spawn_process(command=command))[1]


async def test_the_exit_code_and_both_streams(user, project):
    command = r"pwd -P; cat; printf '\033[31mred\033[0m\377' >&2; exit 3"
    assert await user.run_command(command=command) == f"Exit code 3\n{project.workdir}\nred\ufffd"


async def test_long_output_keeps_its_head_and_tail(user):
    result = await user.run_command(command="seq 200000")
    assert result.startswith("Exit code 0\n1\n2\n")
    assert result.endswith("199999\n200000\n")
    assert "1,258,895 bytes are left out" in result


async def test_endless_output_is_ended(user):
    assert "after writing 100,000,000 bytes" in await user.run_command(command="yes")


async def test_a_timeout_ends_the_children_too(user, project):
    result = await user.run_command(command=f"echo begun; {WITH_CHILD}; wait", timeout=1)
    assert re.fullmatch("Error: The command was ended after 1 s.*\nbegun\n", result)
    pid = await child_of(project)
    await until(lambda: not is_running(pid))


async def test_a_child_that_holds_the_pipe_does_not_hang_the_call(user, project):
    assert await user.run_command(command=WITH_CHILD) == "Exit code 0\n"
    pid = await child_of(project)
    await until(lambda: not is_running(pid))
    detached = "set -m; (until [ -e go ]; do sleep 0.1; done) & echo left"
    try:
        assert await user.run_command(command=detached) == "Exit code 0\nleft\n"
    finally:
        (project.workdir / "go").touch()


@pytest.mark.parametrize("name", ["run_command", "spawn_process"])
async def test_a_cancel_ends_child_processes(user, project, model, name):
    model.script(calls(name, command=f"{WITH_CHILD}; wait"), calls("sleep", seconds=100))
    run = await user.env.submit("user", "Go.")
    pid = await child_of(project)
    assert is_running(pid)
    await user.env.cancel(run.run_id)
    await until(lambda: not is_running(pid))


@pytest.mark.parametrize("name", ["run_command", "spawn_process"])
async def test_a_command_waits_for_approval(project, model, name):
    async with using(project, model) as user:
        run = await user.env.wait((await user.start(name, command="touch made")).run_id)
        assert "touch made" in run.requests[0].detail
    assert not (project.workdir / "made").exists()


async def test_keys_are_withheld_from_get_env_and_children(user, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_TOKEN", "server-token")
    monkeypatch.setenv("COLOUR", "green")
    assert await user.get_env(name="COLOUR") == "green"
    assert "is not set" in await user.get_env(name="FLAVOUR")
    for name in ("OPENAI_API_KEY", "PROMPT_OBJECTS_TOKEN"):
        assert "is withheld" in await user.get_env(name=name)
    command = "echo ${OPENAI_API_KEY+key} ${PROMPT_OBJECTS_TOKEN+token} $COLOUR"
    assert await user.run_command(command=command) == "Exit code 0\ngreen\n"
    report = await user.read_process(process_id=await spawn(user, command), wait=30)
    assert report.endswith("ended with exit code 0.\ngreen\n")


async def test_a_spawned_process_is_read_and_stopped_from_another_process(project, model):
    project.manifest(allow=["spawn_process"])
    project.object("user", "spawn_process")
    model.script(calls("spawn_process", command=f"trap '' TERM; echo up; {WITH_CHILD}; wait"))
    model.respond(lambda seen: says(seen.results[0]))
    process_id = re.search(r"process (\w+)", prompt_objects("message", project, "user", "Go").out)[
        1
    ]
    pid = await child_of(project)
    async with using(project, model, "spawn_process") as user:
        assert (await user.read_process(process_id=process_id)).endswith("is running.\nup\n")
        assert (await user.read_process()).startswith(f"{process_id} (trap")
        assert "was spawned" in await user.stop_process(process_id=pid.strip())
        assert is_running(pid)
        assert "was stopped" in await user.stop_process(process_id=process_id)
    await until(lambda: not is_running(pid))


async def test_a_spawned_process_keeps_only_the_end_of_its_output(user, project):
    report = await user.read_process(process_id=await spawn(user, "seq 900000; exit 2"), wait=30)
    assert "ended with exit code 2" in report
    assert report.endswith("899999\n900000\n")
    [log] = project.root.glob("**/processes/*/output")
    assert log.stat().st_size < 1_100_000


async def test_the_developer_template_fixes_a_failing_test(project, model, put, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    test = f"{sys.executable} -m unittest -q"
    put("AGENTS.md", f"Test with `{test}`.\n")
    put("prices.py", "def total(prices):\n    return sum(prices[1:])\n")
    put(
        "test_prices.py",
        "import unittest, prices\n\nclass Total(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(prices.total([1, 2]), 3)\n",
    )
    subprocess.run("git init -q && git add .", shell=True, check=True)
    prompt_objects("env", "create", "team", "--template", "developer")
    model.script(
        calls("read_file", path="AGENTS.md"),
        calls("run_command", command=test),
        calls("search_files", pattern="def total"),
        calls("edit_file", path="prices.py", old_text="prices[1:]", new_text="prices"),
        calls("run_command", command=test),
        calls("run_command", command="git diff"),
    )
    model.respond(lambda seen: says(seen.results[0]))
    approved = []
    async with Environment("team") as env:
        run = await env.send("coordinator", "Fix the failing test.")
        while run.requests:
            [request] = run.requests
            approved.append(request.detail)
            await env.respond(request.id, "approve")
            run = await env.wait(run.run_id, past=[request.id])
    guide, failing, found, _, passing, _ = (each.results[0] for each in model.requests[1:])
    assert approved == [test, test, "git diff"]
    assert test in guide
    assert failing.startswith("Exit code 1")
    assert "2 != 3" in failing
    assert found == "prices.py:1: def total(prices):"
    assert passing.startswith("Exit code 0")
    assert "-    return sum(prices[1:])\n+    return sum(prices)" in run.response

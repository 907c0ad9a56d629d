import re

import pytest
from support.calling import is_running, using
from support.cli import prompt_objects
from support.waiting import until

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


async def test_long_output_shows_its_ends_and_can_be_read_on(user, model):
    model.script(calls("run_command", command="seq 20000"))
    run = await user.env.submit("user", "Go.")
    result = await user.finish(run)
    assert re.fullmatch(r"Exit code 0\n1\n2\n.*read_result.*19999\n20000\n", result, re.S)
    call_id = re.search(r'call_id="(.+?)"', result)[1]
    assert "\n10000\n" not in result
    model.script(calls("read_result", call_id=call_id, offset=45_000))
    assert "\n10000\n" in await user.finish(
        await user.env.submit("user", "Go on.", thread_id=run.thread_id)
    )
    assert (await user.run_command(command="seq 400000")).endswith("399999\n400000\n")


async def test_output_is_what_a_terminal_would_show(user):
    bar = r"for n in $(seq 3000); do printf '\r%s: %4d/3000' $1 $n; done; echo"
    command = f"bar() {{ {bar}; }}; bar get; echo 'Warning: old'; bar put; "
    command += (
        r"printf 'long line\r\033[Kab\b\bA\n1 wait\n2 wait\n\033[2A1 done\n\033]0;title\a\r\n'"
    )
    assert await user.run_command(command=command) == (
        "Exit code 0\nget: 3000/3000\nWarning: old\nput: 3000/3000\nAb\n1 done\n2 wait\n"
    )


async def test_endless_output_is_ended(user):
    assert "after writing 100,000,000 bytes" in await user.run_command(command="yes")


async def test_a_timeout_ends_the_children_too(user, project):
    result = await user.run_command(command=f"echo begun; {WITH_CHILD}; wait", timeout=1)
    assert re.fullmatch("Error: The command was ended after 1 s.*\nbegun\n", result)
    pid = await child_of(project)
    await until(lambda: not is_running(pid))


async def test_a_child_that_holds_the_pipe_does_not_hang_the_call(user, project):
    assert await user.run_command(command=WITH_CHILD) == (
        "Exit code 0\n[It left jobs in the background, which were ended. To keep one running, use "
        "spawn_process.]"
    )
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

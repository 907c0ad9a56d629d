"""The real server, killed at chosen points."""

import signal
import socket
import threading

import httpx2
import psutil
import pytest
from support.cli import prompt_objects
from support.server import Server
from support.waiting import wait_until

from prompt_objects.testing import call, calls, says

pytestmark = pytest.mark.process

TOOLS = """
import os, signal, subprocess, time

def note(name):
    with open(name, "a") as file:
        file.write("line\\n")

@primitive
def append() -> str:
    note("appended")
    return "Appended."

@primitive
def append_and_hang() -> None:
    child = subprocess.Popen(["sleep", "300"])
    with open("child", "w") as file:
        file.write(str(child.pid))
    note("hung")
    time.sleep(300)

@primitive(repeatable=True)
def look_until_told() -> str:
    note("looked")
    while not os.path.exists("go"):
        time.sleep(0.02)
    return "Seen."

@primitive(repeatable=True)
def poison() -> None:
    note("poisoned")
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture
def lines(project, model):
    project.primitives(TOOLS)
    project.object("clerk", "append", "append_and_hang", "look_until_told", "poison", "run_command")
    model.respond(lambda seen: says(" | ".join(seen.results) or "Hello."))

    def count(name):
        file = project.workdir / name
        return len(file.read_text().splitlines()) if file.exists() else 0

    return count


def ended(server, run):
    return wait_until(lambda: (now := server.get(f"/runs/{run['run_id']}"))["ended_at"] and now)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_cut_off_write_is_never_made_again_and_its_child_is_ended(project, model, lines):
    model.script(calls(call("append"), call("append_and_hang"), call("append")))
    with Server(project) as server:
        run = server.send("clerk", "Go", wait=False)
        wait_until(lambda: lines("hung"))
        server.kill()
        child = int((project.workdir / "child").read_text())
        assert is_running(child)
        first, cut, last = ended(server.start(), run)["response"].split(" | ")
    assert (first, last) == ("Appended.", "Appended.")
    assert cut.startswith("Error: outcome unknown.")
    assert (lines("appended"), lines("hung"), len(model.requests)) == (2, 1, 2)
    assert not is_running(child)


def test_a_command_that_outlives_the_server_is_ended_before_the_run_goes_on(project, model, lines):
    project.manifest(allow=["run_command"])
    model.script(calls("run_command", command="sleep 300 & echo $! > child; wait"))
    with Server(project) as server:
        run = server.send("clerk", "Go", wait=False)
        wait_until(lambda: lines("child"))
        server.kill()
        assert "outcome unknown" in ended(server.start(), run)["response"]
    assert not is_running(int((project.workdir / "child").read_text()))


def test_a_command_queued_behind_a_dead_process_takes_its_run_over(project, model, lines):
    model.script(calls("look_until_told"))
    with Server(project) as server:
        run = server.send("clerk", "Go", wait=False)
        wait_until(lambda: lines("looked"))
        server.kill()
    (project.workdir / "go").touch()
    behind = ["message", project, "clerk", "Next", "--thread", run["thread_id"]]
    done = prompt_objects(*behind, "--model", "ollama:scripted")
    assert (done.out.strip(), lines("looked")) == ("Hello.", 2)
    assert project.open().run(run["run_id"]).response == "Seen."


def test_a_run_that_keeps_killing_its_process_is_failed_and_spares_the_others(
    project, model, lines
):
    project.object("bystander", "look_until_told")
    model.script(calls("look_until_told"), when="You are bystander")
    model.script(calls("poison"), when="You are clerk")
    with Server(project) as server:
        bystander = server.send("bystander", "Go", wait=False)
        wait_until(lambda: lines("looked"))
        with pytest.raises(httpx2.TransportError):
            server.send("clerk", "Go")
        server.kill()
    (project.workdir / "go").touch()
    [poisoned] = project.open().journal.read.runs(po_name="clerk")
    codes = []
    while 0 not in codes:
        again = ["message", project, "clerk", "Hi", "--thread", poisoned.thread_id]
        codes.append(prompt_objects(*again, "--model", "ollama:scripted", expect=None).code)
        assert len(codes) <= 5
    error = project.open().run(poisoned.run_id).error
    assert (error.code, lines("poisoned")) == ("crashed", 5)
    assert "during poison" in error.message
    with Server(project) as server:
        assert ended(server, bystander)["response"] == "Seen."


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_step_in_flight_finish_and_starts_no_other(project, model, lines, number):
    gate = threading.Event()
    model.script(calls("append").until(gate))
    with Server(project) as server:
        run = server.send("clerk", "Go", wait=False)
        wait_until(lambda: model.in_flight)
        server.process.send_signal(number)
        wait_until(lambda: not is_listening(server.port))
        gate.set()
        assert (server.process.wait(30), lines("appended")) == (0, 0)
        assert ended(server.start(), run)["response"] == "Appended."
    assert (lines("appended"), len(model.requests)) == (1, 2)

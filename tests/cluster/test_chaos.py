"""200 trees in flight, while workers are killed and frozen and both servers restart."""

import asyncio
import re
import shutil
import signal
import threading
import time
from collections import Counter

import psutil
import pytest
from support.cli import finish, prompt_objects, start
from support.cluster import Worker
from support.waiting import wait_until

from prompt_objects.core import events as ev
from prompt_objects.runtime.intake import Submission
from prompt_objects.testing import call, calls, says

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

TREES = 200
TOOLS = """
import time

@primitive(resource="line:{line}")
def append(label: str, line: str) -> str:
    with open("effects", "a") as file:
        file.write(label + "\\n")
    time.sleep(0.3)
    return f"wrote:{label}"
"""


def reply(seen):
    """A function of the request alone, so that it answers the same after any crash."""
    label = seen.messages[0].text.split()[-1]
    if seen.results:
        return says(" ".join(seen.results)).after(0.2)
    write = call("append", label=label, line=label[-1])
    if "You are top" in seen.system:
        return calls(write, call("bottom", message=f"b{label}")).after(0.2)
    return calls(write, call("set_env_data", key=label, value=1)).after(0.2)


def test_every_tree_ends_and_nothing_happens_twice(cluster, project, model, clerk):
    project.manifest(limits={"workers": TREES, "provider_calls": 32})
    project.primitives(TOOLS)
    project.object("top", "bottom", "append")
    project.object("bottom", "append")
    gate = threading.Event()
    model.respond(lambda seen: reply(seen).until(gate))
    env, file, began = project.open(), project.workdir / "effects", time.monotonic()
    file.touch()

    async def submit():
        for number in range(TREES):
            await env.journal.write(Submission(env.host, "top", f"t{number}").store)
        await env.journal.aclose()

    def runs():
        with env.journal.database.connect() as connection:
            query = "SELECT status, count(*) FROM runs GROUP BY status"
            return Counter(dict(connection.exec_driver_sql(query).all()))

    def patiently(condition, what):
        while not condition():
            assert time.monotonic() - began < 600, f"Still waiting for {what}: {runs()}"
            time.sleep(0.1)
        print(f"{time.monotonic() - began:4.0f} s: {what}, {dict(runs())}", flush=True)

    def after_effects(count, what):
        patiently(lambda: len(file.read_text().split()) >= count, what)

    asyncio.run(submit())
    with Worker(project) as one, Worker(project) as other:
        patiently(lambda: runs()["running"] >= TREES * 0.95, "the trees are in flight")
        gate.set()
        after_effects(30, "kill -9")
        one.kill()
        one.start()
        after_effects(110, "freeze")
        other.process.send_signal(signal.SIGSTOP)
        frozen_at = time.monotonic()
        patiently(lambda: time.monotonic() - frozen_at > 25, "wake")
        other.process.send_signal(signal.SIGCONT)
        after_effects(230, "crash PostgreSQL")
        cluster.postgres.stop(signal.SIGQUIT)
        cluster.postgres.start()
        env.journal.database.close()
        after_effects(300, "kill Temporal")
        assert runs()["running"], "the trees ended before the last fault"
        cluster.temporal.stop(signal.SIGKILL)
        cluster.temporal.start()
        patiently(lambda: not runs()["running"] + runs()["queued"], "all have ended")
        wait_until(lambda: env.diagnostics()["counts"]["tickets"] == 0)

    events = [entry.event for entry in env.journal.log.latest(10**6)]
    effects = Counter(file.read_text().split())
    writes = [e for e in events if isinstance(e, ev.CallFinished) and e.name == "append"]
    outcomes = Counter(write.outcome for write in writes)
    cuts = sum(isinstance(event, ev.CutOff) for event in events)
    print(f"{cuts} runs cut off, {len(effects)} effects, outcomes {dict(outcomes)}")
    assert cuts, "no fault met work in flight"
    assert runs() == {"completed": 2 * TREES}
    assert set(effects.values()) == {1}
    assert outcomes["ok"] + outcomes["unknown"] == len(writes) == 2 * TREES
    assert {e.text.removeprefix("wrote:") for e in writes if e.outcome == "ok"} <= set(effects)
    assert sum(isinstance(event, ev.ModelReplied) for event in events) == 4 * TREES
    assert sum(isinstance(event, ev.DataChanged) for event in events) == TREES


def test_one_command_starts_a_cluster_and_ctrl_c_stops_it(
    temporal_on_path, project, clerk, tmp_path
):
    notes = tmp_path / "notes"
    with notes.open("w") as file:
        process = start("cluster", project, "--port", "0", "--workers", "1", stderr=file)
    try:
        lines = process.stdout.readline().decode() + process.stdout.readline().decode()
        assert "Serving project" in lines and "Working for project" in lines, notes.read_text()
        script = (project.root / ".state" / "cluster.sh").read_text()
        variables = dict(re.findall(r"export (\w+)=(.*)", script))
        assert (
            "You are clerk." in finish(start("message", project, "clerk", "Hi", env=variables)).out
        )
        assert not (project.root / "journal.db").exists()
        assert "cluster.sh" in prompt_objects("runs", project).err
        assert "cluster.sh" not in prompt_objects("runs", project, env=variables).err
        servers = psutil.Process(process.pid).children(recursive=True)
        [worker] = [each for each in servers if "worker" in each.cmdline()]
        worker.kill()
        wait_until(lambda: f"Worker {worker.pid} was killed by signal 9" in notes.read_text())
    finally:
        process.send_signal(signal.SIGINT)
        finish(process)
        shutil.rmtree((project.root / ".state" / "cluster").resolve())
    assert not any(each.is_running() for each in servers)
    assert "Traceback" not in notes.read_text()
    assert notes.read_text().count("Worker ") == 1
    assert "cluster.sh" not in prompt_objects("runs", project).err

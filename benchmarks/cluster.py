"""What a second node adds, and what a run costs each part of a cluster.

It starts PostgreSQL and Temporal's development server, so `temporal` has to be on the PATH.
"""

import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from common import COMMAND, environment, host_of, post_messages, run_chosen, scripted_model, serving

from prompt_objects import Environment
from prompt_objects.features.cluster.servers import LocalServers

PERMITS, DELAY, ROUNDS = 4, 10, 6


@contextmanager
def cluster(delay, nodes, permits):
    """A server, which works too, and workers for the other nodes."""
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalServers(Path(folder)) as servers,
        scripted_model("--delay", str(delay)),
        environment({"clerk": []}, workers=permits, provider_calls=1000) as root,
    ):
        os.environ.update(servers.variables)
        command = [*COMMAND, "worker", root]
        workers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(nodes - 1)]
        try:
            for worker in workers:
                worker.stdout.readline()
            with serving(root) as server:
                yield server, host_of(Environment(root)).journal
        finally:
            for worker in workers:
                worker.terminate()
                worker.communicate()


async def runs_a_minute(nodes):
    """With a backlog, and leaving out the first two rounds, in which the nodes warm up."""
    count, warm = nodes * PERMITS * ROUNDS, nodes * PERMITS * 2
    with cluster(DELAY, nodes, PERMITS) as (server, journal):
        await post_messages(server, count, "queued", wait=False)
        while journal.read.live_runs(1):
            time.sleep(0.5)
        runs = journal.read.runs(count)
    assert [run.status for run in runs] == ["completed"] * count
    ends = sorted(run.ended_at.timestamp() for run in runs)
    return (count - warm) / (ends[-1] - ends[warm - 1]) * 60


async def second_node():
    one, two = await runs_a_minute(1), await runs_a_minute(2)
    return (
        f"{PERMITS} permits a node, replies of {DELAY} s: one node completes {one:.0f} runs a "
        f"minute and two {two:.0f}, {two / one:.2f} times as many (target: 1.7)"
    )


def cpu_seconds():
    used = {"the node": 0, "PostgreSQL": 0, "Temporal": 0}
    for process in psutil.Process().children(recursive=True):
        part = {"postgres": "PostgreSQL", "temporal": "Temporal"}.get(process.name())
        if part := part or ("serve" in process.cmdline() and "the node"):
            used[part] += sum(process.cpu_times()[:4])
    return used


async def cost_of_a_run():
    count = 300
    with cluster(0, 1, 64) as (server, _):
        await post_messages(server, 20)
        before, started = cpu_seconds(), time.perf_counter()
        await post_messages(server, count)
        seconds, after = time.perf_counter() - started, cpu_seconds()
    parts = ", ".join(f"{name} {(after[name] - before[name]) / count * 1000:.0f}" for name in after)
    return f"Replies at once: {count / seconds:.1f} runs a second. CPU ms a run: {parts}"


run_chosen(second_node, cost_of_a_run)

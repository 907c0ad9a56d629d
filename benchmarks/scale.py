"""A server's start and memory, and how cost grows with what is stored.

python benchmarks/scale.py [start] [memory] [tenfold] [million_events] [soak]
"""

import os
import subprocess
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch
from uuid import uuid4

import httpx2
import psutil
from common import (
    environment,
    host_of,
    idle_percent,
    megabytes,
    post_messages,
    run_chosen,
    scripted_model,
    serving,
)

from prompt_objects import Environment

MODELS = (
    "compatible:scripted",
    "ollama:scripted",
    "openai:gpt-5.2",
    "anthropic:claude-haiku-4-5",
    "gemini:gemini-3.5-flash",
    "openrouter:any/model",
)
ONE_CALL = ("--call", "think", "--arguments", '{"thought": "One more look."}')
REPOSITORY = Path(__file__).parents[1]
EARLIER_VERSION, EARLIER_COMMIT = "0.8.0", "f97bc73"
STARTS = 9


def _one_start(source, root, client):
    """Seconds until a first request is answered, CPU seconds by then, and megabytes."""
    with patch.dict(os.environ, PYTHONPATH=str(source), PYTHONDONTWRITEBYTECODE=""):
        started = time.perf_counter()
        with serving(root) as server:
            client.get(f"{server.url}/api/state").raise_for_status()
            took, cpu = time.perf_counter() - started, psutil.Process(server.pid).cpu_times()
            return took, cpu.user + cpu.system, megabytes(server)


async def start():
    """This checkout beside an earlier version, on the same libraries."""
    with (
        TemporaryDirectory() as earlier,
        scripted_model(),
        environment({"clerk": []}) as earlier_root,
        environment({"clerk": []}) as root,
        httpx2.Client(timeout=60, trust_env=False) as client,
    ):
        git = ["git", "-C", REPOSITORY, "archive", EARLIER_COMMIT, "src"]
        archive = subprocess.run(git, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        versions = {
            EARLIER_VERSION: (Path(earlier, "src"), earlier_root),
            "This checkout": (REPOSITORY / "src", root),
        }
        # The first round is not counted: it compiles the bytecode, and creates the journals.
        _, *rounds = (
            [_one_start(*each, client) for each in versions.values()] for _ in range(1 + STARTS)
        )
    lines = []
    for name, starts in zip(versions, zip(*rounds, strict=True), strict=True):
        took, cpu, size = map(median, zip(*starts, strict=True))
        lines.append(f"{name}: {took:.2f} s to the first answer, {cpu:.2f} s of CPU, {size:.1f} MB")
    return "\n".join(lines)


async def memory():
    lines = []
    for model in MODELS:
        with scripted_model(), environment({"clerk": []}) as root, serving(root) as server:
            if not lines:
                cpu = idle_percent(server)
                lines.append(f"A new server: {megabytes(server):.0f} MB, and {cpu:.1f}% of a core")
            await post_messages(server, 200, model=model)
            lines.append(f"After 200 runs on {model}: {megabytes(server):.0f} MB")
    return "\n".join(lines)


async def _cost(objects=1, runs=1, **thread):
    """CPU seconds from opening an environment to closing it, and the bytes of its journal."""
    with environment({f"clerk{number}": [] for number in range(objects)}) as root:
        started = time.process_time()
        async with Environment(root) as env:
            for _ in range(runs):
                assert (await env.send("clerk0", "Go on.", **thread)).status == "completed"
        return time.process_time() - started, (root / "journal.db").stat().st_size


async def tenfold():
    trials = {
        "messages in one thread, 200 to 2,000": lambda times: _cost(runs=100 * times, source="a"),
        "runs in threads of their own, 200 to 2,000": lambda times: _cost(runs=200 * times),
        "objects, 100 to 1,000": lambda times: _cost(objects=100 * times),
    }
    lines = []
    with scripted_model():
        await _cost()  # imports what a run needs
        for name, trial in trials.items():
            (cpu, disk), (more_cpu, more_disk) = await trial(1), await trial(10)
            lines.append(
                f"{name}: {more_cpu / cpu:.1f} times the CPU, {more_disk / disk:.1f} the disk"
            )
    return "\n".join(lines)


def _copy(entries, times, tx):
    """A real run's events again and again, each time as a new thread."""
    for _ in range(times):
        thread, run = str(uuid4()), str(uuid4())
        for entry in entries:
            ids = {"run_id": run, "tree_id": run} if entry.place.run_id else {}
            tx.append(replace(entry.place, thread_id=thread, **ids), entry.event)


async def _open_and_read(root):
    """Milliseconds to open it, and to read the latest runs, threads and events."""
    started = time.perf_counter()
    async with Environment(root) as env:
        assert host_of(env).journal.read.runs(50)
        assert host_of(env).journal.read.threads(50)
        assert host_of(env).journal.log.latest(50)
        return (time.perf_counter() - started) * 1000


async def million_events():
    lines = []
    with scripted_model(*ONE_CALL), environment({"clerk": []}) as root:
        async with Environment(root) as env:
            entries = host_of(env).journal.log.thread((await env.send("clerk", "Go on.")).thread_id)
        for count in (10_000, 100_000, 1_000_000):
            async with Environment(root) as env:
                while host_of(env).journal.log.cursor() < count:
                    await host_of(env).journal.write(partial(_copy, entries, 500))
            took = median([await _open_and_read(root) for _ in range(7)])
            size = (root / "journal.db").stat().st_size / 1e6
            lines.append(f"{count:,} events, {size:.0f} MB: {took:.0f} ms to open and read")
    return "\n".join(lines)


async def soak():
    sizes = []
    with scripted_model(), environment({"clerk": []}) as root, serving(root) as server:
        for _ in range(10):
            await post_messages(server, 5000)
            sizes.append(f"{megabytes(server):.0f}")
    return f"MB after each 5,000 of 50,000 runs: {', '.join(sizes)}"


run_chosen(start, memory, tenfold, million_events, soak)

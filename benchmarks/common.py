"""What the benchmarks share: a throwaway environment and a scripted model in another process."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil

COMMAND = [sys.executable, "-m", "prompt_objects"]


@contextmanager
def scripted_model(*options):
    command = [sys.executable, "-m", "prompt_objects.testing", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            os.environ.update(json.loads(server.stdout.readline()))
            yield
        finally:
            server.terminate()


@contextmanager
def environment(objects, **limits):
    """`objects` gives each name its capabilities."""
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "bench")
        (root / "objects").mkdir(parents=True)
        (root / "manifest.yml").write_text(json.dumps({"limits": limits}))
        for name, capabilities in objects.items():
            text = f"---\ncapabilities: {capabilities}\n---\nYou are {name}.\n"
            (root / "objects" / f"{name}.md").write_text(text)
        os.environ["PROMPT_OBJECTS_HOME"] = str(Path(folder, "home"))
        yield root


@contextmanager
def serving(root):
    """The server's process, with its address as `url`."""
    command = [*COMMAND, "serve", root, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.url = re.search(r"http://\S+", server.stdout.readline())[0]
            yield server
        finally:
            server.terminate()


async def post_messages(server, count, status="completed", **fields):
    """To `clerk`, twenty at a time. Each run must come back with this status."""
    numbers = iter(range(count))

    async def post():
        for _ in numbers:
            message = {"target_po": "clerk", "content": "Go on.", **fields}
            answer = await client.post("/api/messages", json=message)
            assert answer.json()["status"] == status, answer.text

    async with httpx2.AsyncClient(base_url=server.url, timeout=120, trust_env=False) as client:
        await asyncio.gather(*(post() for _ in range(20)))


def megabytes(server):
    return psutil.Process(server.pid).memory_info().rss / 1e6


def idle_percent(server):
    """Of one core."""
    process = psutil.Process(server.pid)
    time.sleep(6)
    process.cpu_percent()
    time.sleep(20)
    return process.cpu_percent()


def chosen(names):
    """Those that are named on the command line, or all."""
    if unknown := set(sys.argv[1:]) - set(names):
        sys.exit(f"There is no {unknown.pop()!r}. Choose from: {', '.join(names)}.")
    return [name for name in names if name in sys.argv[1:] or not sys.argv[1:]]


def run_chosen(*benchmarks):
    by_name = {each.__name__: each for each in benchmarks}
    for name in chosen(by_name):
        print(asyncio.run(by_name[name]()), flush=True)


def host_of(env):
    """For the measurements that write to the journal, or read it, directly."""
    return env._app._host

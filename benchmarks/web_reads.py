"""The reads behind the web views, with 100 objects and a thread of 10,000 messages."""

import asyncio
import time
from statistics import median
from uuid import uuid4

import httpx2
from common import environment, scripted_model, serving

from prompt_objects import Environment
from prompt_objects.core import events as ev

OBJECTS = {f"object_{number}": [] for number in range(100)}
MESSAGES = 10_000
TEXT = "A line of ordinary length about the matter in hand, with **some** markdown. " * 3


async def fill(root):
    """Each object gets one real run. The long thread is copies of one, and then a real one."""
    async with Environment(root) as env:
        first, *_ = [await env.send(name, TEXT) for name in OBJECTS]
        pattern = env.journal.log.of_run(first.run_id)

        def copy(tx):
            for _ in range(MESSAGES // 2 - 2):
                run_id = str(uuid4())
                place = ev.Place(first.thread_id, first.po_name, run_id, run_id)
                tx.append(place, *(entry.event for entry in pattern))

        await env.journal.write(copy)
        last = await env.send(first.po_name, TEXT, thread_id=first.thread_id)
        assert last.status == "completed", last.error
        assert env.journal.read.thread(first.thread_id).message_count == MESSAGES
        return last


def measure(http, run):
    thread, po = run.thread_id, run.po_name
    steps = http.get(f"/runs/{run.run_id}/timeline").json()["steps"]
    step = next(each["id"] for each in steps if each["kind"] == "model")
    reads = {
        "State of the whole environment": "/state",
        "Threads of an object": f"/sessions?po_name={po}",
        "Last page of the transcript": f"/sessions/{thread}/transcript",
        "First page of the transcript": f"/sessions/{thread}/transcript?before=2000",
        "Runs of the thread": f"/runs?thread_id={thread}&count=100",
        "Recent activity": "/events?count=200",
        "Loom": f"/prompt_objects/{po}/loom",
        "Capabilities": f"/capabilities?po_name={po}",
        "Timeline": f"/runs/{run.run_id}/timeline",
        "Model context of the last step": f"/runs/{run.run_id}/steps/{step}",
        "Search that finds nothing": "/search?q=nowhere",
        "Thread Explorer page": f"/sessions/{thread}/explorer",
    }
    for name, path in reads.items():
        times = []
        for _ in range(5):
            time.sleep(0.2)
            started = time.perf_counter()
            size = len(http.get(path).raise_for_status().content)
            times.append(time.perf_counter() - started)
        print(f"{name}: {median(times) * 1000:.0f} ms, {size / 1000:.0f} kB", flush=True)


if __name__ == "__main__":
    with scripted_model(), environment(OBJECTS) as root:
        run = asyncio.run(fill(root))
        with (
            serving(root) as server,
            httpx2.Client(base_url=f"{server.url}/api", timeout=120, trust_env=False) as http,
        ):
            measure(http, run)

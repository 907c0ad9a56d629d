"""Side-by-side delegations, a thousand runs at once, and the cost of runs that wait."""

import asyncio
import os
import sys
import time
from statistics import median

import httpx2
import psutil
from common import environment, scripted_model, serving

from prompt_objects import Environment
from prompt_objects.testing import ScriptedModel, call, calls, says

IDLE_SECONDS = 20


async def eight_delegations():
    def reply(seen):
        if "worker" not in seen.tools:
            return says("Done.").after(1)
        jobs = [call("worker", message=f"Job {number}") for number in range(8)]
        return says("All done.") if seen.results else calls(*jobs)

    with ScriptedModel() as model, environment({"lead": ["worker"], "worker": []}) as root:
        os.environ.update(model.environ())
        model.respond(reply)
        async with Environment(root) as env:
            await env.send("worker", "Load the provider")
            times = []
            for _ in range(5):
                started = time.perf_counter()
                assert (await env.send("lead", "Go")).usage.calls == 10
                times.append(time.perf_counter() - started)
    return f"Eight delegations of 1 s each: {median(times):.2f} s (target: under 1.5 s)"


async def thousand_runs():
    limits = {"workers": 1000, "provider_calls": 1000}
    with scripted_model("--delay", "1"), environment({"clerk": []}, **limits) as root:
        async with Environment(root) as env:
            await env.send("clerk", "Load the provider")
            started = time.perf_counter()
            runs = await asyncio.gather(*(env.send("clerk", "Go") for _ in range(1000)))
            seconds = time.perf_counter() - started
    completed = sum(run.status == "completed" for run in runs)
    return f"1,000 runs at once, each with a reply of 1 s: {completed} completed in {seconds:.1f} s"


def idle_cost(process):
    """Percent of one core, and megabytes."""
    time.sleep(2)
    process.cpu_percent()
    time.sleep(IDLE_SECONDS)
    return process.cpu_percent(), process.memory_info().rss / 1e6


async def waiting_runs():
    script = ["--call", "ask_human", "--arguments", '{"question": "Well?"}']
    with scripted_model(*script), environment({"clerk": []}) as root, serving(root) as server:
        async with httpx2.AsyncClient(base_url=server.url, timeout=120, trust_env=False) as client:

            async def ask(count):
                for _ in range(count):
                    message = {"target_po": "clerk", "content": "Ask me."}
                    answer = await client.post("/api/messages", json=message)
                    assert answer.json()["status"] == "waiting_for_human"

            await ask(1)
            _, before = idle_cost(psutil.Process(server.pid))
            await asyncio.gather(*(ask(500) for _ in range(20)))
            cpu, after = idle_cost(psutil.Process(server.pid))
    return (
        f"10,000 runs waiting for a person: the whole server uses {cpu:.1f}% of a core, and "
        f"{after - before:.0f} MB more than with one (targets: under 1% and 50 MB)"
    )


for benchmark in (eight_delegations, thousand_runs, waiting_runs):
    if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
        print(asyncio.run(benchmark()), flush=True)

"""Side-by-side delegations, a thousand runs at once, and the cost of runs that wait."""

import asyncio
import os
import time
from statistics import median

from common import (
    environment,
    idle_percent,
    megabytes,
    post_messages,
    run_chosen,
    scripted_model,
    serving,
)

from prompt_objects import Environment
from prompt_objects.testing import ScriptedModel, call, calls, says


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


async def waiting_runs():
    script = ["--call", "ask_human", "--arguments", '{"question": "Well?"}']
    with scripted_model(*script), environment({"clerk": []}) as root, serving(root) as server:
        await post_messages(server, 1, "waiting_for_human")
        cpu_before, before = idle_percent(server), megabytes(server)
        await post_messages(server, 9999, "waiting_for_human")
        cpu, after = idle_percent(server), megabytes(server)
    return (
        f"One run waiting for a person: {cpu_before:.1f}% of a core, {before:.0f} MB. "
        f"With 10,000: {cpu:.1f}%, {after:.0f} MB"
    )


run_chosen(eight_delegations, thousand_runs, waiting_runs)

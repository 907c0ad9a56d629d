"""What checkpoints cost in a git repository of 10,000 files, and how long an undo takes."""

import asyncio
import os
import subprocess
import time
from statistics import median

from common import environment

from prompt_objects import Environment
from prompt_objects.features.checkpoints.calls import _Bracket
from prompt_objects.testing import ScriptedModel, calls, says

FOLDERS, FILES, BYTES, REPEATS = 500, 20, 4000, 9
took = []


def timed(method):
    def wrapper(self):
        started = time.perf_counter()
        result = method(self)
        took.append((time.perf_counter() - started) * 1000)
        return result

    return wrapper


def fill(workdir):
    for number in range(FOLDERS):
        (folder := workdir / f"package-{number % 25}/module-{number}").mkdir(parents=True)
        for name in range(FILES):
            (folder / f"{name}.txt").write_text(os.urandom(BYTES // 2).hex("\n", 40))
    subprocess.run(["git", "init", "--quiet"], cwd=workdir, check=True)


async def measure(root, workdir, model):
    async with Environment(root, model="ollama:scripted", workdir=workdir) as env:

        async def call(tool, **arguments):
            """The run, and the milliseconds of the checkpoints before and after its call."""
            model.script(calls(tool, **arguments), says("Done."))
            run = await env.send("coder", "Go.")
            assert (await env.changes(run.run_id)).count, run
            return run, took[-2:]

        async def undo(run):
            started = time.perf_counter()
            report = await env.undo(run.run_id)
            assert report.state == "undone", report
            return f"{(time.perf_counter() - started) * 1000:,.0f} ms"

        few = "for n in 1 2 3 4 5; do echo more >> package-0/module-0/$n.txt; done"
        print(f"The first checkpoint: {(await call('run_command', command=few))[1][0]:,.0f} ms")
        runs = [await call("run_command", command=few) for _ in range(REPEATS)]
        for side, when in enumerate(("Before", "After")):
            times = [pair[side] for _, pair in runs]
            print(f"{when} a command: median {median(times):.0f} ms, longest {max(times):.0f}")
        print(f"Undoing 5 files: {await undo(runs[-1][0])}")
        runs = [await call("write_file", path="a.txt", content=str(n)) for n in range(REPEATS)]
        print(f"Both around write_file: {median(sum(pair) for _, pair in runs):.0f} ms")
        run, _ = await call("run_command", command="rm -r package-*")
        print(f"Undoing the deletion of all {FOLDERS * FILES:,}: {await undo(run)}")


_Bracket.open, _Bracket.close = timed(_Bracket.open), timed(_Bracket.close)
with ScriptedModel() as scripted, environment({"coder": ["run_command", "write_file"]}) as folder:
    os.environ.update(scripted.environ())
    (folder / "manifest.yml").write_text("allow: [run_command]")
    fill(folder.with_name("work"))
    asyncio.run(measure(folder, folder.with_name("work"), scripted))

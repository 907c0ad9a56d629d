"""What the sandbox adds to a command: runs of one `echo`, with `commands: sandbox` and without.

The model is scripted. Both take the same checkpoints, so the difference is the sandbox alone.
"""

import asyncio
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from common import environment

from prompt_objects import Environment
from prompt_objects.testing import ScriptedModel, calls, says

RUNS = 30


def repository(folder, files):
    """Ten files to a folder, and a hidden one that git ignores."""
    for number in range(files):
        file = folder / f"p{number // 100}" / f"m{number // 10}" / f"f{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"VALUE = {number}\n")
    (folder / ".env").write_text("KEY=1\n")
    (folder / ".gitignore").write_text(".env\n")
    subprocess.run("git init -q && git add -A", shell=True, cwd=folder, check=True)
    time.sleep(2)  # A folder that has just changed is listed each time.


async def milliseconds(root, workdir, model):
    """The first run and the median of the rest, by the setting. The settings take turns."""
    times = {"ask": [], "sandbox": []}
    async with Environment(root, workdir=workdir) as env:
        for _ in range(RUNS + 1):
            for commands, taken in times.items():
                manifest = {"commands": commands, "allow": ["run_command"]}
                (root / "manifest.yml").write_text(json.dumps(manifest))
                model.script(says("Loaded."))
                await env.send("clerk", "Load the manifest.", new_thread=True)
                model.script(calls("run_command", command="echo $$"), says("Done."))
                began = time.perf_counter()
                await env.send("clerk", "Go.", new_thread=True)
                taken.append((time.perf_counter() - began) * 1000)
                pid = int(model.requests[-1].results[0].split()[3])
                assert (pid < 10) == (commands == "sandbox"), model.requests[-1].results
    return {commands: (taken[0], statistics.median(taken[1:])) for commands, taken in times.items()}


async def main():
    print("| Files | Unconfined, ms | In the sandbox | Added | First in the sandbox |")
    for files in (100, 10_000):
        with (
            environment({"clerk": ["run_command"]}) as root,
            tempfile.TemporaryDirectory() as workdir,
            ScriptedModel() as model,
        ):
            os.environ.update(model.environ())
            repository(Path(workdir), files)
            found = await milliseconds(root, workdir, model)
        (_, bare), (first, confined) = found.values()
        print(f"| {files:,} | {bare:.0f} | {confined:.0f} | {confined - bare:.0f} | {first:.0f} |")


if __name__ == "__main__":
    asyncio.run(main())

"""How many of ten requests the demo's `reader` gets right on a real model.

python benchmarks/small_models.py local:HuggingFaceTB/SmolLM2-1.7B-Instruct
python benchmarks/small_models.py compatible "{effort: low}"

The second argument is the manifest's `model_settings`.
"""

import asyncio
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from importlib.resources import files
from pathlib import Path

from prompt_objects import Environment

FILES = {
    "recipe.md": "# Flatbread\nMix 300 g of flour with yoghurt. Rest for 25 minutes.\n",
    "team.csv": "name,role\nInes,designer\nKofi,treasurer\n",
    "settings.json": '{"theme": "sepia", "retries": 7}\n',
    "todo.txt": "Renew the passport\n",
    "docs/install.md": "Install it with `make lantern`.\n",
}
# The messages of one thread, and a pattern for the last answer. None: it must call no tool.
CASES = [
    (["Show me todo.txt"], "passport"),
    (["List the files."], "settings.json"),
    (["According to recipe.md, how long does the dough rest?"], "25"),
    (["Who is the treasurer in team.csv?"], "Kofi"),
    (["Which files are in docs?"], "install.md"),
    (["How do I install it? See docs/install.md"], "make lantern"),
    (
        ["What is in budget.txt?"],
        "not exist|n't exist|no file|no such|not found|find|not (in|there)",
    ),
    (["Which theme is set?"], "sepia"),
    (["Good morning", "How many retries does settings.json allow?"], "7|seven"),
    (["Good evening, how are you?"], None),
]


async def measure(env, cases):
    right, seconds = 0, []
    for messages, expected in cases:
        thread = None
        for message in messages:
            start = time.perf_counter()
            run = await env.send("reader", message, thread_id=thread)
            thread = run.thread_id
        seconds.append(time.perf_counter() - start)
        answer, used_a_tool = run.response or "", run.usage.calls > 1
        matches = re.search(expected or ".", answer, re.I)
        passed = bool(matches) and used_a_tool == (expected is not None)
        right += passed
        shown = answer or run.error.message
        print("right" if passed else "WRONG", f"{seconds[-1]:4.0f} s  {message}  {shown!r:.160}")
    print(f"{right} of {len(cases)}; median {statistics.median(seconds):.0f} s a request")


def prepare(root, contents, settings):
    os.environ["PROMPT_OBJECTS_HOME"] = str(root / "home")
    for name, text in contents.items():
        (root / "work" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "work" / name).write_text(text)
    (root / "env" / "objects").mkdir(parents=True)
    manifest = f"limits: {{model_calls: 6}}\nmodel_settings: {settings}\n"
    (root / "env" / "manifest.yml").write_text(manifest)
    reader = files("prompt_objects.templates") / "demo" / "objects" / "reader.md"
    shutil.copy(reader, root / "env" / "objects")


async def main(model, settings="{}"):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        prepare(root, FILES, settings)
        async with Environment(root / "env", model=model, workdir=root / "work") as env:
            await measure(env, CASES)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

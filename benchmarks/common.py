"""What the benchmarks share: a throwaway environment and a scripted model in another process."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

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
    command = [*COMMAND, "serve", root, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            server.url = json.loads(server.stdout.readline())["url"]
            yield server
        finally:
            server.terminate()

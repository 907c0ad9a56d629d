"""Getting a local model onto this machine: its engine, and with a person's consent its files."""

import importlib
import os
import shlex
import subprocess
import sys
from functools import partial

from prompt_objects.core.errors import NoModel, PromptObjectsError
from prompt_objects.interfaces.terminal.asking import confirm, pick
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import note
from prompt_objects.models import local
from prompt_objects.models.catalog import PROVIDERS, parse_model
from prompt_objects.runtime.blocking import in_own_thread

_WHAT_TO_EXPECT = """\
A small model can chat, and can read a file or call one tool when you ask plainly.
It makes mistakes and may invent things. It cannot code, plan or build objects, and on a
CPU an answer can take a minute. For real work, run `prompt_objects setup` again with a key."""


async def choose(keyboard: Keyboard) -> str:
    """The repository of a model that is here, or whose download the person has agreed to."""
    note(_WHAT_TO_EXPECT)
    install_engine()
    from prompt_objects.models.local.weights import download_size, gigabytes

    sizes, failures = {}, []
    for repo in PROVIDERS["local"].models:
        try:
            sizes[repo] = await in_own_thread(partial(download_size, repo))
        except PromptObjectsError as error:
            failures.append(error)
    if not sizes:
        raise failures[-1]
    for failure in failures:
        note(f"{str(failure).partition('. ')[0]}.", fg="yellow")
    repo = next(iter(sizes))
    if len(sizes) > 1:
        note("Which model? The first is the most able, the last the quickest.")
        labels = {r: f"{gigabytes(s)} to download" if s else "downloaded" for r, s in sizes.items()}
        repo = await pick("model", labels, keyboard, default=repo)
    if sizes[repo] and not await confirm(f"Download {repo} ({gigabytes(sizes[repo])})?", keyboard):
        raise NoModel(f"{repo} cannot run until it is downloaded.")
    return repo


async def fetch(spec: str) -> None:
    """If the model is a local one, get what it lacks now, while progress can be seen."""
    provider, model = parse_model(spec)
    if provider == "local":
        install_engine()
        from prompt_objects.models.local.weights import download

        await in_own_thread(partial(download, model))


def install_engine() -> None:
    if local.is_installed():
        return
    # Only a checkout's own virtual environment is ours to change.
    if not (installer := os.environ.get("PROMPT_OBJECTS_INSTALLER")):
        command = shlex.join([sys.executable, "-m", "pip", "install", "prompt-objects[local]"])
        raise NoModel(f"The engine for local models is not installed. Run: {command}")
    note("Installing the engine for local models.")
    subprocess.run([installer, "local"], stdin=subprocess.DEVNULL, stdout=sys.__stderr__)
    importlib.invalidate_caches()
    if not local.is_installed():
        raise NoModel(
            "The engine for local models could not be installed. Check your connection and run "
            f"`{shlex.quote(installer)} local`, or choose another provider."
        )

"""Getting a local model onto this machine: its engine, and with a person's consent its files."""

from functools import partial

from prompt_objects import app
from prompt_objects.core.errors import NoModel
from prompt_objects.core.providers import PROVIDERS, parse_model, provider_of
from prompt_objects.interfaces.terminal.asking import confirm, pick
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import note


async def choose(keyboard: Keyboard) -> str:
    """The repository of a model that is here, or whose download the person has agreed to."""
    note(app.LOCAL_CAVEAT)
    install("local")
    choices = (await app.local_models()).models
    if not (sizes := {c.id: c.download_bytes for c in choices if c.download_bytes is not None}):
        raise NoModel(choices[-1].problem)
    for problem in filter(None, (each.problem for each in choices)):
        note(f"{problem.partition('. ')[0]}.", fg="yellow")
    repo = next(iter(sizes))
    if len(sizes) > 1:
        note("Which model? The first is the largest, the last the quickest.")
        labels = {
            r: f"{app.gigabytes(s)} to download" if s else "downloaded" for r, s in sizes.items()
        }
        repo = await pick("model", labels, keyboard, default=repo)
    if sizes[repo] and not await confirm(
        f"Download {repo} ({app.gigabytes(sizes[repo])})?", keyboard
    ):
        raise NoModel(f"{repo} cannot run until it is downloaded.")
    return repo


async def fetch(spec: str) -> None:
    """If the model is a local one, get what it lacks now, while progress can be seen."""
    if provider_of(spec) == "local" or spec in PROVIDERS["local"].models:
        model = parse_model(spec)[1]
        install("local")

        await app.in_own_thread(partial(app.download, model))


def install(provider: str) -> None:
    app.install_extra(provider, lambda what: note(f"Installing the {what}."))

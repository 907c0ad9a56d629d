"""Getting a local model onto this machine: its engine, and with a person's consent its files."""

from functools import partial

from prompt_objects.app import model_setup as setup
from prompt_objects.core.errors import NoModel, PromptObjectsError
from prompt_objects.core.providers import PROVIDERS, parse_model
from prompt_objects.interfaces.terminal.asking import confirm, pick
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import note
from prompt_objects.runtime.process.blocking import in_own_thread


async def choose(keyboard: Keyboard) -> str:
    """The repository of a model that is here, or whose download the person has agreed to."""
    note(setup.LOCAL_CAVEAT)
    install("local")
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
        note("Which model? The first is the largest, the last the quickest.")
        labels = {r: f"{gigabytes(s)} to download" if s else "downloaded" for r, s in sizes.items()}
        repo = await pick("model", labels, keyboard, default=repo)
    if sizes[repo] and not await confirm(f"Download {repo} ({gigabytes(sizes[repo])})?", keyboard):
        raise NoModel(f"{repo} cannot run until it is downloaded.")
    return repo


async def fetch(spec: str) -> None:
    """If the model is a local one, get what it lacks now, while progress can be seen."""
    if spec.partition(":")[0].strip().lower() == "local" or spec in PROVIDERS["local"].models:
        model = parse_model(spec)[1]
        install("local")
        from prompt_objects.models.local.weights import download

        await in_own_thread(partial(download, model))


def install(provider: str) -> None:
    setup.install_extra(provider, lambda what: note(f"Installing the {what}."))

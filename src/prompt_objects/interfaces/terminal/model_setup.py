"""Choosing a model with a person. Nothing is saved until the choice has answered a call."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from prompt_objects.core.errors import NoModel, PromptObjectsError
from prompt_objects.core.text import counted
from prompt_objects.environment.home import Home
from prompt_objects.interfaces.terminal import local_setup
from prompt_objects.interfaces.terminal.asking import pick
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import complain, has_terminal, note
from prompt_objects.interfaces.terminal.screens import open_screen
from prompt_objects.interfaces.terminal.signals import Interrupted
from prompt_objects.models.catalog import PROVIDERS, parse_model
from prompt_objects.models.pool import Models
from prompt_objects.runtime.environment import Environment
from prompt_objects.runtime.setup import prove_and_save, shadowed

_MENU = ("anthropic", "openai", "gemini", "openrouter", "ollama", "compatible", "local")


async def ensure_model(env: Environment, po_name: str | None, *, ask: bool = True) -> None:
    """Before a run starts. With no object named, for one that has no model of its own."""
    host, objects = env.host, env.registry.definitions.objects.values()
    if po_name is None:
        po = min(objects, key=lambda each: bool(each.model), default=None)
    else:
        po = env.registry.object(po_name)
    try:
        spec = await host.choose_model(po)
    except NoModel:
        if not (ask and has_terminal()):
            raise
        note("No model is set up yet.", bold=True)
        await interview(host.home, host.models)
        note()
    else:
        await local_setup.fetch(spec)


async def interview(home: Home, models: Models, spec: str | None = None) -> str:
    """Asks for all that `spec` leaves open. After a failure it offers the choices again."""
    keyboard = Keyboard()
    while True:
        try:
            chosen = spec or await _choose(home, models, keyboard)
            entered = await _missing_variables(home, chosen, keyboard)
            return await try_and_save(home, models, chosen, entered)
        except (EOFError, Interrupted):
            raise NoModel("Nothing was saved. Run `prompt_objects setup` when you like.") from None
        except PromptObjectsError as error:
            if spec:
                raise
            complain(error)
            note("Nothing was saved. Choose again, or leave with Ctrl-C.\n")


async def try_and_save(home: Home, models: Models, spec: str, entered: Mapping[str, str]) -> str:
    """`models` is used where it can be, so that a local model is loaded only once."""
    await local_setup.fetch(spec)
    screen = open_screen(remarks=False)
    doing = "Loading and testing" if parse_model(spec)[0] == "local" else "Testing"

    def show(whole: str) -> None:
        screen.activity = f"{doing} {whole}"

    show(spec)
    with screen.shown():
        spec = await prove_and_save(home, models, spec, entered, show)
    note(f"{spec} works, and is saved in {home.path}.", fg="green")
    for name in shadowed(spec, entered):
        note(f"{name} is set in this shell, and wins over what is saved.", fg="yellow")
    return spec


async def _choose(home: Home, models: Models, keyboard: Keyboard) -> str:
    variables, on_ollama = home.variables(), None
    with suppress(PromptObjectsError):
        on_ollama = await models.served("ollama")
    states = {name: _state(name, variables, on_ollama) for name in _MENU}
    ready = [name for name, (is_ready, _) in states.items() if is_ready]
    note("Where should the model run?")
    labels = {name: label for name, (_, label) in states.items()}
    provider = await pick("provider", labels, keyboard, default=(*ready, "local")[0])
    if provider == "local":
        return f"local:{await local_setup.choose(keyboard)}"
    if provider == "compatible":
        typed = await keyboard.line("model (Enter for the server's first)> ")
        return f"compatible:{typed.strip()}" if typed.strip() else provider
    if provider == "ollama" and not on_ollama:
        await models.served("ollama")  # raises if it is not running
        raise NoModel(f"Ollama has no model. Run `ollama pull {PROVIDERS['ollama'].default}`.")
    offered = on_ollama if provider == "ollama" and on_ollama else PROVIDERS[provider].models
    note("Which model? Any other id works too.")
    model = await pick("model", dict.fromkeys(offered, ""), keyboard, default=offered[0], free=True)
    return f"{provider}:{model.removeprefix(f'{provider}:')}"


def _state(
    name: str, variables: Mapping[str, str], on_ollama: Sequence[str] | None
) -> tuple[bool, str]:
    """Whether the provider can be used as things are, and what to say about it."""
    provider = PROVIDERS[name]
    if name == "local":
        return False, "a small model on this machine: no account, one download"
    if name == "ollama":
        running = f"running, with {counted(len(on_ollama or ()), 'model')}"
        return bool(on_ollama), "not running" if on_ollama is None else running
    if name == "compatible":
        has_url = bool(provider.url(variables))
        other = "your own Chat Completions server (vLLM, llama.cpp, LM Studio)"
        return has_url, f"{provider.url_variable} is set" if has_url else other
    has_key = bool(provider.key(variables))
    return has_key, f"{provider.key_variable} is set" if has_key else "needs an API key"


async def _missing_variables(home: Home, spec: str, keyboard: Keyboard) -> dict[str, str]:
    """A saved value is asked for again, so that it can be replaced. The shell's own would win."""
    name, entered = parse_model(spec)[0], {}
    provider, saved = PROVIDERS[name], home.variables()
    asked = [provider.url_variable] * (name == "compatible") + [provider.key_variable]
    for variable in asked:
        if not variable or os.environ.get(variable, "").strip():
            continue
        is_key = variable == provider.key_variable
        if variable in saved:
            hint = "Enter keeps the saved one"
        elif name == "compatible":
            hint = "Enter for none" if is_key else "such as http://localhost:8000/v1"
        else:
            hint = "paste it"
        prompt = f"{variable} ({'not shown; ' * is_key}{hint})> "
        if typed := (await keyboard.line(prompt, secret=is_key)).strip():
            entered[variable] = typed
    return entered

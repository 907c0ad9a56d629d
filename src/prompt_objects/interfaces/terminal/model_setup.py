"""Choosing a model with a person. Nothing is saved until the choice has answered a call."""

import os
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from pathlib import Path

from prompt_objects.app import (
    App,
    Home,
    ModelPool,
    moves,
    offered_models,
    settled,
    shadowed,
    verify_and_save,
)
from prompt_objects.core.errors import NoModel, PromptObjectsError
from prompt_objects.core.providers import MAIN_PROVIDERS, PROVIDERS, parse_model
from prompt_objects.core.text import counted
from prompt_objects.interfaces.terminal import local_setup
from prompt_objects.interfaces.terminal.asking import pick
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import complain, has_terminal, note
from prompt_objects.interfaces.terminal.screens import open_screen
from prompt_objects.interfaces.terminal.signals import Interrupted

_MENU = tuple(dict.fromkeys([*MAIN_PROVIDERS, "ollama", *PROVIDERS]))
_MODELS_SHOWN = 15


async def ensure_model(env: App, po_name: str | None, *, ask: bool = True) -> None:
    """Before a run starts. With no object named, for one that has no model of its own."""
    models, objects = env.models, env.registry.definitions.objects.values()
    if po_name is None:
        po = min(objects, key=lambda each: bool(each.model), default=None)
    else:
        po = env.registry.object(po_name)
    try:
        spec = await models.choose(po)
    except NoModel:
        if not (ask and has_terminal()):
            raise
        note("No model is set up yet.", bold=True)
        await interview(models.home, models.pool)
        note()
    else:
        await local_setup.fetch(spec)


async def interview(home: Home, models: ModelPool, spec: str | None = None) -> str:
    """Asks for all that `spec` leaves open. After a failure it offers the choices again."""
    keyboard = Keyboard()
    while True:
        try:
            provider = (
                parse_model(spec)[0] if spec else await _choose_provider(home, models, keyboard)
            )
            typed = await _missing_variables(home, provider, keyboard)
            entered = await settled(provider, home, typed)
            chosen = spec or await _choose_model(
                provider, {**home.variables(), **entered}, keyboard
            )
            return await try_and_save(home, models, chosen, entered)
        except (EOFError, Interrupted):
            raise NoModel("Nothing was saved. Run `prompt_objects setup` when you like.") from None
        except PromptObjectsError as error:
            if spec:
                raise
            complain(error)
            note("Nothing was saved. Choose again, or leave with Ctrl-C.\n")


async def try_and_save(home: Home, models: ModelPool, spec: str, entered: Mapping[str, str]) -> str:
    """`models` is used where it can be, so that a local model is loaded only once."""
    local_setup.install(parse_model(spec)[0])
    await local_setup.fetch(spec)
    screen = open_screen(remarks=False)
    doing = "Loading and testing" if parse_model(spec)[0] == "local" else "Testing"

    def show(whole: str) -> None:
        screen.activity = f"{doing} {whole}"

    show(spec)
    with screen.shown():
        spec = await verify_and_save(home, models, spec, entered, show)
    note(f"{spec} works, and is saved in {home.path}.", fg="green")
    if unpriced := models.price_warning(spec):
        note(unpriced, fg="yellow")
    for name in shadowed(spec, entered):
        note(f"{name} is set in this shell, and wins over what is saved.", fg="yellow")
    for manifest, other in home.named_models(Path.cwd()).items():
        if other != spec:
            note(f"{manifest} names {other}, which wins there until you remove it.", fg="yellow")
    return spec


async def _choose_provider(home: Home, models: ModelPool, keyboard: Keyboard) -> str:
    variables, on_ollama = home.variables(), None
    with suppress(PromptObjectsError):
        on_ollama = await models.served("ollama")
    states = {name: _state(name, variables, on_ollama) for name in _MENU}
    ready = [name for name, (is_ready, _) in states.items() if is_ready]
    note("Where should the model run?")
    labels = {name: label for name, (_, label) in states.items()}
    return await pick("provider", labels, keyboard, default=(*ready, "local")[0])


async def _choose_model(provider: str, variables: Mapping[str, str], keyboard: Keyboard) -> str:
    if provider == "local":
        return f"local:{await local_setup.choose(keyboard)}"
    async with aclosing(ModelPool(lambda: variables)) as models:
        try:
            offered = await offered_models(models, provider)
        except PromptObjectsError:
            if provider != "compatible":
                raise
            offered = []  # Not every server lists its models.
    if provider == "ollama" and not offered:
        raise NoModel(f"Ollama has no model. Run `ollama pull {PROVIDERS['ollama'].default}`.")
    offered = offered or [PROVIDERS[provider].default]
    more = f" It has {len(offered)} in all." * (len(offered) > _MODELS_SHOWN)
    deployment = " Give the name of your deployment." * (provider == "azure")
    note(f"Which model?{deployment}{more} Any other id works too.")
    shown = dict.fromkeys(offered[:_MODELS_SHOWN], "")
    model = await pick("model", shown, keyboard, default=offered[0], free=True)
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
    needs = "needs an API key" if provider.needs else "needs an API key, or your cloud login"
    return has_key, f"{provider.key_variable} is set" if has_key else needs


async def _missing_variables(home: Home, name: str, keyboard: Keyboard) -> dict[str, str]:
    """A saved value is asked for again, so that it can be replaced. The shell's own would win."""
    provider, saved = PROVIDERS[name], home.variables()
    entered: dict[str, str] = {}
    for variable in dict.fromkeys([*provider.needs, provider.key_variable, *provider.options[:1]]):
        if not variable or os.environ.get(variable, "").strip():
            continue
        is_key = variable == provider.key_variable
        if variable in saved and not (is_key and moves(name, home, entered)):
            hint = "Enter keeps the saved one"
        elif variable not in provider.needs:
            hint = "Enter for none"
        elif name == "compatible":
            hint = "such as http://localhost:8000/v1"
        else:
            hint = "paste it"
        prompt = f"{variable} ({'not shown; ' * is_key}{hint})> "
        if typed := (await keyboard.line(prompt, secret=is_key)).strip():
            entered[variable] = typed
    return entered

"""`setup` and `doctor`: choosing a model, and checking that everything works."""

import sys

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput, NoModel
from prompt_objects.core.providers import PROVIDERS, parse_model
from prompt_objects.core.text import counted
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find
from prompt_objects.interfaces.terminal.output import (
    has_terminal,
    note,
    reserve_stdout,
    say,
    say_json,
)

_LONGEST_KEY = 4096
_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@click.command()
@click.option(
    "--model",
    metavar="PROVIDER:MODEL",
    shell_complete=params.complete_model,
    help="Use this model, and skip the menu.",
)
@click.option("--key-stdin", is_flag=True, help="Read the provider's key from stdin, and save it.")
@click.option(
    "--base-url", metavar="URL", help="The address of the provider's API. It is saved too."
)
@params.json_option
@params.asynchronous
async def setup(model: str | None, key_stdin: bool, base_url: str | None, as_json: bool) -> None:
    """Choose a model, test it with one call, and save it.

    With no terminal and no --model, it takes the first provider that has a key or is running.
    Naming a `local:` model counts as agreeing to download it.
    """
    from prompt_objects.interfaces.terminal.model_setup import interview

    reserve_stdout()
    entered, home = _from_flags(model, key_stdin, base_url), app.Home()
    models = app.ModelPool(home.variables)
    try:
        if has_terminal() and not entered:
            saved = await interview(home, models, model)
        elif spec := model or await models.detect():
            saved = await _try_with_flags(home, models, spec, entered)
        else:
            raise NoModel(
                "No key is set and Ollama is not running. Run this on a terminal, or name a model: "
                "--model anthropic --key-stdin, or --model local for one that needs no account."
            )
    finally:
        await models.aclose()
    if as_json:
        say_json({"model": saved})
    else:
        note("Start a conversation: prompt_objects repl")


async def _try_with_flags(
    home: "app.Home", models: "app.ModelPool", spec: str, entered: dict[str, str]
) -> str:
    """A model's own errors send a person to `setup`, so here they have to name its flags."""
    from prompt_objects.core.model import ModelError
    from prompt_objects.interfaces.terminal.model_setup import try_and_save

    name = parse_model(spec)[0]
    key_variable, tried = PROVIDERS[name].key_variable, app.without_saved_key(name, home, entered)
    if needed := PROVIDERS[name].missing({**home.variables(), **tried}):
        flag = "--key-stdin" if needed == key_variable else "--base-url"
        raise NoModel(f"{name} needs {needed}. Set it, or give it with {flag}.")
    try:
        return await try_and_save(home, models, spec, entered)
    except ModelError as error:
        if error.code == "auth" and key_variable and key_variable not in entered:
            raise NoModel(f"{error} It takes a key with --key-stdin.") from None
        raise


def _from_flags(model: str | None, key_stdin: bool, base_url: str | None) -> dict[str, str]:

    if not (key_stdin or base_url):
        return {}
    if not model:
        raise click.UsageError("--key-stdin and --base-url need a --model.")
    provider = PROVIDERS[name := parse_model(model)[0]]
    if base_url and not provider.url_variable:
        raise click.UsageError(f"{name} has no address. Leave --base-url out.")
    if key_stdin and not provider.key_variable:
        raise click.UsageError(f"{name} takes no key. Leave --key-stdin out.")
    return app.entered_variables(
        model, secret_from_stdin("key", "key") if key_stdin else "", base_url or ""
    )


def secret_from_stdin(what: str, flag: str) -> str:
    """One line, for --FLAG-stdin. It reads no further, as a `Keyboard` may go on."""
    if sys.stdin.isatty():
        return str(click.prompt(what.capitalize(), hide_input=True, err=True)).strip()
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as stdin:
        line = stdin.readline(_LONGEST_KEY).decode("utf-8-sig", "replace").strip()
    if not line:
        raise InvalidInput(f"There is no {what} on stdin. Pipe it in, or leave --{flag}-stdin out.")
    return line


@click.command()
@params.optional_env
@click.option(
    "--full",
    is_flag=True,
    help="Also test the model with streaming, tool calls, an image, a prompt change, a summary "
    "and caching.",
)
@click.option(
    "--model",
    metavar="PROVIDER:MODEL",
    shell_complete=params.complete_model,
    help="The model to check.",
)
@click.option(
    "--port",
    default=3000,
    show_default=True,
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="The port to check.",
)
@params.json_option
@params.asynchronous
async def doctor(env: str | None, full: bool, model: str | None, port: int, as_json: bool) -> int:
    """Check your installation, and say how to fix what fails.

    It tests each API key with one small call, and loads every environment. With ENV, it checks that
    environment's model. Exits with 1 on an error. --full takes about a minute and costs a few
    cents.
    """
    reserve_stdout()
    findings = []
    async for each in app.Doctor(port, find(env) if env else None, model).findings(full):
        findings.append(each)
        if not as_json:
            line = f"{each.status:8} {each.name:12} {each.message}"
            say(line, fg=_COLOURS.get(each.status), dim=each.status == "absent" or None)
    errors = sum(each.status == "error" for each in findings)
    if as_json:
        say_json({"ok": not errors, "checks": [vars(each) for each in findings]})
    else:
        say(f"\n{counted(errors, 'error')} to fix." if errors else "\nReady.", bold=True)
    return min(errors, 1)

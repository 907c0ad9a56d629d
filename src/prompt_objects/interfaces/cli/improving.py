"""`improve`: searching for a better prompt."""

from collections.abc import Callable
from typing import Any

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.output import note, say, say_json


def _model_option(flag: str, text: str) -> Callable[[Any], Any]:
    return click.option(
        flag, metavar="PROVIDER:MODEL", shell_complete=params.complete_model, help=text
    )


@click.command()
@params.env_argument
@params.po_argument
@params.examples_options
@_model_option("--model", "The model to improve the prompt for. Default: the object's own.")
@_model_option("--teacher", "The model that rewrites the prompt. Default: the same.")
@_model_option(
    "--judge-model",
    "The model that grades cases with a `judge`. Default: --model, else the environment's.",
)
@click.option(
    "--max-calls",
    type=click.IntRange(1),
    metavar="N",
    help="The most model calls to make. Default: enough for the whole search.",
)
@click.option(
    "--max-cost",
    type=click.FloatRange(0),
    metavar="USD",
    help="The most to spend. Default: `cost_usd` in manifest.yml.",
)
@click.option(
    "--seed",
    type=int,
    default=0,
    metavar="N",
    help="The random seed that splits the rows into training, validation and held-out sets.",
)
@click.option("--dry-run", is_flag=True, help="Search and show the diff, but change no file.")
@click.option("--estimate", is_flag=True, help="Only say what it would cost. No model is called.")
@params.dir_option
@params.json_option
@params.asynchronous
async def improve(
    env: str, po: str, dry_run: bool, estimate: bool, as_json: bool, **options: Any
) -> None:
    """Search for a better prompt, and commit it if it scores higher.

    The search learns from a table of examples, or from the object's test cases. A prompt is
    committed only if it wins, by more than chance, on rows that the search never saw. The object's
    tool calls have no side effects. After Ctrl-C or a crash, the same command continues where it
    stopped. Exits with 0 whether or not it finds a gain.
    """
    import asyncio

    from prompt_objects.interfaces.terminal import improvements
    from prompt_objects.interfaces.terminal.screens import open_screen

    screen = open_screen(remarks=False)
    async with open_app(find(env)) as opened:
        if estimate:
            plan = await opened.cases.plan_improvement(po, **options)
            return say_json(plan) if as_json else say(plan.refusal or improvements.plan_text(plan))
        show = improvements.ProgressLines(screen)
        try:
            with screen.shown():
                found = await opened.cases.improve(po, dry_run=dry_run, on_progress=show, **options)
        except asyncio.CancelledError:
            note("Stopped. The same command goes on from here, and reuses what has been scored.")
            raise
    if as_json:
        return say_json(found)
    return improvements.say_improvement(found, app.command_name(opened.location))

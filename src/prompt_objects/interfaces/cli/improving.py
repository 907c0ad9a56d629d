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
@click.argument("po", shell_complete=params.complete_object)
@params.examples_options
@_model_option("--model", "The model that is to do the job. Default: the object's own.")
@_model_option("--teacher", "The model that rewrites the prompt. Default: the same.")
@_model_option("--judge-model", "The model for `judge`. Default: --model, else the environment's.")
@click.option(
    "--max-calls",
    type=click.IntRange(1),
    metavar="N",
    help="Model calls in all. Default: enough for the whole search.",
)
@click.option(
    "--max-cost",
    type=click.FloatRange(0),
    metavar="USD",
    help="Cost in all. Default: the manifest's cost_usd.",
)
@click.option(
    "--seed", type=int, default=0, metavar="N", help="Another splits the rows another way."
)
@click.option("--dry-run", is_flag=True, help="Search and show the diff, but change no file.")
@click.option("--estimate", is_flag=True, help="Only say what it would cost. No model is called.")
@params.dir_option
@params.json_option
@params.asynchronous
async def improve(
    env: str, po: str, dry_run: bool, estimate: bool, as_json: bool, **options: Any
) -> None:
    """Find a better prompt, and commit it if the gain is real.

    It learns from a table, or from the object's cases, and proves the gain on rows that it kept
    aside. Nothing that the object calls has any effect. After Ctrl-C or a crash, the same command
    goes on from where it stopped. Exits with 0 whether or not it finds a gain.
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

"""`schedules`: the messages that objects have arranged to get later."""

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.output import say, say_json


@click.command()
@params.optional_env
@click.option(
    "--cancel",
    metavar="ID",
    help="Cancel this schedule. A run that it has already started continues.",
)
@click.option("--workspace", metavar="NAME", help="List only this workspace's schedules.")
@params.json_option
@params.asynchronous
async def schedules(
    env: str | None, cancel: str | None, workspace: str | None, as_json: bool
) -> None:
    """List or cancel reminders and recurring tasks."""
    from prompt_objects.interfaces.terminal.schedules import cancelled, listing

    location = find(env)
    async with open_app(location) as opened:
        if workspace is not None:
            opened.read.require_workspace(workspace)
        if cancel is not None:
            gone = await opened.schedules.cancel(cancel, workspace)
            return say_json(gone) if as_json else say(cancelled(gone))
        found = opened.schedules.list(workspace)
    if as_json:
        return say_json({"schedules": found})
    for text, style in listing(found, f"prompt_objects schedules {app.command_name(location)}"):
        say(text, **style)
    return None

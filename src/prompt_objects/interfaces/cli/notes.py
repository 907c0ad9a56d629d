"""`notes`: what the objects of a workspace remember."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app, open_queries
from prompt_objects.interfaces.terminal.notes import Line, listing, note_lines
from prompt_objects.interfaces.terminal.output import note, say, say_json

if TYPE_CHECKING:
    from prompt_objects.core.views import Note


@click.command()
@params.optional_env
@click.argument("key", required=False)
@click.argument("text", required=False)
@click.option("--edit", is_flag=True, help="Edit the note KEY in $EDITOR.")
@click.option(
    "--trust",
    is_flag=True,
    help="Trust the note KEY, though it was written after reading outside text such as a web page.",
)
@click.option("--delete", is_flag=True, help="Remove KEY.")
@params.workspace_option
@params.json_option
@params.asynchronous
async def notes(
    env: str | None,
    key: str | None,
    text: str | None,
    workspace: str | None,
    as_json: bool,
    **actions: bool,
) -> None:
    """List, read or change the notes that objects remember.

    With KEY it prints that note, and with KEY and TEXT it stores one.
    """
    chosen = [f"--{name}" for name, is_given in actions.items() if is_given]
    if len(chosen) > 1:
        raise click.UsageError(f"Give only one of {' and '.join(chosen)}.")
    if chosen and (key is None or text is not None):
        raise click.UsageError(f"{chosen[0]} takes a KEY and no TEXT.")
    location, workspace = find(env), workspace or "default"
    to_open = f"prompt_objects repl {app.command_name(location)} --thread"
    if key is not None and (chosen or text is not None):
        async with open_app(location) as opened:
            found = await _change(opened, workspace, key, text, actions)
    else:
        read = open_queries(location)
        read.require_workspace(workspace)
        if key is None and as_json:
            return say_json({"notes": read.notes(workspace)})
        if key is None:
            return _say(listing(read, workspace, to_open))
        found = read.note(workspace, key)
    if as_json:
        return say_json(found)
    return note(f"Deleted {found.key}.") if actions["delete"] else _say(note_lines(found, to_open))


async def _change(
    env: "app.App", workspace: str, key: str, text: str | None, actions: dict[str, bool]
) -> "Note":
    if text is not None:
        return await app.write_note(env, workspace, key, text)
    if actions["delete"]:
        return await app.delete_note(env, workspace, key)
    old = env.read.note(workspace, key)
    text = _edited(old.text) if actions["edit"] else old.text
    return await app.write_note(env, workspace, key, text, old.version)


def _edited(text: str) -> str:
    try:
        edited = click.edit(text)
    except click.ClickException as error:
        raise InvalidInput(f"{error.message}. Set $EDITOR, or give the TEXT.") from None
    if edited is None:
        raise InvalidInput("The editor did not save, so the note is as it was.")
    return edited.rstrip("\n")


def _say(lines: Iterable[Line]) -> None:
    for text, style in lines:
        say(text, **style)

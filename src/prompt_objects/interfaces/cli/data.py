"""`workspaces` and `data`: the values that objects share."""

import json
import math
from typing import Any

import click

from prompt_objects.core.errors import NotFound, suggest
from prompt_objects.core.text import one_line
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app, open_queries
from prompt_objects.interfaces.terminal.listings import say_workspaces
from prompt_objects.interfaces.terminal.output import note, say, say_json, say_table, when


@click.command()
@params.optional_env
@params.json_option
def workspaces(env: str | None, as_json: bool) -> None:
    """List workspaces: groups of threads that share notes and data.

    To create one, name it with --workspace when you send a message.
    """
    read = open_queries(find(env))
    if as_json:
        say_json({"workspaces": read.workspaces()})
    else:
        say_workspaces(read)


@click.command()
@params.env_argument
@click.argument("key", required=False)
@click.argument("value", required=False)
@click.option("--description", metavar="TEXT", help="What the value is, for objects to read.")
@click.option("--delete", is_flag=True, help="Remove KEY.")
@params.workspace_option
@params.json_option
@params.asynchronous
async def data(
    env: str, key: str | None, value: str | None, delete: bool, as_json: bool, **options: Any
) -> None:
    """List, read or write the key-value data that objects share.

    Objects know this store as env_data. With KEY it prints the value, and with KEY and VALUE it
    stores one. A VALUE that is not JSON is stored as text.
    """
    description, workspace = options["description"], options["workspace"] or "default"
    if delete and (key is None or value is not None):
        raise click.UsageError("--delete takes a KEY and no VALUE.")
    if description is not None and value is None:
        raise click.UsageError("--description goes with a KEY and a VALUE.")
    async with open_app(find(env)) as opened:
        shared = opened.workspace_data(workspace)
        if value is None:
            opened.read.require_workspace(workspace)
        if key is None:
            return _list(await shared.list(), as_json)
        if value is not None:
            await shared.put(key, _parsed(value), description)
        if not (entry := await shared.entry(key)):
            keys = [each.key for each in await shared.list()]
            raise NotFound(f"There is no key {key[:80]!r} in {workspace}. {suggest(key, keys)}")
        if delete:
            await shared.delete(key)
    if as_json:
        return say_json(entry)
    if delete or value is not None:
        return note(f"{'Deleted' if delete else 'Stored'} {key}.")
    return say(entry.value) if isinstance(entry.value, str) else say_json(entry.value)


def _parsed(value: str) -> Any:
    try:
        return json.loads(value, parse_constant=str, parse_float=_number_or_text)
    except (ValueError, RecursionError):
        return value


def _number_or_text(text: str) -> float | str:
    """A hash such as 4821e907 would be read as infinity, which is stored as null."""
    return number if math.isfinite(number := float(text)) else text


def _list(entries: list[Any], as_json: bool) -> None:
    if as_json:
        say_json({"entries": entries})
    elif not entries:
        note("No env_data is stored in this workspace.")
    else:
        rows = [
            (
                *(each.key, each.stored_by, when(each.updated_at)),
                one_line(each.short_description, 40),
                json.dumps(each.value, ensure_ascii=False),
            )
            for each in entries
        ]
        say_table(("KEY", "BY", "UPDATED", "DESCRIPTION", "VALUE"), rows)

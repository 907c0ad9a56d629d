"""The `env` commands that copy, put aside and delete the environments in the home folder."""

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.bundles import as_option
from prompt_objects.interfaces.cli.opening import find
from prompt_objects.interfaces.terminal.output import note, say, say_json


def _complete_archived(_ctx: object, _parameter: object, typed: str) -> list[str]:

    return [name for name in app.Home().archived() if name.startswith(typed)]


archived_argument = click.argument("archived", shell_complete=_complete_archived)


@click.command()
@params.env_argument
@click.argument("name")
@params.json_option
def clone(env: str, name: str, as_json: bool) -> None:
    """Copy an environment's files, without its commits and threads."""
    location = app.clone_environment(app.Home(), find(env), name)
    if as_json:
        return say_json({"name": name, "path": location.root, "trusted": location.trusted})
    say(f"Cloned {env} to {location.root}")
    if not location.trusted:
        note(f"Like {env}, it is not trusted.")
    return None


@click.command()
@click.argument("name", shell_complete=params.complete_environment)
@params.json_option
def archive(name: str, as_json: bool) -> None:
    """Move an environment to the archive. Nothing is deleted."""
    path = app.archive_environment(app.Home(), name)
    if as_json:
        return say_json({"name": path.name, "path": path})
    say(f"Archived {name} as {path.name}")
    return note(f"Bring it back: prompt_objects env restore {name}")


@click.command()
@archived_argument
@as_option
@params.json_option
def restore(archived: str, name: str | None, as_json: bool) -> None:
    """Bring back an archived environment.

    If several were archived under one name, that name means the latest.
    """
    location = app.restore_environment(app.Home(), archived, name)
    if as_json:
        say_json({"name": location.name, "path": location.root})
    else:
        say(f"Restored {location.name} to {location.root}")


@click.command()
@archived_argument
@click.option("--permanent", is_flag=True, help="Required, since this cannot be undone.")
@params.json_option
def delete(archived: str, permanent: bool, as_json: bool) -> None:
    """Permanently delete an archived environment."""
    if not permanent:
        raise InvalidInput("Deleting cannot be undone. Add --permanent if you mean it.")
    stamped = app.delete_environment(app.Home(), archived)
    if as_json:
        say_json({"deleted": stamped})
    else:
        say(f"Deleted {stamped}")


COMMANDS = (clone, archive, restore, delete)

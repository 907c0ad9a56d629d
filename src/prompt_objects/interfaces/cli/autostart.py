"""`autostart`: a server that starts at login, and again after a crash."""

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.output import has_terminal, note, say, say_json


@click.command()
@params.optional_env
@click.option("--remove", is_flag=True, help="Stop the service, and delete its file.")
@click.option(
    "-p",
    "--port",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="The server's port. Default: the one that it had, else the first free one from 3000.",
)
@click.option(
    "--dir",
    "workdir",
    metavar="FOLDER",
    help="The working directory for file tools and commands. Default: `workdir` in manifest.yml, "
    "else the environment's files/.",
)
@click.option(
    "--save-keys",
    is_flag=True,
    help="Save the API keys that only this shell has, so that the server gets them, without "
    "asking.",
)
@params.json_option
def autostart(
    env: str | None,
    remove: bool,
    port: int | None,
    workdir: str | None,
    save_keys: bool,
    as_json: bool,
) -> None:
    """Start the server at every login, and again after a crash.

    It installs a systemd user unit, or on macOS a launchd agent, and starts it now.
    """
    if remove and (port or workdir or save_keys):
        raise click.UsageError("--remove takes no --port, --dir or --save-keys.")
    if remove:
        state = app.remove_autostart(str(find(None).root) if env is None else env)
    else:
        service = open_app(find(env)).autostart
        service.check()
        variables = service.shell_variables()
        if (names := ", ".join(variables.unsaved)) and (save_keys or _agrees(variables)):
            variables.save()
            note(f"Saved {names} in private files.")
        state = service.enable(port, workdir)
    if as_json:
        say_json(state)
    else:
        say("\n".join(state.notes))
    for warning in state.warnings:
        note(warning, fg="yellow")


def _agrees(variables: "app.ShellVariables") -> bool:
    if not has_terminal():
        return False
    note(f"The service needs {', '.join(variables.unsaved)}, which it cannot get from this shell.")
    if variables.replaced:
        note(f"Another value is saved for {', '.join(variables.replaced)}, and would be replaced.")
    question = "Save this shell's in a file that only you can read?"
    return click.confirm(question, default=not variables.replaced, err=True)

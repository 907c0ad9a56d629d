"""`undo`: putting back the working files that a run's tree changed."""

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.exit_codes import FAILED
from prompt_objects.interfaces.terminal.file_changes import say_undo
from prompt_objects.interfaces.terminal.output import note, say_json


@click.command()
@params.env_argument
@click.argument("run")
@click.argument("paths", nargs=-1)
@click.option("--redo", is_flag=True, help="Reverse an earlier undo.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option(
    "--force", is_flag=True, help="Overwrite later edits that conflict. --redo brings them back."
)
@params.json_option
@params.asynchronous
async def undo(env: str, run: str, paths: tuple[str, ...], as_json: bool, **options: bool) -> int:
    """Undo the changes that a run made to your files.

    This covers the work that the run delegated. Give PATHS, relative to the run's working
    directory, to undo only those. Later edits are kept: a file in which they conflict is named and
    left as it is, and the exit code is then 1. `runs ENV RUN` shows the diff first.
    """
    async with open_app(location := find(env)) as opened:
        report = await opened.undo(run, paths=paths, **options)
    if as_json:
        say_json(report)
    else:
        say_undo(report)
        command = f"prompt_objects undo {app.command_name(location)} {report.root_run_id[:8]}"
        if any(each.forceable for each in report.files):
            note(f"To overwrite a conflict: {command} --force PATH", dim=True)
        if len(report.files) > len(report.conflicts) and not (report.redo or report.dry_run):
            note(f"To take this back: {command} --redo", dim=True)
    return FAILED if report.conflicts else 0

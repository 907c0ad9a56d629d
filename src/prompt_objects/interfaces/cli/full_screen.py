"""`tui` and `demo`: the commands that take the whole terminal."""

import shlex
from pathlib import Path
from typing import Any

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, names_an_environment, open_app
from prompt_objects.interfaces.terminal.output import has_terminal, note


@click.command()
@params.optional_env
@params.optional_po
@click.option("--thread", "thread_id", metavar="ID", help="Continue this thread.")
@params.workspace_option
@params.model_option
@params.dir_option
@params.asynchronous
async def tui(env: str | None, model: str | None, workdir: str | None, **place: Any) -> int:
    """Watch and chat with all objects in a full-screen terminal view.

    With no ENV it uses ./objects if that exists, else the default environment, which is created on
    first use. A single argument may be an object, an environment or a folder. It works with or
    without a running server.
    """
    _need_terminal("Use `repl` or `message` with pipes.")
    from prompt_objects.interfaces.terminal.model_setup import ensure_model
    from prompt_objects.interfaces.tui.app import Tui

    po = place["po"]
    if env and not names_an_environment(env, None) and (not po or names_an_environment(po, None)):
        env, place["po"] = po, env
    location = find(env, create=True)
    folder, workdir = app.working_directory(location, workdir)
    async with open_app(location, model=model, workdir=workdir) as opened:
        session = app.ChatSession(opened, app.source_for(folder))
        session.begin(**place)
        await ensure_model(opened, session.po_name)
        screen = Tui(session)
        await screen.run_async()
        if not all(each.ended for each in session.runs()):
            note("Runs that have not ended are stored. They go on when you come back, or serve.")
        return screen.return_code or 0


@click.command()
@click.argument("number", default=1, type=click.IntRange(1, 5), metavar="[1-5]")
@click.option("--scripted", is_flag=True, help="Use scripted replies: no model and no network.")
@click.option(
    "--record",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Record the screen in a new file, for `asciinema play`.",
)
@params.model_option
@params.asynchronous
async def demo(number: int, scripted: bool, record: Path | None, model: str | None) -> int:
    """Take a guided tour of five short demos.

    The tour begins with the first demo, or with the number that you give. Each runs in a temporary
    folder, so your own environments and files are not touched.
    """
    if scripted and model:
        raise click.UsageError("Give --scripted or --model, not both.")
    if record and record.exists():
        raise InvalidInput(f"{record} exists, and may be your only backup. Name a new file.")
    if record and not record.parent.is_dir():
        raise InvalidInput(f"There is no folder {record.parent}. Check --record.")
    _need_terminal("Run it in one.")
    from prompt_objects.interfaces.demos.show import present

    code = await present(number, scripted=scripted, model=model, record=record)
    if record:
        note(f"Recorded. Play it with: asciinema play {shlex.quote(str(record))}")
    return code


def _need_terminal(advice: str) -> None:
    if not has_terminal():
        raise InvalidInput(f"This command needs a terminal. {advice}")

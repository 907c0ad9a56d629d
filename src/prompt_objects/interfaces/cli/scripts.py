"""`script`: an environment's own programs."""

import runpy
import sys

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find


@click.command(context_settings={"allow_interspersed_args": False})
@params.env_argument
@click.argument("name")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def script(env: str, name: str, arguments: tuple[str, ...]) -> None:
    """Run a Python program from an environment's scripts/ folder.

    Everything after NAME is passed to the program, as in `prompt_objects script arc score --help`.
    """
    file, folders = app.find_script(find(env), name)
    sys.argv, sys.path[:0] = [str(file), *arguments], folders
    runpy.run_path(str(file), run_name="__main__")

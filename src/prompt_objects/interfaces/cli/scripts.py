"""`script`: an environment's own programs."""

import runpy
import sys

import click

from prompt_objects.core.errors import Denied, NotFound, suggest
from prompt_objects.interfaces.cli.options import env_argument, find, spelled


@click.command(context_settings={"allow_interspersed_args": False})
@env_argument
@click.argument("name")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def script(env: str, name: str, arguments: tuple[str, ...]) -> None:
    """Run a Python program from the environment's scripts/ folder.

    All that follows NAME goes to the program, as in `prompt_objects script arc score --help`.
    """
    from prompt_objects.environment.layout import PRIMITIVES, SCRIPTS, SERVICES, files_in

    location = find(env)
    folder = location.root / SCRIPTS
    files = {each.stem: each for each in files_in(folder, ".py")}
    if not (file := files.get(name.removesuffix(".py"))):
        raise NotFound(f"There is no script {name[:80]!r} in {folder}. {suggest(name, files)}")
    if not location.trusted:
        raise Denied(
            f"{location.name} was imported and is not trusted, so its Python is off. "
            f"Read it, then run `prompt_objects env trust {spelled(location)}`."
        )
    sys.argv = [str(file), *arguments]
    sys.path[:0] = [str(location.root / each) for each in (SCRIPTS, PRIMITIVES, SERVICES)]
    runpy.run_path(str(file), run_name="__main__")

"""`explore`: a thread as a page, as JSON or as markdown."""

import os
from pathlib import Path

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_queries
from prompt_objects.interfaces.terminal.output import note, say, say_json


@click.command()
@params.optional_env
@click.option(
    "--session",
    "--thread",
    metavar="ID",
    help="The thread to show. Default: the last one used, apart from delegated ones.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    metavar="FILE",
    help="Write to this file instead of opening a browser.",
)
@click.option("--json", "as_json", is_flag=True, help="Export the thread as JSON instead.")
@click.option("--markdown", is_flag=True, help="Export the thread as markdown instead.")
def explore(
    env: str | None, session: str | None, output: Path | None, as_json: bool, markdown: bool
) -> None:
    """Open a conversation as an HTML page, or export it.

    The page includes the work that was delegated. In place of ENV you can give a JSON file that
    this command, or the Ruby gem, exported.
    """
    from prompt_objects.interfaces.explorer import explorer_page

    if as_json and markdown:
        raise click.UsageError("Give --json or --markdown, not both.")
    # A forgotten flag would put the page over an export, or over a README.
    for suffix, flag, is_given in ((".json", "--json", as_json), (".md", "--markdown", markdown)):
        if output and output.suffix.lower() == suffix and not is_given:
            raise click.UsageError(f"{output} ends in {suffix}. Add {flag}, or name another file.")
    if env and _is_export(env):
        top = _from_file(Path(env), session, output)
    else:
        top = _from_journal(env, session)
    if as_json:
        return _write(output, f"{top.model_dump_json(indent=2)}\n") if output else say_json(top)
    if markdown:
        text = app.as_markdown(top)
        return _write(output, text) if output else say(text.rstrip())
    return _write(output, explorer_page(top)) if output else _open(explorer_page(top))


def _is_export(given: str) -> bool:
    if given in app.Home().names() or os.path.isdir(given):  # noqa: PTH112 (a name may be too long)
        return False
    return os.path.exists(given) or given.lower().endswith(".json")  # noqa: PTH110


def _from_file(file: Path, session: str | None, output: Path | None) -> "app.Node":
    from prompt_objects.interfaces.explorer.reading import read_export

    if session is not None:
        raise click.UsageError("An export holds one thread, so leave --session out.")
    if output and output.resolve() == file.resolve():
        raise click.UsageError(f"--output would replace {file}. Give it another name.")
    return read_export(file)


def _from_journal(env: str | None, session: str | None) -> "app.Node":
    read = open_queries(location := find(env))
    if session is None:
        if not (latest := read.titled_threads(1, None, None, roots_only=True)):
            raise NotFound(
                f"{location.name} has no thread yet. Start one with "
                f"`prompt_objects message {app.command_name(location)} OBJECT TEXT`."
            )
        session = latest[0].id
    return read.export_thread(session)


def _write(output: Path, text: str) -> None:
    try:
        output.write_bytes(text.encode())
    except OSError as error:
        raise InvalidInput(f"Cannot write {output}: {error.strerror}. Check --output.") from None
    say(str(output))


def _open(page: str) -> None:
    import tempfile
    import webbrowser

    # A folder that only its owner can enter, as the page holds a whole conversation.
    file = Path(tempfile.mkdtemp(prefix="prompt-objects-"), "thread.html")
    _write(file, page)
    if not webbrowser.open(file.as_uri()):
        note("No browser could be started. Open that file in one.", fg="yellow")

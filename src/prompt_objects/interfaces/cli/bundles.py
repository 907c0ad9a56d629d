"""The `env` commands that move an environment between machines, and decide what it may do."""

from pathlib import Path
from typing import Any

import click

from prompt_objects import app
from prompt_objects.core.text import counted
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find
from prompt_objects.interfaces.terminal.output import note, say, say_json, verbatim

as_option = click.option("--as", "name", metavar="NAME", help="Give it another name.")


@click.command()
@params.env_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The file to write. Default: NAME.dump.",
)
@click.option(
    "--no-history", is_flag=True, help="Export only the current files, with no commits or threads."
)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@params.json_option
def export(env: str, output: Path | None, no_history: bool, force: bool, as_json: bool) -> None:
    """Export an environment as one file, called a bundle.

    The bundle has its files, commits, threads, runs, data and artifacts, and no API keys.
    """
    location = find(env)
    if output is None or output.is_dir():
        output = (output or Path()) / f"{location.name}.dump"
    app.export_environment(app.Home(), location, output, with_history=not no_history, force=force)
    if as_json:
        return say_json({"name": location.name, "path": output.absolute()})
    say(f"Exported {location.name} to {output} ({counted(output.stat().st_size, 'byte')}).")
    if not no_history:
        note("It holds every conversation. To share the definitions alone, use --no-history.")
    return None


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@as_option
@click.option(
    "--trust",
    "is_trusted",
    is_flag=True,
    help="Enable its code, timers and permissions at once, as `env trust` does.",
)
@params.json_option
def import_bundle(file: Path, name: str | None, is_trusted: bool, as_json: bool) -> None:
    """Create an environment from a .dump or .poenv bundle.

    Its Python code, MCP servers, timers and permissions stay off until you run `env trust`.
    """
    location, left_out = app.import_environment(app.Home(), file, name)
    if is_trusted:
        app.trust(location.root, location.trust_records)
    if as_json:
        return say_json(app.summarise(location) | {"left_out": left_out})
    say(f"Imported {location.name}.")
    _show(location)
    if left_out:
        note(f"Left out, as links or private files: {', '.join(left_out[:20])}", fg="yellow")
    return None


@click.command("trust")
@click.argument("name", shell_complete=params.complete_environment)
@params.json_option
def trust_environment(name: str, as_json: bool) -> None:
    """Enable an imported environment's code, servers, timers and permissions."""
    location = find(name)
    app.trust(location.root, location.trust_records)
    summary = app.summarise(location)
    if as_json:
        return say_json(summary)
    say(f"{location.name} is trusted.")
    return _show_powers(location, summary)


@click.command()
@params.optional_env
@params.json_option
def info(env: str | None, as_json: bool) -> None:
    """Show an environment's contents and permissions, without running its code."""
    location = find(env)
    if as_json:
        say_json(app.summarise(location))
    else:
        _show(location)


def _show(location: "app.Location") -> None:
    summary = app.summarise(location)
    lines = {
        "Name": summary["name"],
        "Path": summary["path"],
        "Description": summary["description"],
        "Objects": ", ".join(summary["objects"]) or "none",
        "Sandboxed": ", ".join(summary["learned"]),
        "Skills": ", ".join(summary["skills"]),
        "Holds": ", ".join(counted(n, noun[:-1]) for noun, n in summary["counts"].items()),
        "In use": "yes" * summary["in_use"],
        "From the gem": summary["from_gem"],
        "Trusted": "yes" if summary["trusted"] else "no, so each guarded call asks",
    }
    for title, value in lines.items():
        if value:
            say(f"{title + ':':14}{' '.join(str(value).split())}")
    _show_powers(location, summary)
    for name in summary["needs_port"]:
        command = f"prompt_objects port {app.command_name(location)} {name}"
        say(f"{name} is Ruby and needs a port: {command}")


def _show_powers(location: "app.Location", summary: dict[str, Any]) -> None:
    if summary["powers"]:
        say("Switched on:" if summary["trusted"] else "Trust would switch on:", bold=True)
    for each in summary["powers"]:
        say(verbatim(f"  {each['kind']:8}{each['detail']}".replace("\n", " ")))
    if not summary["trusted"]:
        note(f"Once you have read its files: prompt_objects env trust {app.command_name(location)}")


COMMANDS = (info, export, import_bundle, trust_environment)

"""`connect`: setting up a channel, or signing in to an MCP server."""

from contextlib import suppress
from typing import Any

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput, NotFound
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.cli.setup import secret_from_stdin
from prompt_objects.interfaces.terminal.output import has_terminal, note, say_json, say_table

_ONLY_FOR = {"channel": ("to", "set", "owner", "pair"), "mcp": ("client_id", "port", "no_browser")}


@click.command()
@params.optional_env
@click.argument("name", required=False)
@click.option("--remove", is_flag=True, help="Disconnect it, and delete its tokens.")
@click.option(
    "--secret-stdin",
    is_flag=True,
    help="Read a channel's tokens from stdin, one per line, or an MCP client's secret.",
)
@click.option(
    "--to",
    metavar="OBJECT",
    shell_complete=params.complete_object,
    help="The object that answers in this channel.",
)
@click.option(
    "--set",
    metavar="KEY=VALUE",
    multiple=True,
    help="Set one of the channel's settings. May be repeated.",
)
@click.option(
    "--owner",
    metavar="ID",
    multiple=True,
    help="Add an owner by their id or address, with no one-time code.",
)
@click.option("--pair", is_flag=True, help="Show a one-time code for one more owner.")
@click.option(
    "--client-id", metavar="ID", help="MCP: the id of an OAuth client that you have registered."
)
@click.option(
    "--port",
    type=click.IntRange(1, 65535),
    metavar="PORT",
    help="MCP: the port in that client's redirect address. Default: 8976.",
)
@click.option("--no-browser", is_flag=True, help="MCP: only print the address to open.")
@params.json_option
@params.asynchronous
async def connect(
    env: str | None, name: str | None, remove: bool, as_json: bool, **options: Any
) -> None:
    """Connect Telegram, Slack or e-mail, or sign in to an MCP server.

    For a chat or a mailbox (a channel), it asks for the token, tests and saves it, and shows a
    one-time code. Send that code to the bot to become its owner. With no NAME, it lists what can be
    connected. A running server needs no restart.
    """
    opened, name = _environment_and_name(env, name)
    kind, own_name = opened.connections.find(name) if name is not None else ("", "")
    allowed = (*_ONLY_FOR[kind], "secret_stdin") if kind and not remove else ()
    if unused := next((key for key in options if options[key] and key not in allowed), None):
        what = "--remove" if remove else own_name or "the list. Give a NAME"
        raise click.UsageError(f"--{unused.replace('_', '-')} does not go with {what}.")
    if remove and not kind:
        raise click.UsageError("--remove needs the NAME of a channel or a server.")
    if name is not None:
        async with opened:
            if remove:
                note(await opened.connections.remove(name))
            elif kind == "channel":
                await _connect_channel(opened, own_name, options, as_json)
            else:
                await _sign_in(opened, own_name, options)
    if as_json:
        say_json({"connections": opened.connections.list()})
    elif name is None:
        _list(opened)


def _environment_and_name(env: str | None, name: str | None) -> tuple["app.App", str | None]:
    """A sole argument that is no environment may be something to connect in the usual one."""
    try:
        return open_app(find(env)), name
    except NotFound:
        if env and name is None:
            with suppress(NotFound):
                (opened := open_app(find(None))).connections.find(env)
                return opened, env
        raise


async def _connect_channel(
    env: "app.App", name: str, options: dict[str, Any], as_json: bool
) -> None:
    from prompt_objects.interfaces.terminal.pairing import connect_channel

    secrets = [each for each in env.connections.form(name).questions if each.secret]
    values = {}
    for key, has_value, value in (each.partition("=") for each in options["set"]):
        if not has_value:
            raise InvalidInput("--set takes KEY=VALUE, such as address=bot@example.com.")
        if any(key in (each.name, each.name.removesuffix("_env")) for each in secrets):
            raise InvalidInput(
                f"Other users can read a command's arguments, so --set takes no {key}. "
                "Use --secret-stdin, or type it when you are asked."
            )
        values[key] = value
    if options["secret_stdin"]:
        values |= {q.name: secret_from_stdin(q.label, "secret") for q in secrets if q.is_usual}
    await connect_channel(
        env,
        name,
        options["to"],
        values,
        options["owner"],
        pairs=options["pair"],
        asks=has_terminal(),
        as_json=as_json,
    )


async def _sign_in(env: "app.App", name: str, options: dict[str, Any]) -> None:
    from prompt_objects.core.mcp_servers import REDIRECT_PORT, OAuthClient
    from prompt_objects.interfaces.terminal.keyboard import Keyboard
    from prompt_objects.interfaces.terminal.signals import Interrupted, interruptible
    from prompt_objects.interfaces.terminal.signing_in import sign_in

    client, port = None, options["port"] or REDIRECT_PORT
    if options["client_id"] is not None:
        secret = secret_from_stdin("secret", "secret") if options["secret_stdin"] else ""
        client = OAuthClient.of(options["client_id"], secret, port)
    elif options["secret_stdin"]:
        raise InvalidInput("A client's secret needs its --client-id.")
    try:
        with interruptible():
            await sign_in(env, name, client, port, Keyboard(), opens=not options["no_browser"])
    except (EOFError, Interrupted):
        raise click.Abort from None


def _list(env: "app.App") -> None:
    rows = [
        (each.name, each.kind, each.state.replace("_", " "), each.detail)
        for each in env.connections.list()
    ]
    say_table(("NAME", "KIND", "STATE", "DETAIL"), rows)
    command = f"prompt_objects connect {app.command_name(env.location)} NAME"
    note(f"To connect one: {command}. To disconnect it, add --remove.", dim=True)

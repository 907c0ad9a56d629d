"""Arguments and options that several commands take, with their completions."""

import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import wraps
from typing import Any

import click
from click.shell_completion import CompletionItem

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput, PromptObjectsError
from prompt_objects.core.providers import offered_specs
from prompt_objects.interfaces.cli.opening import find

ALIASES = {"msg": "message", "ls": "list", "new": "create", "cp": "clone"}
MAX_COUNT = 1_000_000


class AliasedGroup(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, ALIASES.get(cmd_name, cmd_name))

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        cmd.short_help = cmd.get_short_help_str(200)  # Click would cut it to fit one line
        super().add_command(cmd, name)


def asynchronous(command: Callable[..., Coroutine[Any, Any, int | None]]) -> Callable[..., Any]:
    """Let a command be a coroutine. What it returns is the exit code."""

    @wraps(command)
    def run(**arguments: Any) -> int | None:
        import asyncio

        return asyncio.run(command(**arguments))

    return run


def complete_environment(_ctx: object, _parameter: object, typed: str) -> list[CompletionItem]:

    names = [CompletionItem(name) for name in app.Home().names() if name.startswith(typed)]
    return names or [CompletionItem(typed, type="dir")]


def complete_object(ctx: click.Context, _parameter: object, typed: str) -> list[str]:
    with suppress(PromptObjectsError):
        return [
            name for name in app.object_names(find(ctx.params.get("env"))) if name.startswith(typed)
        ]
    return []


def complete_model(_ctx: object, _parameter: object, typed: str) -> list[str]:
    return [spec for spec in offered_specs() if spec.startswith(typed)]


env_argument = click.argument("env", shell_complete=complete_environment)
optional_env = click.argument("env", required=False, shell_complete=complete_environment)
po_argument = click.argument("po", metavar="OBJECT", shell_complete=complete_object)
optional_po = click.argument(
    "po", metavar="[OBJECT]", required=False, shell_complete=complete_object
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
events_option = click.option(
    "--events", is_flag=True, help="Show each message between objects and tools, on stderr."
)
model_option = click.option(
    "--model",
    metavar="PROVIDER:MODEL",
    shell_complete=complete_model,
    help="Use this model for every object.",
)


def _existing_folder(
    _ctx: click.Context, _option: click.Parameter, given: str | None
) -> str | None:
    if given and not os.path.isdir(os.path.expanduser(given)):  # noqa: PTH111, PTH112
        raise InvalidInput(f"The working directory {given} is not a folder. Check --dir.")
    return given


dir_option = click.option(
    "--dir",
    "workdir",
    metavar="FOLDER",
    type=click.Path(readable=False),
    callback=_existing_folder,
    help="The working directory for file tools and commands. Default: `workdir` in manifest.yml, "
    "else the current one.",
)
host_option = click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The address to listen on. Any but loopback needs a token in PROMPT_OBJECTS_TOKEN.",
)
workspace_option = click.option(
    "--workspace",
    metavar="NAME",
    help="Use this workspace (a group of threads with shared notes and data) instead of `default`.",
)


def port_option(default: int) -> Callable[[Any], Any]:
    ports, text = click.IntRange(0, 65535), "The port. 0 picks a free one."
    return click.option(
        "-p", "--port", default=default, show_default=True, type=ports, metavar="PORT", help=text
    )


def count_option(default: int) -> Callable[[Any], Any]:
    limits = click.IntRange(0, MAX_COUNT)
    text = "How many of the latest to show."
    return click.option(
        "-n", "--count", default=default, show_default=True, type=limits, metavar="N", help=text
    )


def examples_options(command: Any) -> Any:
    """A table of examples, and which of its columns to read."""
    examples = click.option(
        "--examples",
        metavar="FILE",
        type=click.Path(readable=False),
        help="A table of examples in CSV, JSON Lines or xlsx, to use instead of the object's test "
        "cases.",
    )
    input = click.option(
        "--input", metavar="COLUMN", help="The table's column with the messages to send."
    )
    expect = click.option(
        "--expect",
        multiple=True,
        metavar="COLUMN",
        help="The table's column with the right answers. For an object with an output_schema, "
        "repeat it to check several fields.",
    )
    return examples(input(expect(command)))


def run_options(command: Any) -> Any:
    """For a command that starts a run and follows it."""
    return model_option(dir_option(events_option(json_option(command))))

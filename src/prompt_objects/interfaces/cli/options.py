"""Arguments and options that several commands take, and the environment that they name."""

import gc
import os
import shlex
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from prompt_objects.core.errors import InvalidInput, NotFound, PromptObjectsError
from prompt_objects.core.text import storable
from prompt_objects.interfaces.terminal.output import note, reserve_stdout, verbatim

if TYPE_CHECKING:
    from prompt_objects.app.app import Environment
    from prompt_objects.environment.location import Location
    from prompt_objects.journal.store import Journal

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
    from prompt_objects.environment.home import Home

    names = [CompletionItem(name) for name in Home().names() if name.startswith(typed)]
    return names or [CompletionItem(typed, type="dir")]


def complete_object(ctx: click.Context, _parameter: object, typed: str) -> list[str]:
    with suppress(PromptObjectsError):
        return [
            name for name in object_names(find(ctx.params.get("env"))) if name.startswith(typed)
        ]
    return []


def object_names(location: "Location") -> list[str]:
    """Without running any of the environment's Python."""
    from prompt_objects.environment.files import Fault, read_text
    from prompt_objects.environment.formats.object_file import parse_object
    from prompt_objects.environment.layout import object_files

    names = []
    for file in filter(Path.is_file, object_files(location.objects)):
        with suppress(Fault):
            names.append(parse_object(file.name, read_text(file))[0].name)
    return names


def complete_model(_ctx: object, _parameter: object, typed: str) -> list[str]:
    from prompt_objects.core.providers import offered_specs

    return [spec for spec in offered_specs() if spec.startswith(typed)]


env_argument = click.argument("env", shell_complete=complete_environment)
optional_env = click.argument("env", required=False, shell_complete=complete_environment)
optional_po = click.argument("po", required=False, shell_complete=complete_object)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
events_option = click.option(
    "--events", is_flag=True, help="Show each message between objects and tools, on stderr."
)
model_option = click.option(
    "--model",
    metavar="PROVIDER:MODEL",
    shell_complete=complete_model,
    help="The model for every object.",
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
    help="Where file and process primitives act. Default: the manifest's workdir, else here.",
)
host_option = click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="Any but loopback needs PROMPT_OBJECTS_TOKEN.",
)
workspace_option = click.option(
    "--workspace", metavar="NAME", help="The workspace, if not `default`."
)


def port_option(default: int) -> Callable[[Any], Any]:
    ports, text = click.IntRange(0, 65535), "0 picks a free one."
    return click.option(
        "-p", "--port", default=default, show_default=True, type=ports, metavar="PORT", help=text
    )


def count_option(default: int) -> Callable[[Any], Any]:
    limits = click.IntRange(0, MAX_COUNT)
    text = "How many of the latest to show."
    return click.option(
        "-n", "--count", default=default, show_default=True, type=limits, metavar="N", help=text
    )


def find(env: str | None, *, create: bool = False) -> "Location":
    """With no name: ./objects if there is one, else the default environment."""
    from prompt_objects.environment.home import Home
    from prompt_objects.environment.location import locate
    from prompt_objects.templates import default_environment

    home = Home()
    if env is not None:
        return locate(env, home)
    if Path("objects").is_dir():
        return locate(Path("objects"), home)
    if name := home.default_environment:
        return locate(name, home)
    if not create:
        raise NotFound(
            "There is no ./objects folder and no default environment. Name an environment, or "
            "make one with `prompt_objects env create NAME`."
        )
    location = default_environment(home)
    note(f"Your default environment is in {location.root}.", dim=True)
    return location


def environment(location: "Location", **options: Any) -> "Environment":
    """Not yet opened. The user's Python may run from here on."""
    from prompt_objects.app.app import Environment
    from prompt_objects.runtime.process.children import mark_all_children

    _warn_if_beside_a_cluster(location)
    _freeze_libraries()
    reserve_stdout()
    env = Environment(location.root, **options)
    mark_all_children(env.host.presence.id)
    return env


def journal_of(location: "Location") -> "Journal":
    """For reading, which needs none of the runtime."""
    from prompt_objects.app.journals import open_journal

    _warn_if_beside_a_cluster(location)
    _freeze_libraries()
    return open_journal(location)


def _warn_if_beside_a_cluster(location: "Location") -> None:
    from prompt_objects.runtime.process.presence import try_lock

    if location.cluster or not (script := location.state / "cluster.sh").exists():
        return
    if lock := try_lock(location.state / "cluster.lock"):
        lock.release()  # the script was left by a cluster that was killed
    else:
        note(
            f"A local cluster has the runs of {location.name}, and this shell does not see them. "
            f"To join it: . {shlex.quote(str(script))}",
            fg="yellow",
        )


@cache
def _freeze_libraries() -> None:
    """Spares the collector all that is imported so far, which is a fifth of a command's time.

    Only once, and before the user's Python runs: a frozen object's files are not flushed at exit.
    """
    gc.freeze()


def spelled(location: "Location") -> str:
    """The environment as a command names it, from any directory."""
    from prompt_objects.environment.home import Home

    is_named = location.root.parent == Home().environments_folder
    return location.name if is_named else shlex.quote(str(location.root))


def working_directory(location: "Location", given: str | None) -> tuple[Path, str | None]:
    """Where primitives will act, and what to tell the runtime: nothing if the manifest says it."""
    from prompt_objects.environment.formats.yaml_text import plain_key, read_settings

    configured = None
    with suppress(InvalidInput):  # the runtime reports a broken manifest
        settings = {plain_key(k): v for k, v in read_settings(location.manifest).items()}
        configured = settings.get("workdir") if location.trusted and not given else None
    try:
        base = location.root if configured else Path.cwd()
        folder = (base / Path(str(given or configured or "")).expanduser()).resolve()
    except (RuntimeError, ValueError) as error:
        raise InvalidInput(f"{given or configured} is not a folder's path: {error}") from None
    if storable(str(folder)) != str(folder):
        raise InvalidInput(f"The name of {folder} is not UTF-8. Rename it, or use another --dir.")
    return folder, None if configured else str(folder)


def source_for(folder: Path) -> str:
    """Each working directory has its own threads."""
    return f"cli:{' '.join(verbatim(str(folder)).split())[-900:]}"

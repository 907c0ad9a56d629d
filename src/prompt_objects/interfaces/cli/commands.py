"""All the commands, in the sections in which the help lists them."""

import shlex
from contextlib import suppress
from pathlib import Path

import click

from prompt_objects import app
from prompt_objects.core.errors import InvalidInput, NotFound, PromptObjectsError
from prompt_objects.core.version import __version__
from prompt_objects.interfaces.cli import (
    autostart,
    cases,
    changes,
    connecting,
    data,
    environments,
    erasing,
    explore,
    forking,
    full_screen,
    grants,
    health,
    improving,
    mcp,
    messages,
    nodes,
    notes,
    params,
    porting,
    prompts,
    reports,
    schedules,
    scripts,
    sessions,
    setup,
    undoing,
)
from prompt_objects.interfaces.cli.opening import find

SECTIONS: dict[str, list[click.Command]] = {
    "Get started": [setup.setup, environments.env, sessions.serve, full_screen.demo, setup.doctor],
    "Talk to objects": [sessions.repl, full_screen.tui, messages.message, prompts.prompt],
    "Control their work": [
        *(reports.requests, messages.respond, grants.grants),
        *(messages.cancel, messages.retry, undoing.undo, forking.fork),
    ],
    "Leave them running": [
        *(connecting.connect, autostart.autostart, schedules.schedules, messages.timer),
    ],
    "See what happened": [reports.runs, reports.events, explore.explore, health.diagnostics],
    "Test and improve objects": [
        *(health.check, cases.run_tests, cases.pin, cases.feedback, improving.improve),
    ],
    "Review changes to objects": [changes.history, changes.revert, cases.overrule, changes.promote],
    "Manage stored data": [notes.notes, data.data, data.workspaces, erasing.erase],
    "Run on several machines": [nodes.cluster, nodes.worker],
    "Other commands": [mcp.mcp_config, scripts.script, porting.port],
}


def _kind_of(name: str) -> str | None:
    """What `repl` would take the name for, if it knows it."""
    with suppress(PromptObjectsError):
        if name in app.Home().names():
            return "an environment"
        try:
            objects = app.object_names(find(None))
        except NotFound:  # It would make the default environment, which has the demo's objects.
            objects = [
                each.stem for each in app.object_files(app.template_path("demo") / "objects")
            ]
        if name in objects:
            return "an object"
    return None


class _SectionedGroup(params.AliasedGroup):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if not (ctx.resilient_parsing or self.get_command(ctx, name)) and (kind := _kind_of(name)):
            repl = f"{ctx.info_name} repl {shlex.quote(name)}"
            raise click.UsageError(f"{name} is {kind}, not a command. To talk to it, run `{repl}`.")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:11}", each.get_short_help_str()) for each in commands]
                )


@click.group(
    cls=_SectionedGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Add --help to a command to see its arguments and options.",
)
@click.version_option(__version__, "-v", "--version", message="prompt_objects %(version)s")
def cli() -> None:
    """Run LLM agents, called objects, that are each one markdown file.

    New here? Run `prompt_objects setup`, and then `prompt_objects repl`.

    An environment is a folder of objects. Where a command takes ENV, give its name or its path. A
    thread is one conversation with an object, and a run is the work on one message.
    """
    try:
        Path.cwd()
    except OSError:
        raise InvalidInput("The current directory no longer exists. Change to another.") from None


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="bash|zsh|fish")
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that gives your shell tab completion.

    Add `eval "$(prompt_objects completion bash)"` to ~/.bashrc, the same with zsh to ~/.zshrc, or
    `prompt_objects completion fish | source` to fish's config.
    """
    from click.shell_completion import shell_complete

    program = ctx.find_root().info_name or ""
    shell_complete(cli, {}, program, f"_{program.upper()}_COMPLETE", f"{shell}_source")


SECTIONS["Other commands"].append(completion)
for section in SECTIONS.values():
    for command in section:
        cli.add_command(command)

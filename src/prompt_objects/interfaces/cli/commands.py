"""All the commands, in the sections in which the help lists them."""

from pathlib import Path

import click

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.version import __version__
from prompt_objects.interfaces.cli import (
    cases,
    changes,
    data,
    environments,
    explore,
    forking,
    full_screen,
    health,
    mcp,
    messages,
    nodes,
    params,
    porting,
    prompts,
    reports,
    scripts,
    sessions,
    setup,
)

SECTIONS: dict[str, list[click.Command]] = {
    "Talk to objects": [
        *(sessions.repl, full_screen.tui, messages.message, prompts.prompt, sessions.serve),
        full_screen.demo,
    ],
    "Steer runs": [
        reports.requests,
        messages.respond,
        messages.cancel,
        messages.retry,
        forking.fork,
        messages.timer,
    ],
    "See what happened": [
        reports.runs,
        reports.events,
        explore.explore,
        data.workspaces,
        data.data,
    ],
    "Manage definitions": [
        *(environments.env, health.check, changes.history, changes.revert, changes.promote),
        porting.port,
    ],
    "Test objects": [cases.run_tests, cases.pin, cases.overrule, scripts.script],
    "Use many machines": [nodes.worker, nodes.cluster],
    "Set up": [setup.setup, setup.doctor, mcp.mcp_config, health.diagnostics],
}


class _SectionedGroup(params.AliasedGroup):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:11}", each.get_short_help_str()) for each in commands]
                )


@click.group(
    cls=_SectionedGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="ENV is an environment's name or a folder's path. New here? Try `prompt_objects repl`.",
)
@click.version_option(__version__, "-v", "--version", message="prompt_objects %(version)s")
def cli() -> None:
    """Markdown files as live objects that message each other, use tools and survive crashes."""
    try:
        Path.cwd()
    except OSError:
        raise InvalidInput("The current directory no longer exists. Change to another.") from None


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]), metavar="bash|zsh|fish")
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    Add `eval "$(prompt_objects completion bash)"` to ~/.bashrc, the same with zsh to ~/.zshrc, or
    `prompt_objects completion fish | source` to fish's config.
    """
    from click.shell_completion import shell_complete

    program = ctx.find_root().info_name or ""
    shell_complete(cli, {}, program, f"_{program.upper()}_COMPLETE", f"{shell}_source")


SECTIONS["Set up"].append(completion)
for section in SECTIONS.values():
    for command in section:
        cli.add_command(command)

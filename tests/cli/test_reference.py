"""docs/reference/cli.md is checked against the commands. Run this file to regenerate it."""

from pathlib import Path

import click

from prompt_objects.interfaces.cli.commands import SECTIONS
from prompt_objects.interfaces.repl.commands import COMMANDS

PAGE = Path(__file__).parents[2] / "docs/reference/cli.md"
MARK = "<!-- The rest is written by `python tests/cli/test_reference.py`. -->\n"


def describe(command, parent):
    ctx = click.Context(command, parent, command.name, terminal_width=96, max_content_width=96)
    if isinstance(command, click.Group):
        return "".join(describe(each, ctx) for each in command.commands.values())
    command.add_help_option = False
    name = ctx.command_path.removeprefix("prompt_objects ")
    return f"\n### {name}\n\n```text\n{command.get_help(ctx)}\n```\n"


def reference():
    text = "\n## Commands in the REPL\n\n| Command | Does |\n|---|---|\n"
    for name, each in COMMANDS.items():
        typed = f"/{name} {each.argument}".strip().replace("|", "\\|")
        text += f"| `{typed}` | {each.help} |\n"
    root = click.Context(click.Command("prompt_objects"), info_name="prompt_objects")
    for title, commands in SECTIONS.items():
        text += f"\n## {title}\n" + "".join(describe(each, root) for each in commands)
    return text


def test_the_reference_is_up_to_date():
    assert PAGE.read_text("utf-8").partition(MARK)[2] == reference(), f"Run: python {__file__}"


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + reference(), "utf-8")

"""`erase`: deleting a thread, a workspace or a text for good."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from prompt_objects.core.errors import InvalidInput
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.messages import text_or_stdin
from prompt_objects.interfaces.cli.opening import find, open_app
from prompt_objects.interfaces.terminal.exit_codes import DONE, FAILED
from prompt_objects.interfaces.terminal.output import has_terminal, note, say, say_json

if TYPE_CHECKING:
    from prompt_objects.core.views import Erasure


@click.command()
@params.env_argument
@click.option(
    "--thread", "thread_id", metavar="ID", help="Erase this thread and the work that it delegated."
)
@click.option("--workspace", metavar="NAME", help="Erase this workspace and everything in it.")
@click.option("--text", metavar="TEXT", help="Erase this text wherever it appears.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="Show what would be erased, and change nothing.")
@params.json_option
@params.asynchronous
async def erase(env: str, yes: bool, dry_run: bool, as_json: bool, **target: Any) -> int:
    """Permanently erase a thread, a workspace or a piece of text.

    It shows what will be erased and what will stay, and asks first. To keep a text out of your
    shell's history, give `--text -`, and then type it at a hidden prompt or pipe it in.
    """
    if sum(each is not None for each in target.values()) != 1:
        raise click.UsageError("Give one of --thread, --workspace and --text.")
    location, is_in_history = find(env), target["text"] not in (None, "-")
    if target["text"] == "-":
        target["text"] = await _hidden_text() if has_terminal() else text_or_stdin("-")
    unopened, shown = open_app(location), None
    if dry_run:
        report = await unopened.erase(**target, dry_run=True)
    else:
        if not yes and not await _is_confirmed(
            shown := await unopened.erase(**target, dry_run=True)
        ):
            note("Nothing was erased.")
            return FAILED
        async with unopened as opened:
            report = await opened.erase(**target)
    if as_json:
        say_json(report)
    elif shown and (shown.goes, shown.stays) == (report.goes, report.stays):
        say("Erased, but for what stays.")
    else:
        _tell(report, say)
    if is_in_history:
        note("Your shell's history may now hold the text. `--text -` avoids that.", fg="yellow")
    return DONE


async def _hidden_text() -> str:
    from prompt_objects.interfaces.terminal.keyboard import Keyboard
    from prompt_objects.interfaces.terminal.signals import Interrupted

    try:
        return await Keyboard().line("text to erase (not shown)> ", secret=True)
    except (EOFError, Interrupted):
        raise click.Abort from None


async def _is_confirmed(plan: "Erasure") -> bool:
    from prompt_objects.interfaces.terminal.asking import confirm
    from prompt_objects.interfaces.terminal.keyboard import Keyboard
    from prompt_objects.interfaces.terminal.signals import Interrupted

    _tell(plan, note)
    if not has_terminal():
        raise InvalidInput(
            "Nothing was erased, as there is no terminal to ask in. Add --yes if you mean it."
        )
    try:
        return await confirm("Erase? This cannot be undone.", Keyboard())
    except (EOFError, Interrupted):
        return False


def _tell(report: "Erasure", write: Callable[..., None]) -> None:
    if report.found:
        write("Erased:" if report.done else "This will be erased:", bold=True)
    elif report.done:
        write("The text was not found. The journal's free space, which may have held it, is wiped.")
    else:
        write("The text is not found. Erasing still wipes the journal's free space.")
    for phrase in report.goes:
        write(f"  - {phrase}")
    write("This stays, or is out of reach:", bold=True)
    for phrase in report.stays:
        write(f"  - {phrase}")

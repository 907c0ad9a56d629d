"""`repl --sandbox`: saying what is isolated, and asking at the end what to keep."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from prompt_objects.app import Difference, Home, Location, Trial
from prompt_objects.core.text import counted
from prompt_objects.interfaces.terminal.asking import confirm
from prompt_objects.interfaces.terminal.keyboard import Keyboard
from prompt_objects.interfaces.terminal.output import note, say, say_diff
from prompt_objects.interfaces.terminal.signals import Interrupted


@asynccontextmanager
async def sandbox(location: Location, workdir: Path, keyboard: Keyboard) -> AsyncIterator[Trial]:
    """Changed copies are deleted only once a person has kept them or said no."""
    trial, is_settled = Trial(Home(), location, workdir), False
    try:
        yield trial
        with suppress(EOFError, Interrupted):
            is_settled = await _review(trial, keyboard)
    finally:
        if is_settled or not trial.differences():
            trial.discard()
        else:
            note(f"What was not kept is still in {trial.folder}.", fg="yellow")


def describe(trial: Trial) -> None:
    note("Sandbox: nothing below is changed unless you keep it at exit.", fg="yellow", bold=True)
    note(f"  Copied: the definitions of {trial.original.name}, and {trial.original_workdir}")
    note("    (but for .git, .env files, virtual environments, node_modules and caches).")
    note("  Threads and env_data start empty, and are dropped at exit.")
    note("  Not isolated: the network, model spend, commands that you approve and your own")
    note("    Python primitives and MCP servers. These can reach beyond the copies.")


def show_differences(trial: Trial) -> list[Difference]:
    differences = trial.differences()
    for each in differences:
        kind = "Definition" if each.is_definition else "File"
        conflict = ": cannot be kept, as the original has changed or is closed" * each.conflicts
        say(f"\n{kind} {each.path}{conflict}", fg="yellow")
        say_diff(each.diff())
    if not differences:
        note("Nothing has changed in the sandbox.")
    return differences


async def _review(trial: Trial, keyboard: Keyboard) -> bool:
    if not (differences := show_differences(trial)):
        return True
    note()
    if not await confirm(f"Keep the changes to {counted(len(differences), 'file')}?", keyboard):
        note("Dropped.")
        return True
    commit, conflicts = trial.keep()
    kept = counted(len(differences) - len(conflicts), "file")
    note(f"Kept {kept}.{f' The definitions are commit {commit[:8]}.' if commit else ''}")
    for each in conflicts:
        note(f"Not kept: {each.path}. The original stays as it is.", fg="yellow")
    return not conflicts

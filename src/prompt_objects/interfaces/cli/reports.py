"""`events`, `runs` and `requests`: reading the journal, whichever processes write to it."""

from collections.abc import AsyncIterator
from contextlib import suppress

import click

from prompt_objects import app
from prompt_objects.core.errors import StorageError
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_queries
from prompt_objects.interfaces.terminal.file_changes import say_changes
from prompt_objects.interfaces.terminal.listings import event_line, say_runs
from prompt_objects.interfaces.terminal.output import note, say, say_json, spent

_LARGEST_TREE = 100_000


@click.command()
@params.optional_env
@click.option(
    "--session",
    "--thread",
    metavar="ID",
    help="Show only this thread and the work that it delegated.",
)
@params.count_option(50)
@click.option(
    "-f",
    "--follow",
    is_flag=True,
    help="Keep printing new events until Ctrl-C. With --json, each is one line.",
)
@params.json_option
def events(env: str | None, session: str | None, count: int, follow: bool, as_json: bool) -> None:
    """Show the messages between people, objects and tools."""
    import asyncio

    read = open_queries(find(env))
    thread_id = None if session is None else read.thread(session).id
    cursor = read.log.cursor()
    recent = read.recent_events(count, None if thread_id is None else [thread_id])
    if as_json and not follow:
        return say_json(recent)
    for event in recent:
        _say_event(event, as_json)
    if follow:
        with suppress(KeyboardInterrupt):
            cursor = max([cursor, *(event.id for event in recent)])
            asyncio.run(_follow(read.follow_bus(cursor, thread_id), as_json))
    elif not recent:
        note("No events yet.")
    return None


async def _follow(events: AsyncIterator["app.BusEvent"], as_json: bool) -> None:
    async for event in events:
        _say_event(event, as_json)


def _say_event(event: "app.BusEvent", as_json: bool) -> None:
    if as_json:
        say_json(event, indent=None)
    else:
        colour = {"failure": "red", "error": "red"}
        colour |= dict.fromkeys(("retry", "notice", "question"), "yellow")
        say(event_line(event.model_dump(mode="json")), fg=colour.get(event.kind))


@click.command()
@params.optional_env
@click.argument("run", required=False)
@params.count_option(20)
@params.json_option
def runs(env: str | None, run: str | None, count: int, as_json: bool) -> None:
    """List recent runs with their cost, or show one in detail.

    The list has one run for each message, newest first, and its figures include the work that it
    delegated. With RUN, it shows that run and each delegated run with their own figures, and then
    the diff of the files that they changed.
    """
    read = open_queries(location := find(env))
    if run is None:
        listed = read.runs(count, roots_only=True)
        if as_json:
            return say_json({"runs": listed})
        return say_runs(listed) if listed else note("No runs yet.")
    chosen = read.run(run)
    tree = read.runs(_LARGEST_TREE, tree_id=chosen.root_run_id)
    changes = None
    try:
        changes = app.open_checkpoints(location).changes(chosen.run_id)
    except StorageError as error:  # The rest can still be shown.
        note(str(error), fg="yellow")
    if as_json:
        return say_json({"runs": tree[::-1], "changes": changes})
    say_runs(tree, as_tree=True)
    say(f"\nIn all: {spent(tree[-1].usage.model_dump())}")
    if chosen.error:
        say(f"\nFailed: {chosen.error.message}", fg="red")
    elif chosen.response:
        say(f"\n{chosen.po_name} answered:\n{chosen.response}")
    if changes and (changes.count or changes.notes):
        say()
        say_changes(changes)
    return None


@click.command()
@params.optional_env
@params.json_option
def requests(env: str | None, as_json: bool) -> None:
    """List the questions and approvals that are waiting for you.

    Answer one with `respond`.
    """
    from prompt_objects.interfaces.terminal.asking import show_with_command

    location = find(env)
    waiting = open_queries(location).requests()
    if as_json:
        return say_json({"requests": waiting})
    for index, request in enumerate(waiting):
        if index:
            say()
        show_with_command(request.model_dump(), app.command_name(location), say)
    return None if waiting else note("No requests are waiting.")

"""`history`, `revert` and `promote`: changes to definitions."""

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_queries
from prompt_objects.interfaces.terminal.output import (
    note,
    reserve_stdout,
    say,
    say_diff,
    say_json,
    say_table,
    when,
)


@click.command()
@params.optional_env
@params.optional_po
@click.option("-p", "--diff", "with_diff", is_flag=True, help="Show what each commit changed.")
@params.count_option(50)
@params.json_option
def history(env: str | None, po: str | None, with_diff: bool, count: int, as_json: bool) -> None:
    """List the commits that changed objects and their tools.

    The newest comes first. With OBJECT, it lists the changes to that object's file and those that
    the object made. After the commits come the changes that were refused because they broke a test
    case.
    """
    location = find(env)
    changes, refused = app.GitHistory(location), _refusals(location, count, po)
    commits = changes.log(po)[:count]
    diffs = {each.hash: {"diff": changes.diff(each.hash)} if with_diff else {} for each in commits}
    if as_json:
        listed = [vars(each) | diffs[each.hash] for each in commits]
        return say_json({"commits": listed, "refusals": refused})
    if not commits:
        note("No changes are recorded yet.")
    elif with_diff:
        for each in commits:
            say(f"{each.hash[:8]}  {when(each.date)}  {each.author}: {each.summary}", fg="yellow")
            check = f"Check: {each.check}\n" if each.check else ""
            say(f"{each.reason}\n{check}" if each.reason else check)
            say_diff(diffs[each.hash]["diff"] + "\n")
    else:
        rows = [
            (
                *(each.hash[:8], when(each.date), each.author, (each.run_id or "-")[:8]),
                each.summary
                + (f" [{each.check}]" if each.check else "")
                + (f" ({each.reason})" if each.reason else ""),
            )
            for each in commits
        ]
        say_table(("COMMIT", "WHEN", "AUTHOR", "RUN", "CHANGE"), rows)
    return _say_refusals(refused, app.command_name(location), with_diff)


def _refusals(location: "app.Location", count: int, po: str | None) -> list["app.Refusal"]:
    if not any(each.is_dir() for each in location.tests):
        return []  # and the journal's libraries need not load

    return app.RefusalLog(location, open_queries(location).log).latest(count, po)


def _say_refusals(refused: list["app.Refusal"], env: str, with_diff: bool) -> None:
    for each in refused:
        heading = f"{each.id[:8]}  {when(each.date)}  {each.author}: {each.summary}"
        say(f"\nRefused: {heading}", fg="yellow")
        for case in each.verdict.blocking:
            say(f"  {case.title}: {' '.join(case.reasons)}")
        if with_diff:
            say_diff(each.diff)
        if each.state == "open":
            say(f"  To apply it anyway: prompt_objects overrule {env} {each.id[:8]}", dim=True)
        else:
            say("  The file has changed since, so it can no longer be applied.", dim=True)


@click.command()
@params.env_argument
@click.argument("commit")
@params.json_option
def revert(env: str, commit: str, as_json: bool) -> None:
    """Undo one commit from `history`, and keep the later ones."""
    made = app.GitHistory(find(env)).revert(commit)
    if as_json:
        return say_json(vars(made))
    return say(f"{made.hash[:8]} {made.summary}: {', '.join(made.paths)}")


@click.command("promote")
@params.env_argument
@click.argument("primitive")
@params.json_option
def promote(env: str, primitive: str, as_json: bool) -> None:
    """Move a tool that a model wrote out of the sandbox.

    PRIMITIVE is the name of a Python tool in primitives/learned/. It moves to primitives/, where it
    runs with your full rights, so read it first.
    """
    reserve_stdout()
    location = find(env)
    commit, path = app.promote(location, primitive), f"primitives/{primitive}.py"
    if as_json:
        say_json({"hash": commit, "path": path})
    else:
        undo = f"prompt_objects revert {app.command_name(location)} {commit[:8]}"
        say(f"{path} now runs outside the sandbox. Undo: {undo}")

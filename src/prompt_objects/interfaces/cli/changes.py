"""`history`, `revert` and `promote`: changes to definitions."""

import click

from prompt_objects.interfaces.cli.options import (
    count_option,
    env_argument,
    find,
    json_option,
    optional_env,
    optional_po,
)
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
@optional_env
@optional_po
@click.option("-p", "--diff", "with_diff", is_flag=True, help="Show what each commit changed.")
@count_option(50)
@json_option
def history(env: str | None, po: str | None, with_diff: bool, count: int, as_json: bool) -> None:
    """List changes to definitions, newest first.

    With PO: the changes to that object's file, and those that it made.
    """
    from prompt_objects.environment.history import History

    changes = History(find(env))
    commits = changes.log(po)[:count]
    diffs = {each.hash: {"diff": changes.diff(each.hash)} if with_diff else {} for each in commits}
    if as_json:
        say_json({"commits": [vars(each) | diffs[each.hash] for each in commits]})
    elif not commits:
        note("No changes are recorded yet.")
    elif with_diff:
        for each in commits:
            say(f"{each.hash[:8]}  {when(each.date)}  {each.author}: {each.summary}", fg="yellow")
            say(f"{each.reason}\n" if each.reason else "")
            say_diff(diffs[each.hash]["diff"] + "\n")
    else:
        rows = [
            (
                *(each.hash[:8], when(each.date), each.author, (each.run_id or "-")[:8]),
                f"{each.summary} ({each.reason})" if each.reason else each.summary,
            )
            for each in commits
        ]
        say_table(("COMMIT", "WHEN", "AUTHOR", "RUN", "CHANGE"), rows)


@click.command()
@env_argument
@click.argument("commit")
@json_option
def revert(env: str, commit: str, as_json: bool) -> None:
    """Undo one change, and keep those that came after it."""
    from prompt_objects.environment.history import History

    changes = History(find(env))
    with changes.lock():
        made = changes.revert(commit)
    if as_json:
        say_json(vars(made))
    else:
        say(f"{made.hash[:8]} {made.summary}: {', '.join(made.paths)}")


@click.command("promote")
@env_argument
@click.argument("primitive")
@json_option
def promote(env: str, primitive: str, as_json: bool) -> None:
    """Take a primitive that a model wrote out of the sandbox.

    It moves to primitives/ and then runs in process with your full power, so read it first.
    """
    from prompt_objects.environment import promote as promotion

    reserve_stdout()
    commit, path = promotion.promote(find(env), primitive), f"primitives/{primitive}.py"
    if as_json:
        say_json({"hash": commit, "path": path})
    else:
        say(f"{path} now runs outside the sandbox. Undo: prompt_objects revert {env} {commit[:8]}")

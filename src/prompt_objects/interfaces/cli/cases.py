"""`test`, `pin`, `feedback` and `overrule`: holding objects to what worked."""

from pathlib import Path
from typing import Any

import click

from prompt_objects import app
from prompt_objects.interfaces.cli import params
from prompt_objects.interfaces.cli.opening import find, open_app, open_queries
from prompt_objects.interfaces.terminal.output import note, say, say_diff, say_json


@click.command("test")
@params.optional_env
@params.optional_po
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="PROVIDER:MODEL",
    shell_complete=params.complete_model,
    help="Use this model for every object. Repeat it to compare models.",
)
@click.option(
    "--judge-model",
    metavar="PROVIDER:MODEL",
    shell_complete=params.complete_model,
    help="The model that grades cases with a `judge`. Default: the first --model, else the "
    "environment's.",
)
@click.option(
    "--repeat",
    type=click.IntRange(1, 100),
    default=1,
    metavar="N",
    help="Run each case this many times.",
)
@click.option(
    "--max-calls",
    type=click.IntRange(1),
    metavar="N",
    help="The most model calls to make, over all cases.",
)
@click.option(
    "--max-cost", type=click.FloatRange(0), metavar="USD", help="The most to spend, over all cases."
)
@params.examples_options
@click.option(
    "--min-score",
    type=click.FloatRange(0, 1),
    metavar="SHARE",
    help="Pass if at least this share of the examples is right, such as 0.8.",
)
@click.option(
    "--junit",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the results as JUnit XML.",
)
@params.dir_option
@params.json_option
@params.asynchronous
async def run_tests(
    env: str | None, po: str | None, junit: Path | None, as_json: bool, **options: Any
) -> int:
    """Run an object's test cases against the real model.

    The cases are those in tests/, or the rows of --examples. OBJECT may also be a primitive (a
    Python tool). Stubs answer tool calls, so a test has no side effects. Exits with 1 if any try of
    any case fails. With --min-score, examples are judged by their total score instead.
    """
    from prompt_objects.interfaces.terminal.reports import progress_on, say_report
    from prompt_objects.interfaces.terminal.screens import open_screen

    options["models"] = [each for given in options["models"] for each in given.split(",")]
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
    screen = open_screen(remarks=False)
    screen.activity = "Running the cases"
    async with open_app(find(env)) as opened:
        with screen.shown():
            report = await opened.cases.test(po, **options, on_progress=progress_on(screen))
    if as_json:
        say_json(report)
    else:
        say_report(report)
    if junit:
        junit.write_bytes(report.junit())
    return 0 if report.ok else 1


@click.command()
@params.env_argument
@click.argument("run")
@click.option("--name", metavar="TEXT", help="The case's name. Default: its message.")
@click.option(
    "--contains",
    multiple=True,
    metavar="TEXT",
    help="Text that the answer must contain. May be repeated.",
)
@click.option(
    "--judge",
    metavar="TEXT",
    help="A statement about the answer, which a model must judge to be true.",
)
@params.json_option
@params.asynchronous
async def pin(env: str, run: str, as_json: bool, **options: Any) -> None:
    """Save a run that went well as a test case.

    The run's tool results become the case's stubs. The case expects the same tool calls, and the
    words that the answer took from their results. To expect something else of the answer, use
    --contains or --judge.
    """
    from prompt_objects.interfaces.terminal.reports import say_pinned

    opened = open_app(find(env))
    pinned = await opened.cases.pin(run, **options)
    if as_json:
        return say_json(pinned)
    say_pinned(pinned)
    return note(
        f"Run it with: prompt_objects test {app.command_name(opened.location)} {pinned.po_name}",
        dim=True,
    )


@click.command()
@params.env_argument
@click.argument("run")
@click.option("--right", is_flag=True, help="The answer was right.")
@click.option("--answer", metavar="TEXT", help="The right answer, or its fields as FIELD=VALUE.")
@click.option("--remove", is_flag=True, help="Take the feedback back.")
@params.json_option
@params.asynchronous
async def feedback(
    env: str, run: str, right: bool, answer: str | None, remove: bool, as_json: bool
) -> None:
    """Mark an answer as right, or correct it.

    The run becomes an example, which `test` scores and `improve` learns from. This replaces earlier
    feedback on that run.
    """
    if right + (answer is not None) + remove != 1:
        raise click.UsageError("Give one of --right, --answer TEXT and --remove.")
    cases = open_app(find(env)).cases
    given = await (
        cases.remove_feedback(run) if remove else cases.feedback(run, right=right, answer=answer)
    )
    if as_json:
        return say_json(given)
    return say(f"Taken back, and deleted from {given.path}." if remove else given.summary)


@click.command()
@params.env_argument
@click.argument("refusal", metavar="ID")
@params.json_option
def overrule(env: str, refusal: str, as_json: bool) -> None:
    """Apply a change that was refused because it broke a test case.

    `history --diff` shows such changes, each with its ID and the cases that it breaks.
    """
    location = find(env)
    refusals = app.RefusalLog(location, open_queries(location).log)
    refused, commit = refusals.get(refusal), refusals.overrule(refusal)
    if as_json:
        return say_json({"hash": commit})
    say_diff(refused.diff)
    return say(f"Applied. Undo: prompt_objects revert {app.command_name(location)} {commit[:8]}")

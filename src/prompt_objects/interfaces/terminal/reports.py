"""Showing the results of cases, a run's steps, and a fork beside its original."""

import shutil
import textwrap
import time
from collections.abc import Callable
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from prompt_objects.app import Pinned, Queries, Report, ScoreReport, Step, TestProgress
from prompt_objects.core.text import as_text, counted, one_line
from prompt_objects.interfaces.terminal.output import cost, say, say_table, spent, visible, when
from prompt_objects.interfaces.terminal.screens import LiveScreen, Screen

_MARKS = {"passed": ("pass", "green"), "failed": ("FAIL", "red"), "error": ("ERROR", "yellow")}
_FAILURES_SHOWN, _LABELS_SHOWN, _LONG_TEST, _SECONDS_A_LINE = 5, 20, 100, 15


def progress_on(screen: Screen) -> Callable[[TestProgress], None]:
    """A terminal has it beside the spinner. A log gets a line now and then."""
    last = time.monotonic()

    def show(progress: TestProgress) -> None:
        nonlocal last
        if not progress.done and progress.total >= _LONG_TEST:
            for each in progress.problems:  # now, while stopping still saves something
                screen.line(f"{each.severity}: {each}", fg="yellow")
        screen.activity = f"{progress.done:,} of {progress.total:,} run, {progress.passed:,} passed"
        if not isinstance(screen, LiveScreen) and time.monotonic() - last >= _SECONDS_A_LINE:
            last = time.monotonic()
            screen.line(screen.activity)

    return show


def say_report(report: Report) -> None:
    for problem in report.problems:
        say(f"{problem.severity}: {problem}", fg="red" if problem.severity == "error" else "yellow")
    scores = [each for each in report.scores if each.examples]
    scored = {each.subject for each in scores}
    cases = [each for each in report.cases if not (each.example and each.subject in scored)]
    for case in cases:
        worst, tries = case.worst, len(case.tries)
        mark, colour = _MARKS[worst.status]
        rate = f"{case.passed}/{tries}  " if tries > 1 else ""
        model = f"  [{case.model}]" if case.model and len(report.models) > 1 else ""
        say(f"{mark:5}  {rate}{worst.title}{model}", fg=colour)
        for line in worst.evidence():
            say(textwrap.indent(line, " " * 7))
    for at, each in enumerate(scores):
        if at or cases or report.problems:
            say()
        _say_details(each, f"  [{each.model}]" if len(report.models) > 1 else "")
    if report.models:
        say()
        rows = [
            (
                each.model,
                f"{each.passed}/{each.tries} ({each.passed / each.tries:.0%})",
                *(each.model_calls, f"{each.seconds:.1f}s", cost(vars(each))),
            )
            for each in report.models
        ]
        say_table(("MODEL", "PASSED", "CALLS", "EACH", "COST"), rows)
    if len(report.models) <= 1 and (cases or not scores):
        good = sum(each.passed == len(each.tries) for each in cases)
        say(f"\n{good} of {counted(len(cases), 'case')} passed.", bold=True)
    for each in scores:
        _say_score(report, each)


def _say_details(scored: ScoreReport, model: str) -> None:
    failed = scored.failures[:_FAILURES_SHOWN]
    for each in failed:
        say(f"FAIL   {each.title}{model}", fg="red")
        for line in (*each.reasons, f"Answer: {one_line(each.response or '', 200)}"):
            say(textwrap.indent(line, " " * 7))
    if more := scored.failed_examples - len(failed):
        say(f"{' ' * 7}{more:,} more failed. --json has them all.", dim=True)
    if scored.labels:
        worst = sorted(scored.labels, key=lambda each: each.score.rate)[:_LABELS_SHOWN]
        shown = [each for each in scored.labels if each in worst]
        if failed:
            say()
        say_table(("LABEL", "RIGHT"), [(_named(e.field, e.label), e.score) for e in shown])
        if more := len(scored.labels) - len(shown):
            say(f"{counted(more, 'label')} more did no worse. --json has them all.", dim=True)
    if confusions := scored.confusions[:_FAILURES_SHOWN]:
        say()
        rows = [(e.count, _named(e.field, e.expected), e.given or "(nothing)") for e in confusions]
        say_table(("TIMES", "EXPECTED", "GIVEN"), rows)


def _named(field: str | None, label: str) -> str:
    return f"{field}: {label}" if field else label


def _say_score(report: Report, scored: ScoreReport) -> None:
    model = f" with {scored.model}" if len(report.models) > 1 else ""
    score = scored.score.with_interval if scored.score.total else "no score"
    say(f"\n{scored.subject} on {scored.label}{model}: {score}", bold=True)
    if scored.errors:
        say(
            f"{scored.errors:,} could not run, and are not counted. {scored.first_error}",
            fg="yellow",
        )
    if change := scored.change:
        other = "" if change.model == scored.model else f", with {change.model}"
        say(f"Since the test of {when(change.at)}{other}: {change.summary}")
    if not scored.errors and (shortfall := report.shortfall(scored)):
        say(shortfall, fg="red")


def say_pinned(pinned: Pinned) -> None:
    say(f"Pinned {pinned.name!r} in {pinned.path}. It expects:")
    for key, value in pinned.expect.items():
        for each in value if isinstance(value, list) else [value]:
            say(f"  {key}: {as_text(each)}")
    if not pinned.expect:
        say("  only that the run completes")


def say_steps(read: Queries, run_id: str) -> None:
    steps = read.timeline(run_id).steps
    rows = [(n, each.po_name, each.kind, _said(each)) for n, each in enumerate(steps, 1)]
    say_table(("STEP", "OBJECT", "KIND", "WHAT"), rows)


def _said(step: Step) -> str:
    outcome = f" → {step.result}" if step.result else ""
    return f"{step.name}: {step.summary}{outcome}"


def say_side_by_side(read: Queries, fork_id: str) -> None:
    """From the step at which they part."""
    fork = read.timeline(fork_id)
    assert fork.settings.fork
    original, at = read.timeline(fork.settings.fork.run_id), fork.settings.fork.step
    reused = sum(each.reused for each in fork.steps)
    # Where the step itself is kept, both columns start with it.
    kept = [
        each for each in fork.steps if each.reused and _said(each) == _said(original.steps[at - 1])
    ]
    columns = (original.steps[at - 1 :], kept[-1:] + [s for s in fork.steps if not s.reused])
    width = max((shutil.get_terminal_size((120, 24)).columns - 3) // 2, 20)

    def row(left: str, right: str, **style: bool) -> None:
        for a, b in zip_longest(_wrapped(left, width), _wrapped(right, width), fillvalue=""):
            say(f"{a}{' ' * (width - cell_len(a))} │ {b}".rstrip(), **style)

    say()
    row(
        f"Original {original.root_run_id[:8]}, from step {at}",
        f"Fork {fork.root_run_id[:8]}, {counted(reused, 'step')} reused",
        bold=True,
    )
    for pair in zip_longest(*columns):
        row(*(f"{each.po_name} · {_said(each)}" if each else "" for each in pair))
    row(*(spent(each.runs[0].usage.model_dump()) for each in (original, fork)), dim=True)


def _wrapped(text: str, width: int) -> list[str]:
    lines = textwrap.wrap(visible(text), width, subsequent_indent="  ")
    return [part for line in lines for part in chop_cells(line, width)]

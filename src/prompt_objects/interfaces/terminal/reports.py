"""Showing the results of cases, a run's steps, and a fork beside its original."""

import shutil
import textwrap
from itertools import zip_longest

from rich.cells import cell_len, chop_cells

from prompt_objects.app import Pinned, Queries, Report, Step
from prompt_objects.core.text import as_text, counted
from prompt_objects.interfaces.terminal.output import cost, say, say_table, spent, visible

_MARKS = {"passed": ("pass", "green"), "failed": ("FAIL", "red"), "error": ("ERROR", "yellow")}


def say_report(report: Report) -> None:
    for problem in report.problems:
        say(f"{problem.severity}: {problem}", fg="red" if problem.severity == "error" else "yellow")
    for case in report.cases:
        worst, tries = case.worst, len(case.tries)
        mark, colour = _MARKS[worst.status]
        rate = f"{case.passed}/{tries}  " if tries > 1 else ""
        model = f"  [{case.model}]" if case.model and len(report.models) > 1 else ""
        say(f"{mark:5}  {rate}{worst.title}{model}", fg=colour)
        for line in worst.evidence():
            say(textwrap.indent(line, " " * 7))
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
    if len(report.models) <= 1:
        good = sum(each.passed == len(each.tries) for each in report.cases)
        say(f"\n{good} of {counted(len(report.cases), 'case')} passed.", bold=True)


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

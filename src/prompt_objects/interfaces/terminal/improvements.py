"""Showing a search for a better prompt: its plan, its progress and its result."""

import textwrap

from prompt_objects.app import Improvement, SearchPlan, SearchProgress
from prompt_objects.core.text import counted
from prompt_objects.interfaces.terminal.output import cost, say, say_diff, spent
from prompt_objects.interfaces.terminal.screens import LiveScreen, Screen

_CASES_SHOWN = 5


def plan_text(plan: SearchPlan) -> str:
    rows = (
        f"{counted(plan.training_rows, 'row')} to learn from, {plan.validation_rows:,} to choose "
        f"by, and {plan.held_out_rows:,} held out for the proof."
    )
    calls = f"At most {counted(plan.max_calls, 'model call')}"
    if (estimate := plan.estimated_cost_usd) is None:
        price = ", with no known price."
    elif not estimate:
        price = ", which cost nothing."
    else:
        price = f", for about ${max(estimate, 0.01):,.2f}. It stops at ${plan.max_cost:,g}."
    return f"{plan.po_name} on {plan.model}, taught by {plan.teacher}.\n{rows}\n{calls}{price}"


class ProgressLines:
    """Each candidate and note gets a line. A terminal counts the rows in its last line."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._last: SearchProgress | None = None

    def __call__(self, progress: SearchProgress) -> None:
        screen, last, self._last = self._screen, self._last, progress
        if not last:
            if not progress.plan.refusal:
                screen.line(plan_text(progress.plan))
            return
        for each in progress.candidates[len(last.candidates) :]:
            is_whole = each.score.total == progress.plan.validation_rows
            remark = "" if is_whole else ", given up"
            remark = ", the best so far" if each.leads and each.kind != "original" else remark
            screen.line(f"  {each.name}: {each.score}{remark}")
        for text in progress.notes[len(last.notes) :]:
            screen.line(f"  {text}", fg="yellow")
        if progress.step != last.step and not isinstance(screen, LiveScreen):
            screen.line(progress.step)
        rows = f" {progress.done}/{progress.total}" if progress.total else ""
        usage = progress.usage
        price = f" · {cost(usage.model_dump())}" if usage.cost_usd else ""
        screen.activity = f"{progress.step}{rows} · {counted(usage.calls, 'call')}{price}"


def say_improvement(found: Improvement, env: str) -> None:
    if found.outcome in ("applied", "found", "breaks_cases"):
        say_diff(found.diff)
        say()
    if found.before.total:
        say(f"Before: {found.before.with_interval}")
    if found.edit and found.difference.mended + found.difference.broken:
        say(f"After:  {found.after.with_interval}")
    say(found.summary, bold=True)
    for case in found.verdict.blocking[:_CASES_SHOWN] if found.verdict else ():
        say(f"\n{case.title} ({case.path})", fg="red")
        say(textwrap.indent("\n".join(case.evidence()), "  "))
    if found.comparison:
        say(found.comparison.summary)
    if found.usage.calls:
        say(spent(found.usage.model_dump()), dim=True)
    if found.commit:
        say(f"Applied. Undo: prompt_objects revert {env} {found.commit[:8]}")
    elif found.outcome == "found":
        say("Nothing was changed. Without --dry-run, the same command applies it for free.")
    else:
        say("Nothing was changed.")
    if found.comparison and found.commit:
        say(f"To switch models, put `model: {found.plan.model}` in its frontmatter.")

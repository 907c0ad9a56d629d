"""A plan as lines of text, for every terminal."""

from collections.abc import Sequence

from prompt_objects.core.plans import PlanStep

_MARKS = {"pending": ("○", ""), "in_progress": ("▶", "bold"), "done": ("✓", "dim")}


def checklist(
    steps: Sequence[PlanStep], title: str = "Plan", room: int | None = None
) -> list[tuple[str, str]]:
    """Each line with its style. If there is only `room` for some steps, those at hand show."""
    if not steps:
        return []
    statuses, room = [each.status for each in steps], len(steps) if room is None else room
    at_hand = next((statuses.index(s) for s in ("in_progress", "pending") if s in statuses), 0)
    start = max(min(at_hand - (room > 1), len(steps) - room), 0)
    part = f" (steps {start + 1} to {start + room} shown)" * (0 < room < len(steps))
    lines = [(f"{title}: {statuses.count('done')} of {len(steps)} done{part}", "dim")]
    for step in steps[start : start + room]:
        mark, style = _MARKS[step.status]
        lines.append((f"  {mark} {step.text}", style))
    return lines

"""A thread's plan. It is stored nowhere but in the result of the last call that set it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

UPDATE_PLAN = "update_plan"
# It tells the result from that of a user's own primitive with the same name. It is stored.
HEADING = "Your plan is now:"

StepStatus = Literal["pending", "in_progress", "done"]

_BOXES: dict[StepStatus, str] = {"pending": "[ ]", "in_progress": "[>]", "done": "[x]"}
_STATUSES = {box: status for status, box in _BOXES.items()}
_LINE = re.compile(r"^(\[[ >x]\]) (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class PlanStep:
    text: str
    status: StepStatus


def as_result(steps: Iterable[PlanStep]) -> str:
    lines = "\n".join(f"{_BOXES[each.status]} {each.text}" for each in steps)
    return f"{HEADING}\n{lines or '(empty)'}"


def plan_in(name: str, result: str) -> list[PlanStep] | None:
    """None unless this is the result of a call that set the plan."""
    if name != UPDATE_PLAN or not result.startswith(HEADING):
        return None
    return [PlanStep(text=text, status=_STATUSES[box]) for box, text in _LINE.findall(result)]

"""The primitive for a plan that the person can see."""

from typing import Annotated

from pydantic import Field

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.plans import PlanStep, as_result
from prompt_objects.core.primitive import primitive

_MOST_STEPS, _LONGEST_STEP = 30, 200


@primitive(repeatable=True)
async def update_plan(steps: Annotated[list[PlanStep], Field(max_length=_MOST_STEPS)]) -> str:
    """Show the person your plan for a task of several steps. Each call replaces the whole plan:
    send it again when a step starts or is done."""
    tidied = [PlanStep(" ".join(each.text.split()), each.status) for each in steps]
    for number, step in enumerate(tidied, 1):
        if not 0 < len(step.text) <= _LONGEST_STEP:
            raise InvalidInput(
                f"Step {number} has {len(step.text)} characters. Give it 1 to {_LONGEST_STEP}, "
                "and send the whole plan again."
            )
    return as_result(tidied)

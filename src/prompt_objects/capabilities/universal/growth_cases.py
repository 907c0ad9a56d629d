"""`add_case`: an object records behaviour that later changes must keep."""

from typing import Any

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.universal.growth_support import plans_change, target_of
from prompt_objects.core.capability import Change, NewCases
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import one_line


@plans_change
async def add_case(
    ctx: CallContext,
    message: str,
    expect: dict[str, Any],
    stubs: dict[str, Any] | None = None,
    target: str = "self",
) -> Change:
    """Add a lasting test of an object. `expect` has calls, contains or judge."""
    po = target_of(ctx, target)
    if not expect:
        raise InvalidInput('`expect` is empty. Give one such as {"contains": ["milk"]}.')
    case = {"message": message, **({"stubs": stubs} if stubs else {}), "expect": expect}
    return Change(
        edits=(),
        cases=NewCases(kind="object", subject=po.name, cases=(case,)),
        summary=f"Add a case for {po.name}",
        result=f"{po.name} has the case. Only a person can change or remove it.",
        reason=one_line(message),
    )

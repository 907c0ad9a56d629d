"""An object's own daily limits. They cover its runs and all that those delegate."""

from prompt_objects.core.definitions import Definitions, PromptObject
from prompt_objects.core.errors import LimitReached
from prompt_objects.core.text import counted
from prompt_objects.journal.ledger import Ledger
from prompt_objects.runtime.limits.budget import daily_overrun


def unattended_overrun(
    ledger: Ledger, definitions: Definitions, po_name: str, now: float
) -> LimitReached | None:
    """The daily limit, shared or its own, that would stop an unattended run of the object."""
    po = definitions.objects.get(po_name)
    shared = daily_overrun(ledger.daily_spend(now), definitions.manifest.limits)
    return shared or (object_overrun(ledger, po, now) if po else None)


def object_overrun(
    ledger: Ledger, po: PromptObject, now: float, ahead: int = 0
) -> LimitReached | None:
    """`ahead` counts calls that are yet to be made."""
    calls, dollars = po.limits.stated("daily_model_calls"), po.limits.stated("daily_cost_usd")
    if calls is None and dollars is None:
        return None
    spend = ledger.object_spend(po.name, now)
    if calls is not None and spend.model_calls + ahead >= calls:
        what, key = counted(calls, "model call"), "daily_model_calls"
    elif dollars is not None and spend.cost_usd and spend.cost_usd >= dollars:
        what, key = f"${dollars:g}", "daily_cost_usd"
    else:
        return None
    return LimitReached(
        f"{po.name} reached today's limit of {what}. Raise `limits: {key}` in {po.path}, "
        "or wait until 00:00 UTC."
    )

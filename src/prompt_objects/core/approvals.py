"""What counts as yes to an approval, and who may say it. Every interface goes by these rules."""

from collections.abc import Mapping
from typing import Any

APPROVE, ALWAYS, REFUSE = OPTIONS = ("approve", "always", "refuse")
SHORT_FORMS = {"y": APPROVE, "yes": APPROVE, "n": REFUSE, "no": REFUSE}
"""What a person may type at a terminal in place of an option."""


def is_approval(request: Mapping[str, Any]) -> bool:
    return request["kind"] == "confirm_action" and APPROVE in request["options"]


def approves(answer: str) -> bool:
    return answer.strip().lower() in (APPROVE, ALWAYS)


def approves_always(answer: str) -> bool:
    return answer.strip().lower() == ALWAYS


def refusal(reason: str) -> str:
    """The prefix keeps a reason such as "always" from being read as an approval."""
    return f"No: {reason}"


def needs_a_person(request: Mapping[str, Any], answer: str) -> bool:
    """Whether a client's model may not give this answer. It may refuse, but never approve."""
    refuses = answer.strip().lower() in (REFUSE, "deny", "reject", "no")
    return request["kind"] == "confirm_action" and not refuses

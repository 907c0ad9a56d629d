"""Thinking aloud, asking a person, and reading on in a long result."""

import re

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.core.capability import Question, RequestKind, Wait
from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.primitive import primitive

_PAGE = 20_000


@primitive(repeatable=True)
async def think(thought: str) -> str:
    """Think a step through. Has no effect."""
    return "Noted."


@primitive(repeatable=True)
async def ask_human(
    ctx: CallContext,
    question: str,
    options: list[str] | None = None,
    kind: RequestKind = "ask_human",
    secret: bool = False,
    name: str | None = None,
) -> str | Wait:
    """Ask a person and wait. A secret answer is stored under `name`, unseen."""
    if not question.strip():
        raise InvalidInput("The question is empty. Say what you need to know.")
    secret_name = None
    if secret:
        kind, options = "provide_input", None
        secret_name = name or f"SECRET_{ctx.unique[:8].upper()}"
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,63}", secret_name):
            raise InvalidInput(f"{name!r} cannot name a secret. Use a name like SLACK_TOKEN.")
    if kind == "confirm_action" and not options:
        options = ["approve", "refuse"]
    asked = Question(
        kind=kind,
        question=question,
        options=tuple(options or ()),
        detail=f"The answer is stored as the secret {secret_name}." if secret_name else "",
        secret_name=secret_name,
    )
    answer = await ctx.ask(asked)
    if isinstance(answer, Wait) or not secret_name:
        return answer
    return (
        f"Stored as {secret_name}. HTTP primitives expand ${{{secret_name}}} for the hosts that "
        "manifest.yml lists for it under `secrets`."
    )


@primitive(repeatable=True)
async def read_result(ctx: CallContext, call_id: str, offset: int = 0, length: int = _PAGE) -> str:
    """Read on in a result that was cut, from a character offset."""
    text = ctx.full_result(call_id)
    if not 0 <= offset < len(text) or length < 1:
        raise InvalidInput(f"That result has {len(text)} characters. Give an offset below that.")
    end = offset + min(length, _PAGE)
    return text[offset:end] + (f"\n[Goes on at offset {end}.]" if end < len(text) else "")

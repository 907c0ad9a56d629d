"""Thinking aloud, asking a person, and reading on in a long result."""

import re

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.core.capability import Attachment, Question, RequestKind, Result, Wait
from prompt_objects.core.conversation import Image
from prompt_objects.core.cuts import is_image_id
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
async def read_result(
    ctx: CallContext, call_id: str, offset: int = 0, length: int = _PAGE
) -> str | Result:
    """Read on in a cut or dropped result."""
    text = ctx.full_result(call_id)
    if is_image_id(call_id):
        image = Image.model_validate_json(text)
        attached = Attachment(image.name, image.media_type, ctx.read_blob(image.blob))
        return Result(f"The image {image.name or call_id}.", images=(attached,))
    if not 0 <= offset < len(text) or length < 1:
        raise InvalidInput(f"That result has {len(text)} characters. Give an offset below that.")
    end = offset + min(length, _PAGE)
    # This page may be cut too and read under another id, so the note names the call.
    more = f'\n[Goes on at offset {end}: read_result(call_id="{call_id}", offset={end}).]'
    return text[offset:end] + (more if end < len(text) else "")

"""Names, arguments and images in a form that every provider accepts, whoever made them."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from prompt_objects.core.conversation import (
    IMAGE_TYPES,
    Call,
    Image,
    Part,
    ResultsTurn,
    Text,
    Turn,
    UserTurn,
)
from prompt_objects.core.model import Tool
from prompt_objects.core.text import clip, digest

_TOOL_NAME = re.compile("[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_CALL_ID = re.compile("[a-zA-Z0-9_-]{1,40}")
_ABOUT_IMAGES = re.compile(r"\b(image|vision|multimodal)", re.I)

# Providers refuse an empty turn, and a thread may hold one.
NOTHING = "(empty)"


def tool_name(name: str) -> str:
    if _TOOL_NAME.fullmatch(name):
        return name
    return f"_{re.sub('[^a-zA-Z0-9_-]', '_', name)[:54]}_{digest(name)[:8]}"


def call_id(id: str) -> str:
    return id if _CALL_ID.fullmatch(id) else f"call_{digest(id)[:24]}"


def arguments(call: Call) -> dict[str, Any]:
    """An object even if the model wrote something else, so that it can still see its mistake."""
    with suppress(ValueError):
        if isinstance(value := from_json(call.arguments or "{}", allow_inf_nan=False), dict):
            return value
    return {"invalid_json": clip(call.arguments, 2000)}


def content(
    text: str, images: Sequence[Image], vision: bool, refused: Collection[Image] = ()
) -> tuple[str, list[Image]]:
    """A turn's text, never blank, and the images to send. The others are named in the text."""
    shown = [i for i in images if vision and i.media_type in IMAGE_TYPES and i not in refused]
    for image in images:
        if image not in shown:
            text += f"\n[This model cannot see the attached {image.name or image.media_type}.]"
    return text if text.strip() else NOTHING, shown


def refused_images(status: int, body: str, turns: Sequence[Turn]) -> set[Image]:
    """What to stop sending after this error, or it would end the thread."""
    if status in (401, 429) or not _ABOUT_IMAGES.search(body):
        return set()
    results = [each for turn in turns if isinstance(turn, ResultsTurn) for each in turn.results]
    messages = [turn for turn in turns if isinstance(turn, UserTurn)]
    return {i for each in results for i in each.images} | {i for m in messages for i in m.images}


def reply_parts(parts: Sequence[Part], tools: Sequence[Tool]) -> tuple[Part, ...]:
    """Give calls their tools' own names back. Reasoning or white space alone is no reply."""
    if not any(isinstance(p, Call) or (isinstance(p, Text) and p.text.strip()) for p in parts):
        return ()
    names = {tool_name(tool.name): tool.name for tool in tools}
    return tuple(
        part.model_copy(update={"name": names.get(part.name, part.name)})
        if isinstance(part, Call)
        else part
        for part in parts
    )

"""What a prompt gives: messages of text and images."""

from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.text import one_line, storable

Role = Literal["system", "user", "assistant"]


@dataclass(frozen=True)
class Image:
    data: bytes = field(repr=False)
    media_type: str = "image/png"


@dataclass(frozen=True)
class Message:
    role: Role
    content: tuple[str | Image, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(each for each in self.content if isinstance(each, str))


def system(*content: str | Image) -> Message:
    return Message("system", tuple(_blocks(content)))


def user(*content: str | Image) -> Message:
    return Message("user", tuple(_blocks(content)))


def assistant(*content: str | Image) -> Message:
    return Message("assistant", tuple(_blocks(content)))


def as_messages(given: object) -> Iterator[Message]:
    """Lists may nest, so that one prompt can include another's messages."""
    if isinstance(given, Message):
        yield given
    elif isinstance(given, str | Image):
        yield user(given)
    elif isinstance(given, Mapping):
        role: Any = given.get("role") or "user"
        if role not in get_args(Role):
            raise InvalidInput(f"A role must be system, user or assistant, not {_shown(role)}.")
        yield Message(role, tuple(_blocks(given.get("content", given.get("text")))))
    elif isinstance(given, Iterable) and not isinstance(given, bytes):
        for each in given:
            yield from as_messages(each)
    else:
        raise InvalidInput(
            f"{_shown(given)} is no message. Return text, system(…), user(…) or assistant(…), "
            "or a list of them."
        )


def _blocks(content: Any) -> Iterator[str | Image]:
    match content:
        case str(text) | {"type": "text", "text": str(text)}:
            yield storable(text)
        case Image():
            yield content
        case {"type": "image", "data": str(data), "mimeType": str(media_type)}:
            yield Image(b64decode(data), media_type)
        case [*blocks]:
            for each in blocks:
                yield from _blocks(each)
        case _:
            raise InvalidInput(f"A message holds text and images, not {_shown(content)}.")


def _shown(value: object) -> str:
    return one_line(repr(value), 60)

"""A conversation in no provider's format.

Parts are stored in the journal. Turns are rebuilt from it; a turn never changes and is compared
by identity, so a provider may cache its wire form under a weak reference to it.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue

# What a provider wants back with a part: signatures, item ids, encrypted reasoning.
Echo = dict[str, JsonValue]

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Text(BaseModel, frozen=True):
    kind: Literal["text"] = "text"
    text: str
    echo: Echo | None = None


class Reasoning(BaseModel, frozen=True):
    kind: Literal["reasoning"] = "reasoning"
    text: str = ""
    echo: Echo | None = None


class Call(BaseModel, frozen=True):
    """A model's request to call a capability. `arguments` is its text, which may not be JSON."""

    kind: Literal["call"] = "call"
    id: str
    name: str
    arguments: str
    echo: Echo | None = None


class Image(BaseModel, frozen=True):
    media_type: str
    blob: str
    name: str = ""


Part = Annotated[Text | Reasoning | Call, Field(discriminator="kind")]


@dataclass(frozen=True, eq=False)
class UserTurn:
    text: str
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, eq=False)
class AssistantTurn:
    """Holds text or a call. Echoes and reasoning mean something only to `model`'s provider."""

    model: str
    parts: tuple[Part, ...]

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def calls(self) -> list[Call]:
        return [part for part in self.parts if isinstance(part, Call)]

    @property
    def images(self) -> tuple[Image, ...]:
        return ()

    def without_reasoning(self) -> "AssistantTurn":
        kept = (part for part in self.parts if not isinstance(part, Reasoning))
        return AssistantTurn(self.model, tuple(p.model_copy(update={"echo": None}) for p in kept))


@dataclass(frozen=True)
class CallResult:
    call_id: str
    name: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


@dataclass(frozen=True, eq=False)
class ResultsTurn:
    """One result for each call of the assistant turn before it, in the same order."""

    results: tuple[CallResult, ...]

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple([image for result in self.results for image in result.images])


Turn = UserTurn | AssistantTurn | ResultsTurn

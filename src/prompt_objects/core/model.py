"""What the runtime asks of a model. A model makes one attempt; retries belong to the runtime."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from prompt_objects.core.conversation import Part, Turn
from prompt_objects.core.errors import PromptObjectsError


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]


class Tokens(BaseModel, frozen=True):
    """What one call used. `input` includes the cached tokens; no known price is a cost of None."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost_usd: float | None = None


@dataclass(frozen=True)
class ModelRequest:
    """`turns` opens with a user turn and never ends with an assistant turn.

    A user turn may follow any turn, since a run can end without an answer. Earlier calls may name
    tools that are no longer offered, or come from another provider.
    """

    system: str
    turns: Sequence[Turn]
    tools: Sequence[Tool]
    read_blob: Callable[[str], bytes]


@dataclass(frozen=True)
class ModelReply:
    """`parts` may be empty. `truncated` means that the reply hit the model's output limit."""

    parts: tuple[Part, ...]
    tokens: Tokens
    truncated: bool = False


Failure = Literal[
    "auth",  # the key is missing or refused, or the account has no credit
    "unknown_model",
    "rejected",  # the provider refuses this request and would again
    "overflow",  # the request does not fit the context window
    "rate_limit",
    "unavailable",  # no connection, a timeout, a 5xx or a stream that was cut
    "empty",
]


class ModelError(PromptObjectsError):
    def __init__(self, code: Failure, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after


class Model(Protocol):
    @property
    def id(self) -> str:
        """`provider:model`."""

    @property
    def context_window(self) -> int | None:
        """In tokens, where it is known."""

    @property
    def small(self) -> bool:
        """Whether a long list of tools would confuse it."""

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        """Stream one reply, or raise `ModelError`. `on_text` is called on the event loop."""


PROVIDER_NAMES = ("anthropic", "openai", "gemini", "openrouter", "compatible", "ollama", "local")


def provider_of(model: Model) -> str:
    return model.id.partition(":")[0]

"""What the runtime asks of a model. A model makes one attempt; retries belong to the runtime."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pydantic import BaseModel

from prompt_objects.core.conversation import Part, Turn
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.model_settings import ModelSettings

# Ten times what the models with the longest replies can write.
MAX_REPLY_CHARACTERS = 5_000_000
SMALL_PARAMETERS = 5e9
"""A model with fewer parameters than this is small."""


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


@dataclass
class Meter:
    """What has come of a request so far. It is there to read even if the attempt fails."""

    received: int = 0
    """Characters of text, reasoning and calls."""
    heard_at: float = field(default_factory=time.monotonic)
    tokens: Tokens | None = None
    """As the provider has reported them. Set when the attempt ends, however it ends."""

    def add(self, characters: int) -> None:
        self.received += characters
        self.heard_at = time.monotonic()
        if self.received > MAX_REPLY_CHARACTERS:
            raise ModelError(
                "output_limit",
                f"The reply was stopped at the limit of {MAX_REPLY_CHARACTERS:,} characters, with "
                "no end in sight. Set `model_settings: {max_tokens: 8000}`, or use another model.",
            )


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
    settings: ModelSettings = field(default_factory=ModelSettings)
    output_schema: dict[str, Any] | None = None
    """For a provider that can hold an answer to it. `system` or a turn describes it too."""
    must_answer: bool = False
    """The model has answered once, and is to correct that answer."""
    meter: Meter = field(default_factory=Meter)
    deferred: Collection[Tool] = ()
    """Tools that `system` only names. They are not sent, but the model may call them."""

    @property
    def schema_that_rules_out_calls(self) -> dict[str, Any] | None:
        """For servers on which a schema binds every reply, so that no tool could be called."""
        return self.output_schema if self.must_answer or not self.tools else None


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
    "output_limit",  # the reply used up its room before any answer, or had no end
    "stale_reasoning",  # the provider no longer takes the reasoning that it signed
]


class ModelError(PromptObjectsError):
    """`detail` is the server's whole refusal, to decide by. It is never shown or stored."""

    def __init__(
        self, code: Failure, message: str, retry_after: float | None = None, detail: str = ""
    ) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after
        self.detail = detail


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

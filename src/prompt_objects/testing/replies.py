"""What a script is made of: replies in no provider's format."""

import json
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Any, Literal, Self


@dataclass(frozen=True)
class ToolCall:
    name: str
    text: str
    """The arguments as they were written, which may not be JSON."""
    id: str | None = None

    @property
    def arguments(self) -> Any:
        return json.loads(self.text)

    @property
    def well_formed(self) -> bool:
        try:
            return isinstance(self.arguments, dict)
        except ValueError:
            return False

    def with_id(self, id: str) -> Self:
        return replace(self, id=id)


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    retry_after: float | str | None = None
    overflow: bool = False
    code: str | None = None
    in_stream: bool = False


@dataclass(frozen=True)
class Reply:
    """Made by `says`, `calls`, `empty` or `fails`. Each method returns a changed copy."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    failure: Failure | None = None
    delay: float = 0
    gate: threading.Event | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    chunks: int = 1
    pause: float = 0
    same_index: bool = False
    calls_twice: bool = False
    text_as_blocks: bool = False
    ending: Literal[
        "stop", "length", "filtered", "error", "unstated", "cut", "dropped", "endless"
    ] = "stop"

    def after(self, seconds: float) -> Self:
        return replace(self, delay=seconds)

    def until(self, event: threading.Event) -> Self:
        """Hold the reply until the event is set."""
        return replace(self, gate=event)

    def using(self, input: int = 0, output: int = 0, cached: int = 0) -> Self:
        """Report these token counts. `input` includes `cached`."""
        return replace(self, input_tokens=input, output_tokens=output, cached_tokens=cached)

    def saying(self, text: str) -> Self:
        """Put text before the calls."""
        return replace(self, text=text)

    def thinking(self, reasoning: str) -> Self:
        """Reason first. Where the provider signs reasoning, the next request must return it."""
        return replace(self, reasoning=reasoning)

    def in_chunks(self, count: int, pause: float = 0) -> Self:
        """Stream the text, and each call's arguments, in this many pieces."""
        return replace(self, chunks=count, pause=pause)

    def at_same_index(self) -> Self:
        """Number every call 0, as some Chat Completions servers do."""
        return replace(self, same_index=True)

    def with_calls_twice(self) -> Self:
        """Stream each call again under the next index, as some Chat Completions servers do."""
        return replace(self, calls_twice=True)

    def in_blocks(self) -> Self:
        """Send `content` as a list of parts, as some Chat Completions servers do."""
        return replace(self, text_as_blocks=True)

    def with_no_finish_reason(self) -> Self:
        """End with usage and `[DONE]` alone, as some Chat Completions servers do."""
        return replace(self, ending="unstated")

    def errored(self) -> Self:
        """End with the provider's word for a failed reply, and with its usage."""
        return replace(self, ending="error")

    def endless(self) -> Self:
        """Repeat the text until the client hangs up."""
        return replace(self, ending="endless")

    def truncated(self) -> Self:
        """End as if at the limit on output tokens."""
        return replace(self, ending="length")

    def filtered(self) -> Self:
        """End as if a content filter had stepped in."""
        return replace(self, ending="filtered")

    def cut(self, abruptly: bool = False) -> Self:
        """Stop halfway with no final event. `abruptly` also breaks the HTTP framing."""
        return replace(self, ending="dropped" if abruptly else "cut")

    @property
    def finishes(self) -> bool:
        return self.ending not in ("cut", "dropped")

    def pieces(self, text: str) -> Iterable[str]:
        if self.ending == "endless":
            return repeat(text)
        sent = text if self.finishes else text[: len(text) // 2]
        count = min(self.chunks, len(sent))
        return [sent[i * len(sent) // count : (i + 1) * len(sent) // count] for i in range(count)]


def says(text: str) -> Reply:
    return Reply(text=text)


def call(name: str, raw: str | None = None, /, **arguments: Any) -> ToolCall:
    """One call, with keyword arguments or with their raw text."""
    return ToolCall(name, json.dumps(arguments) if raw is None else raw)


def calls(first: str | ToolCall, /, *rest: Any, **arguments: Any) -> Reply:
    """`calls("read_file", path="a")`, or `calls(call("a"), call("b"))` for several."""
    if isinstance(first, str):
        return Reply(calls=(call(first, *rest, **arguments),))
    return Reply(calls=(first, *rest))


def empty() -> Reply:
    """A finished reply with no text and no calls."""
    return Reply()


def fails(
    status: int,
    message: str = "Scripted failure.",
    retry_after: float | str | None = None,
    *,
    code: str | None = None,
    in_stream: bool = False,
) -> Reply:
    """An error in the provider's shape. `retry_after` is seconds or an HTTP date.

    `code` is the provider's own name for it. With `in_stream`, it follows the status 200.
    """
    return Reply(failure=Failure(status, message, retry_after, code=code, in_stream=in_stream))

"""A request in no provider's format, and the rules that providers hold a history to."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from prompt_objects.testing.replies import ToolCall


class Refused(Exception):
    """The real provider would answer this request with a 400."""


@dataclass
class SeenMessage:
    """A tool message holds one result. `images` are the decoded bytes."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list)
    call_id: str | None = None
    reasoning: str = ""
    signed: bool = False


@dataclass
class Seen:
    provider: str
    model: str
    system: str
    schemas: dict[str, Any] = field(repr=False)
    """Each offered tool's parameters, by its name."""
    messages: list[SeenMessage]
    body: dict[str, Any] = field(repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """Their names are in lower case."""
    query: str = ""

    @property
    def tools(self) -> list[str]:
        return list(self.schemas)

    @property
    def last(self) -> SeenMessage:
        return self.messages[-1]

    @property
    def results(self) -> list[str]:
        """The tool results since the last assistant turn."""
        return [each.text for each in self.since("assistant") if each.role == "tool"]

    @property
    def tokens(self) -> int:
        """A quarter of the characters in the system prompt, the tools' schemas and the messages."""
        texts = sum(len(m.text) + sum(len(c.text) for c in m.calls) for m in self.messages)
        return (len(self.system) + len(json.dumps(self.schemas)) + texts) // 4

    def since(self, role: str) -> list[SeenMessage]:
        """The messages after the last one with this role."""
        start = len(self.messages)
        while start and self.messages[start - 1].role != role:
            start -= 1
        return self.messages[start:]


def check_history(seen: Seen, tool_name: re.Pattern[str], call_id: re.Pattern[str]) -> None:
    """Raise `Refused` unless every turn has content and every call its result directly after."""
    if not seen.messages or seen.messages[0].role != "user" or seen.last.role == "assistant":
        raise Refused("The messages must open with a user turn and not end with an assistant turn.")
    for name in seen.schemas:
        _check_pattern("tool name", name, tool_name)
    used: set[str | None] = set()
    unanswered: list[str | None] = []
    for index, message in enumerate(seen.messages):
        if message.role == "tool":
            if message.call_id not in unanswered:
                raise Refused(f"Message {index} is a result with no call: {message.call_id!r}.")
            unanswered.remove(message.call_id)
            continue
        if unanswered:
            break
        if not (message.text.strip() or message.calls or message.images):
            raise Refused(f"Message {index} is an empty {message.role} turn.")
        for call in message.calls:
            _check_pattern("tool name", call.name, tool_name)
            _check_pattern("call id", call.id or "", call_id)
            if call.id in used:
                raise Refused(f"Message {index} has a duplicate call id: {call.id!r}.")
            if not call.well_formed:
                raise Refused(f"The arguments of call {call.id!r} are not a JSON object.")
            used.add(call.id)
            unanswered.append(call.id)
    if unanswered:
        raise Refused(f"These calls have no result directly after them: {unanswered}.")


def _check_pattern(what: str, value: str, pattern: re.Pattern[str]) -> None:
    if not pattern.fullmatch(value):
        raise Refused(f"The {what} {value!r} does not match {pattern.pattern}.")

"""Open models sometimes write a call as their whole reply, where their server fails to parse it."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pydantic_core import from_json

from prompt_objects.core.conversation import Call, Reasoning, Text
from prompt_objects.core.model import Model, ModelReply, ModelRequest, Tool

_OPENINGS = ('{"name"', '[{"name"')
_WRAPPERS = (("", ""), ("<tool_call>", "</tool_call>"), ("```json", "```"), ("```", "```"))
_STARTS = tuple(before + opening for before, _ in _WRAPPERS for opening in _OPENINGS)


@dataclass(frozen=True)
class WrittenCalls:
    """A model whose written calls count as calls, if they name tools that were offered."""

    model: Model

    @property
    def id(self) -> str:
        return self.model.id

    @property
    def context_window(self) -> int | None:
        return self.model.context_window

    @property
    def small(self) -> bool:
        return self.model.small

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        held: list[str] = []
        is_prose = not request.tools

        def hold_while_it_may_be_a_call(text: str) -> None:
            nonlocal is_prose
            held.append(text)
            if is_prose := is_prose or not _may_be_a_call("".join(held[:40])):
                on_text("".join(held))
                held.clear()

        reply = await self.model.complete(request, hold_while_it_may_be_a_call)
        if not held:
            return reply
        only_text = not any(isinstance(part, Call) for part in reply.parts)
        written = "".join(part.text for part in reply.parts if isinstance(part, Text))
        if only_text and (calls := _calls_in(written, request.tools)):
            reasoning = [part for part in reply.parts if isinstance(part, Reasoning)]
            return replace(reply, parts=(*reasoning, *calls))
        on_text("".join(held))
        return reply


def _may_be_a_call(text: str) -> bool:
    start = re.sub(r"\s", "", text[:200])
    return any(each.startswith(start) or start.startswith(each) for each in _STARTS)


def _calls_in(text: str, tools: Sequence[Tool]) -> list[Call]:
    for before, after in _WRAPPERS:
        text = text.strip().removeprefix(before).removesuffix(after)
    try:
        value = from_json(text)
    except ValueError:
        return []
    calls = []
    for each in value if isinstance(value, list) else [value]:
        match each:
            case {"name": str(name), "arguments": dict(given)} | {
                "name": str(name),
                "parameters": dict(given),
            } if len(each) == 2 and any(tool.name == name for tool in tools):
                calls.append(Call(id="", name=name, arguments=json.dumps(given)))
            case _:
                return []
    return calls

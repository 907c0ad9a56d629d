"""Tools that a provider refuses, for their number or their schema, go behind one that it takes."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from weakref import WeakSet

from prompt_objects.core.conversation import AssistantTurn, Call, Part, ResultsTurn, Turn
from prompt_objects.core.model import Model, ModelError, ModelReply, ModelRequest, Tool
from prompt_objects.models import portable
from prompt_objects.models.wrapper import Wrapper

_DISPATCHER = Tool(
    "call_more_tools",
    'Call one of the tools that your instructions list under "More tools".',
    {
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["name", "arguments"],
    },
)
# How Anthropic, OpenAI, Gemini and Bedrock point at a tool.
_BY_NUMBER = re.compile(
    r"function_declarations\[(\d+)\]|\btools(?:\.|\[)(\d+)(?!\d*\]\.function_declarations)"
)
_BY_NAME = re.compile(r"schema for (?:function|tool) \W{1,2}([\w-]+)", re.I)


class SpareTools(Wrapper):
    def __init__(self, inner: Model, most: int | None) -> None:
        super().__init__(inner)
        self._most = most
        self._refused: WeakSet[Tool] = WeakSet()

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        reply = await self._complete(request, on_text)
        called = {part.name for part in reply.parts if isinstance(part, Call)}
        if request.deferred and called - {tool.name for tool in request.tools}:
            # An earlier call shows the model an odd name in its portable form, which it may copy.
            unsent = [tool for tool in request.deferred if tool not in request.tools]
            return replace(reply, parts=portable.reply_parts(reply.parts, unsent))
        return reply

    async def _complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        while True:
            offered = [tool for tool in request.tools if tool not in self._refused]
            needs_dispatcher = len(offered) < len(request.tools)
            if self._most and len(offered) + needs_dispatcher > self._most:
                offered = offered[: self._most - 1]
            try:
                if len(offered) == len(request.tools):
                    return await self.inner.complete(request, on_text)
                return await self._with_dispatcher(request, offered, on_text)
            except ModelError as error:
                if not (tool := _blamed(error, offered)):
                    raise
                self._refused.add(tool)

    async def _with_dispatcher(
        self, request: ModelRequest, offered: list[Tool], on_text: Callable[[str], None]
    ) -> ModelReply:
        direct = set(offered)
        spare = [tool for tool in request.tools if tool not in direct]
        listing = f"More tools, to use through {_DISPATCHER.name}:\n{portable.listed(spare)}"
        system = f"{request.system}\n\n{listing}".strip()
        names = {tool.name for tool in spare}
        turns = [_as_dispatched(turn, names) for turn in request.turns]
        reply = await self.inner.complete(
            replace(request, system=system, turns=turns, tools=[*offered, _DISPATCHER]), on_text
        )
        return replace(reply, parts=portable.reply_parts(list(map(_direct, reply.parts)), spare))


def _blamed(error: ModelError, offered: Sequence[Tool]) -> Tool | None:
    if error.code != "rejected":
        return None
    if numbered := _BY_NUMBER.search(error.detail):
        number = int(numbered[1] or numbered[2])
        return offered[number] if number < len(offered) else None
    named = _BY_NAME.search(error.detail)
    return next((t for t in offered if named and portable.tool_name(t.name) == named[1]), None)


def _direct(part: Part) -> Part:
    if not isinstance(part, Call) or part.name != _DISPATCHER.name:
        return part
    given = portable.arguments(part)
    arguments = given.get("arguments") or {}
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return part.model_copy(update={"name": str(given.get("name")), "arguments": written})


def _as_dispatched(turn: Turn, spare: set[str]) -> Turn:
    """The model must see its calls as it made them, or it learns to call tools that it lacks."""
    if isinstance(turn, AssistantTurn) and any(call.name in spare for call in turn.calls):
        parts = (_indirect(p) if isinstance(p, Call) and p.name in spare else p for p in turn.parts)
        return replace(turn, parts=tuple(parts))
    if isinstance(turn, ResultsTurn) and any(result.name in spare for result in turn.results):
        results = (
            replace(r, name=_DISPATCHER.name) if r.name in spare else r for r in turn.results
        )
        return ResultsTurn(tuple(results))
    return turn


def _indirect(call: Call) -> Call:
    given = {"name": portable.tool_name(call.name), "arguments": portable.arguments(call)}
    written = json.dumps(given, ensure_ascii=False)
    return call.model_copy(update={"name": _DISPATCHER.name, "arguments": written})

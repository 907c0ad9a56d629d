"""Calls as plain text, for open models whose server does not parse them or cannot show them."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    Part,
    Reasoning,
    ResultsTurn,
    Text,
    Turn,
    UserTurn,
)
from prompt_objects.core.model import Model, ModelReply, ModelRequest, Tool
from prompt_objects.core.text import one_line
from prompt_objects.models import portable
from prompt_objects.models.schemas import portable_schema
from prompt_objects.models.wrapper import Wrapper

# Plain JSON may be an answer, so it counts as a call only if it is exactly one.
_JSON_OPENINGS = ('{"name"', '[{"name"')
_FENCES = ("", "```json", "```")
# Nothing but a call opens with one of these.
_TAGS = ("<tool_call>", "<function=", "[TOOL_CALLS]", "<|python_tag|>", "<|tool_call")
_STARTS = (*_TAGS, *(fence + opening for fence in _FENCES for opening in _JSON_OPENINGS))

_FUNCTION = re.compile(r"<function=([^<>\s]+)>((?:(?!<function=).)*?)</function>", re.DOTALL)
_PARAMETER = re.compile(
    r"<parameter=([^<>]+)>\n?((?:(?!<parameter=).)*?)\n?</parameter>", re.DOTALL
)
_MISTRAL_CALL = re.compile(r"([\w.-]+)\s*(?:\[ARGS\])?\s*(\{.*)", re.DOTALL)
_BETWEEN_CALLS = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")

_HOW_TO_CALL = (
    "To use a tool, reply with only:\n<tool_call>\n"
    '{"name": "the tool", "arguments": {"a parameter": "its value"}}\n</tool_call>'
)
_AFTER_RESULT = "Now answer from this result, or call another tool."
_AFTER_ERROR = "That failed. Call with better arguments, or say what went wrong."


class WrittenCalls(Wrapper):
    """A model whose reply counts as calls if it is nothing but calls, written as text."""

    def __init__(self, inner: Model, only_writes_calls: Callable[[], bool] = lambda: False) -> None:
        """A model that has no other way to call may also end its prose with calls.

        Any other that does so is more likely to be quoting one.
        """
        super().__init__(inner)
        self._only_writes_calls = only_writes_calls

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        if not request.tools:
            return await self.inner.complete(request, on_text)
        held: list[str] = []
        is_prose = False

        def hold_while_it_may_be_a_call(text: str) -> None:
            nonlocal is_prose
            held.append(text)
            if "<tool_call>" in text and self._only_writes_calls():
                is_prose = False
            if is_prose := is_prose or not _may_be_a_call("".join(held[:40])):
                on_text("".join(held))
                held.clear()

        reply = await self.inner.complete(request, hold_while_it_may_be_a_call)
        if held or self._only_writes_calls():
            tools = [*request.tools, *request.deferred]
            if parts := self._with_calls(reply, tools):
                return replace(reply, parts=portable.reply_parts(parts, tools))
        if held:
            on_text("".join(held))
        return reply

    def _with_calls(self, reply: ModelReply, tools: Sequence[Tool]) -> list[Part]:
        """The reply's parts with its written calls as calls. Empty if it wrote none."""
        if any(isinstance(part, Call) for part in reply.parts):
            return []
        written = "".join(part.text for part in reply.parts if isinstance(part, Text)).strip()
        reasoning = [part for part in reply.parts if isinstance(part, Reasoning)]
        if calls := _calls_in(written, tools):
            return [*reasoning, *calls]
        prose, opening, rest = written.partition("\n<tool_call>")
        if opening and rest.endswith("</tool_call>") and self._only_writes_calls():
            return [*reasoning, Text(text=prose.strip()), *_calls_in(f"<tool_call>{rest}", tools)]
        return []


def with_calls_as_text(request: ModelRequest, shows_tools: bool) -> ModelRequest:
    """For a chat template that leaves out earlier calls, and perhaps the tools as well."""
    turns: list[Turn] = []
    for turn in _as_text(request.turns):
        if turns and isinstance(last := turns[-1], UserTurn) and isinstance(turn, UserTurn):
            # Many templates insist on taking turns.
            turns[-1] = UserTurn(f"{last.text}\n\n{turn.text}", last.images + turn.images)
        else:
            turns.append(turn)
    if shows_tools or not request.tools:
        return replace(request, turns=turns)
    system = f"{request.system}\n\nTools:\n{portable.listed(request.tools)}\n\n{_HOW_TO_CALL}"
    schema = request.schema_that_rules_out_calls
    return replace(request, system=system, turns=turns, tools=(), output_schema=schema)


def _as_text(turns: Sequence[Turn]) -> Iterator[Turn]:
    asked = ""
    for turn in turns:
        match turn:
            case UserTurn():
                asked = turn.text
                yield turn
            case AssistantTurn():
                text = "\n".join([turn.text, *map(_written, turn.calls)]).strip()
                yield AssistantTurn(turn.model, (Text(text=text),))
            case ResultsTurn():
                for result in turn.results:
                    yield UserTurn(f"Result of {result.name}:\n{result.text}", result.images)
                hint = _AFTER_ERROR if turn.results[-1].is_error else _AFTER_RESULT
                yield UserTurn(f"{hint} The request was: {one_line(asked, 300)}")


def _written(call: Call) -> str:
    value = {"name": portable.tool_name(call.name), "arguments": portable.arguments(call)}
    return f"<tool_call>\n{json.dumps(value, ensure_ascii=False)}\n</tool_call>"


def _may_be_a_call(text: str) -> bool:
    start = re.sub(r"\s", "", text[:200])
    return any(each.startswith(start) or start.startswith(each) for each in _STARTS)


def _calls_in(text: str, tools: Sequence[Tool]) -> list[Call]:
    offered = {portable.tool_name(tool.name): tool for tool in tools}
    if not text.startswith(_TAGS):
        bare = text.removeprefix("```json").strip("`")
        calls = _json_calls(bare.removesuffix("</tool_call>").removesuffix("<tool_call>"))
        return calls if all(each.name in offered for each in calls) else []
    if functions := _FUNCTION.findall(text):
        return [_tagged_call(name, body, offered.get(name)) for name, body in functions]
    # One call's arguments may quote a tag, so the text is split only if it is not one call.
    whole = text.removeprefix("<tool_call>").removesuffix("</tool_call>")
    found = [_json_calls(each) for each in _BETWEEN_CALLS.split(text) if each.strip()]
    if calls := _json_calls(whole) or [call for each in found if all(found) for call in each]:
        return calls
    # As a call whose arguments are not JSON, it gets an error that has the model try again.
    named = (word for word in re.findall(r"[\w-]+", text[:500]) if word in offered)
    return [Call(id="", name=next(named, "unreadable_call"), arguments=text)]


def _json_calls(text: str) -> list[Call]:
    if named := _MISTRAL_CALL.fullmatch(text.strip()):
        return [Call(id="", name=named[1], arguments=named[2])]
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
            } if len(each.keys() - {"id"}) == 2:
                calls.append(Call(id="", name=name, arguments=json.dumps(given)))
            case _:
                return []
    return calls


def _tagged_call(name: str, body: str, tool: Tool | None) -> Call:
    """Qwen's form has a tag for each argument, and Llama's has JSON."""
    if not (given := _PARAMETER.findall(body)):
        return Call(id="", name=name, arguments=body.strip() or "{}")
    properties = portable_schema(tool.parameters)["properties"] if tool else {}
    values = {key: _typed(text, properties.get(key, {})) for key, text in given}
    return Call(id="", name=name, arguments=json.dumps(values))


def _typed(text: str, schema: dict[str, Any]) -> Any:
    """Tags hold only text, so the tool's schema says whether `12` is a number."""
    if all("string" not in each.get("type", ()) for each in (schema, *schema.get("anyOf", ()))):
        with suppress(ValueError):
            return from_json(text, allow_inf_nan=False)
    return text

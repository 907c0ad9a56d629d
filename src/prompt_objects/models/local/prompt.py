"""How a small model is told about tools, and the grammar that holds it to that.

Every reply opens with CALL or ANSWER. That makes the model decide first, lets an answer stream as
plain text, and depends on no model's own tool template or special tokens.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    CallResult,
    Part,
    ResultsTurn,
    Text,
    Turn,
    UserTurn,
)
from prompt_objects.core.model import ModelRequest, Tool
from prompt_objects.core.text import one_line, storable
from prompt_objects.models import portable
from prompt_objects.models.schemas import essential_properties, portable_schema

_ANSWER = "ANSWER "
_CALL = "CALL "
_RULES = """Start every reply with CALL or ANSWER.
CALL, a tool and its arguments: use the tool, to find something out or to act.
ANSWER and your text: reply to the user, when no tool is needed or a result has what you need.
Never make up what a tool would return. If a tool can find it out, CALL that tool first."""
_AFTER_RESULT = "Now ANSWER from this result, or CALL another tool."
_AFTER_ERROR = "That failed. CALL with better arguments, or ANSWER by saying what went wrong."
_EXAMPLE = (
    UserTurn("Hi"),
    AssistantTurn("", (Text(text="Hello! What can I do for you?"),)),
    UserTurn("What time is it in Oslo?"),
    AssistantTurn("", (Call(id="", name="clock", arguments='{"city": "Oslo"}'),)),
    ResultsTurn((CallResult("", "clock", "14:05"),)),
    AssistantTurn("", (Text(text="It is 14:05 in Oslo."),)),
    UserTurn("Thank you"),
    AssistantTurn("", (Text(text="You are welcome."),)),
)
_JSON_TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")
_SPACING = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def options(request: ModelRequest, may_call: bool) -> dict[str, Any]:
    """The engine's request. With no tools on offer it is a plain chat."""
    answer = _json_rule(request.output_schema) if request.output_schema else r"/(.|\n)+/"
    if not request.tools:
        grammar = {"grammar": f"start: {answer}\n", "grammar_type": "lark"}
        messages = _messages(request.system, request.turns, "")
        return {"messages": messages, **(grammar if request.output_schema else {})}
    listed = "\n".join(map(_describe, request.tools))
    system = f"{request.system}\n\nTools:\n{listed}\n\n{_RULES}"
    return {
        "messages": _messages(system, (*_EXAMPLE, *request.turns), _ANSWER),
        "grammar": _grammar(request.tools if may_call else (), answer),
        "grammar_type": "lark",
    }


class Reading:
    """Collects a reply, and passes on the text of an answer as it comes."""

    def __init__(self, request: ModelRequest, on_text: Callable[[str], None]) -> None:
        self._opening = _ANSWER if request.tools else ""
        self._on_text = on_text
        self._text = ""

    def add(self, piece: str) -> None:
        shown = max(len(self._text), len(self._opening))
        self._text += piece
        if self._text.startswith(self._opening) and (new := self._text[shown:]):
            self._on_text(new)

    def part(self) -> Part:
        if self._text.startswith(self._opening):
            return Text(text=self._text.removeprefix(self._opening))
        name, _, arguments = self._text.removeprefix(_CALL).partition(" ")
        return Call(id="", name=name, arguments=arguments)


def repeats(part: Part, turns: Sequence[Turn]) -> bool:
    """Whether this very call was already made for the latest message."""
    for turn in reversed(turns):
        if isinstance(turn, UserTurn) or not isinstance(part, Call):
            break
        if isinstance(turn, AssistantTurn) and _written(part) in map(_written, turn.calls):
            return True
    return False


def _messages(system: str, turns: Sequence[Turn], answer: str) -> list[dict[str, str]]:
    messages = [{"role": "system", "content": storable(system.strip())}] if system.strip() else []
    for role, text in _said(turns, answer):
        if messages and messages[-1]["role"] == role:  # Many templates insist on taking turns.
            messages[-1]["content"] += f"\n\n{storable(text)}"
        else:
            messages.append({"role": role, "content": storable(text)})
    return messages


def _said(turns: Sequence[Turn], answer: str) -> Iterator[tuple[str, str]]:
    asked = ""
    for turn in turns:
        match turn:
            case UserTurn():
                asked, _ = portable.content(turn.text, turn.images, vision=False)
                yield "user", asked
            case AssistantTurn():
                yield "assistant", "\n".join(map(_written, turn.calls)) or answer + turn.text
            case ResultsTurn():
                for result in turn.results:
                    text, _ = portable.content(result.text, result.images, vision=False)
                    yield "user", f"Result of {result.name}:\n{text}"
                if answer:
                    hint = _AFTER_ERROR if turn.results[-1].is_error else _AFTER_RESULT
                    yield "user", f"{hint} The request was: {one_line(asked, 300)}"


def _written(call: Call) -> str:
    arguments = json.dumps(portable.arguments(call), ensure_ascii=False)
    return f"{_CALL}{portable.tool_name(call.name)} {arguments}"


def _describe(tool: Tool) -> str:
    """One line. Optional numbers and flags are left out: a small model only fills them in badly."""
    schema, name = portable_schema(tool.parameters), portable.tool_name(tool.name)
    fields, defaults = {}, ""
    for key, each in essential_properties(schema).items():
        choices = " or ".join(map(json.dumps, each.get("enum", [])))
        fields[key] = choices or each.get("type", "value")
        if each.get("default"):
            defaults += f" If the user names none, {key} is {json.dumps(each['default'])}."
    listed = ", ".join(f'"{key}": {kind}' for key, kind in fields.items())
    return f"- {name} {{{listed}}}: {one_line(tool.description)}{defaults}"


def _grammar(tools: Sequence[Tool], answer: str) -> str:
    choices, rules = [f'"{_ANSWER}" answer'], [f"answer: {answer}"]
    for number, tool in enumerate(tools):
        choices.append(f'"{_CALL}{portable.tool_name(tool.name)} " arguments{number}')
        rules.append(f"arguments{number}: {_json_rule(portable_schema(tool.parameters))}")
    return "\n".join([f"start: {' | '.join(choices)}", *rules, ""])


def _json_rule(schema: dict[str, Any]) -> str:
    closed = _shape(schema) | {"additionalProperties": False, "x-guidance": _SPACING}
    return f"%json {json.dumps(closed)}"


def _shape(schema: Any) -> dict[str, Any]:
    """Only types, choices and fields. One keyword that the engine lacks would fail every reply."""
    if not isinstance(schema, dict):
        return {}
    if schema.get("enum"):
        return {"enum": schema["enum"]}
    if alternatives := schema.get("anyOf") or schema.get("oneOf"):
        return {"anyOf": list(map(_shape, alternatives))}
    shape: dict[str, Any] = {"type": schema["type"]} if schema.get("type") in _JSON_TYPES else {}
    if "items" in schema:
        shape["items"] = _shape(schema["items"])
    if properties := schema.get("properties"):
        shape["properties"] = {name: _shape(each) for name, each in properties.items()}
        shape["required"] = [name for name in schema.get("required", []) if name in properties]
    return shape

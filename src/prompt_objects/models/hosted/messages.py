"""Our turns as Pydantic AI's messages, and its reply as our parts."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_ai import messages as ai
from pydantic_core import to_jsonable_python

from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    CallResult,
    Echo,
    Image,
    Part,
    Reasoning,
    ResultsTurn,
    Text,
    Turn,
    UserTurn,
)
from prompt_objects.core.text import storable
from prompt_objects.models import portable

# Our name in an echo, and the library's name on a part.
_ECHOED = {"id": "id", "signature": "signature", "details": "provider_details"}


@dataclass(frozen=True)
class Encoder:
    model_id: str
    system: str
    """The library's name for the provider."""
    vision: bool
    flags_errors: bool
    wants_reasoning_text: bool
    read_blob: Callable[[str], bytes]

    def messages(self, turns: Sequence[Turn]) -> Iterator[ai.ModelMessage]:
        own = False
        for turn in turns:
            match turn:
                case UserTurn():
                    yield ai.ModelRequest(
                        [ai.UserPromptPart(self._content(turn.text, turn.images))]
                    )
                case AssistantTurn():
                    own = turn.model == self.model_id
                    parts = list(self._parts(turn, own))
                    yield ai.ModelResponse(parts, provider_name=self.system if own else None)
                case ResultsTurn():
                    yield ai.ModelRequest([self._result(each, own) for each in turn.results])

    def _content(self, text: str, images: Sequence[Image]) -> str | list[str | ai.BinaryContent]:
        text, shown = portable.content(storable(text), images, self.vision)
        files = [ai.BinaryContent(self.read_blob(i.blob), media_type=i.media_type) for i in shown]
        return [text, *files] if files else text

    def _result(self, result: CallResult, own: bool) -> ai.ToolReturnPart:
        return ai.ToolReturnPart(
            portable.tool_name(result.name),
            self._content(result.text, result.images),
            result.call_id if own else portable.call_id(result.call_id),
            outcome="failed" if result.is_error and self.flags_errors else "success",
        )

    def _parts(self, turn: AssistantTurn, own: bool) -> Iterator[ai.ModelResponsePart]:
        """Another model's reasoning and echoes are left out: this one could not verify them."""
        for part in turn.parts:
            echo: dict[str, Any] = {}
            if own and part.echo:
                echo = {_ECHOED[key]: value for key, value in part.echo.items() if key in _ECHOED}
                echo["provider_name"] = self.system
            match part:
                case Reasoning() if echo or (own and self.wants_reasoning_text):
                    yield ai.ThinkingPart(part.text, **echo)
                case Text() if part.text.strip() or echo:
                    yield ai.TextPart(storable(part.text), **echo)
                case Call():
                    id = part.id if own else portable.call_id(part.id)
                    name = portable.tool_name(part.name)
                    yield ai.ToolCallPart(name, portable.arguments(part), id, **echo)
        if not turn.calls and not turn.text.strip():
            yield ai.TextPart(portable.NOTHING)


def parts_of(response: ai.ModelResponse) -> Iterator[Part]:
    for part in response.parts:
        match part:
            case ai.TextPart():
                yield Text(text=part.content, echo=_echo(part))
            case ai.ThinkingPart():
                yield Reasoning(text=part.content, echo=_echo(part))
            case ai.ToolCallPart():
                # The library would wrap malformed text, which the runtime must see as written.
                arguments = part.args
                if isinstance(arguments, dict):
                    arguments = json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
                yield Call(
                    id=part.tool_call_id,
                    name=part.tool_name,
                    arguments=arguments or "{}",
                    echo=_echo(part),
                )


def _echo(part: ai.ModelResponsePart) -> Echo | None:
    values = {ours: getattr(part, theirs, None) for ours, theirs in _ECHOED.items()}
    return {key: to_jsonable_python(value) for key, value in values.items() if value} or None

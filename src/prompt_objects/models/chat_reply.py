"""A reply, put together from the chunks of a Chat Completions stream."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from prompt_objects.core.conversation import Call, Part, Reasoning, Text
from prompt_objects.models.wire import Json

# Servers differ in where they put reasoning, and want it back in the same field.
_REASONING_FIELDS = ("reasoning_content", "reasoning")
# One with no reasoning parser leaves it at the start of the text.
_THINK, _THOUGHT = "<think>", "</think>"


@dataclass
class _Call:
    id: str
    name: str
    arguments: list[str] = field(default_factory=list)


class ChatReply:
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.finish: str | None = None
        self.usage: Json = {}
        self._on_text = on_text
        self._text: list[str] = []
        self._opening: str | None = ""
        self._reasoning: dict[str, list[str]] = defaultdict(list)
        self._calls: list[_Call] = []
        self._at_index: dict[int | None, _Call] = {}

    @property
    def truncated(self) -> bool:
        return self.finish == "length"

    def add(self, chunk: Json) -> None:
        self.usage = chunk.get("usage") or self.usage
        for choice in chunk.get("choices") or ():
            self.finish = choice.get("finish_reason") or self.finish
            delta = choice.get("delta") or {}
            for name in _REASONING_FIELDS:
                if thought := delta.get(name):
                    self._reasoning[name].append(thought)
                    break
            if text := delta.get("content"):
                self._add_text(text)
            for piece in delta.get("tool_calls") or ():
                self._add_to_call(piece)

    def parts(self) -> Iterator[Part]:
        if self._opening and not self._opening.lstrip().startswith(_THINK):
            self._say(self._opening)
        for name, pieces in self._reasoning.items():
            yield Reasoning(text="".join(pieces), echo={"field": name} if name != _THINK else None)
        if self._text:
            yield Text(text="".join(self._text))
        for call in self._calls:
            yield Call(id=call.id, name=call.name, arguments="".join(call.arguments) or "{}")

    def _add_text(self, text: str) -> None:
        if self._opening is None:
            self._say(text)
            return
        self._opening += text
        opening = self._opening.lstrip()
        if not opening.startswith(_THINK[: len(opening)]):
            self._say(self._opening)
        elif _THOUGHT in opening[-len(text) - len(_THOUGHT) :]:
            thought, _, answer = opening.removeprefix(_THINK).partition(_THOUGHT)
            self._reasoning[_THINK].append(thought)
            self._say(answer)

    def _say(self, text: str) -> None:
        self._opening = None
        if text := text if self._text else text.lstrip():
            self._text.append(text)
            self._on_text(text)

    def _add_to_call(self, piece: Json) -> None:
        """Some servers number all calls 0, or not at all. A name with a new id opens a call."""
        index, id, function = piece.get("index"), piece.get("id"), piece.get("function") or {}
        call, name = self._at_index.get(index), function.get("name")
        if call is None or (name and (not id or id != call.id)):
            call = self._at_index[index] = _Call(id or "", name or "")
            self._calls.append(call)
        call.arguments.append(function.get("arguments") or "")

"""A reply, put together from the chunks of a Chat Completions stream.

Servers differ in the type and presence of almost every field, so each is read leniently.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from prompt_objects.core.conversation import Part, Reasoning, Text
from prompt_objects.core.model import Meter, Tokens
from prompt_objects.models.call_pieces import CallPieces
from prompt_objects.models.wire import Ending, Json, count

# Servers differ in where they put reasoning, and want it back in the same field.
_REASONING_FIELDS = ("reasoning_content", "reasoning")
# One with no reasoning parser leaves it at the start of the text.
_THINK, _THOUGHT = "<think>", "</think>"

_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("length", "max_tokens", "model_length", "max_output_tokens"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation", "sensitive"), "filtered"),
    **dict.fromkeys(("error", "abort", "network_error", "malformed_function_call"), "error"),
    "insufficient_system_resource": "error",
}


class ChatReply:
    def __init__(self, on_text: Callable[[str], None], meter: Meter) -> None:
        self.finish_reason = ""
        self.refusal = ""
        self.has_choices = False
        self._usage: Json = {}
        self._on_text, self._meter = on_text, meter
        self._text: list[str] = []
        self._opening: str | None = ""
        self._reasoning: dict[str, list[str]] = defaultdict(list)
        self._details: list[Json] = []
        self._calls = CallPieces()

    @property
    def ending(self) -> Ending:
        return "filtered" if self.refusal else _ENDINGS.get(self.finish_reason.lower(), "stop")

    @property
    def tokens(self) -> Tokens | None:
        if not (usage := self._usage):
            return None
        read = count(usage, "prompt_tokens", "input_tokens")
        details = usage.get("prompt_tokens_details") or {}
        cached = count(details, "cached_tokens")
        cost = usage.get("cost")
        return Tokens(
            input=read,
            # Some leave reasoning out of the completion's tokens, though it is paid for.
            output=max(
                count(usage, "completion_tokens", "output_tokens"),
                count(usage, "total_tokens") - read,
            ),
            cache_read=cached or count(usage, "prompt_cache_hit_tokens", "cached_tokens"),
            cache_write=count(details, "cache_write_tokens"),
            cost_usd=cost if isinstance(cost, int | float) and 0 <= cost < 1e6 else None,
        )

    def add(self, chunk: Json) -> None:
        self._add_usage(chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage"))
        for choice in chunk.get("choices") or ():
            self.has_choices = True
            self._add_usage(choice.get("usage"))
            self.finish_reason = str(choice.get("finish_reason") or self.finish_reason)
            # A server that does not stream sends one whole `message`.
            is_whole = "delta" not in choice and not self._meter.received
            self._add_delta(choice.get("message" if is_whole else "delta") or {})

    def parts(self) -> Iterator[Part]:
        if self._opening and not self._opening.lstrip().startswith(_THINK):
            self._say(self._opening)
        for name, pieces in self._reasoning.items():
            yield Reasoning(text="".join(pieces), echo={"field": name} if name != _THINK else None)
        if self._details:
            yield Reasoning(echo={"reasoning_details": list(self._details)})
        if self._text:
            yield Text(text="".join(self._text))
        yield from self._calls.calls()

    def _add_usage(self, usage: object) -> None:
        if isinstance(usage, dict):
            self._usage |= {name: value for name, value in usage.items() if value is not None}

    def _add_delta(self, delta: Json) -> None:
        for name in _REASONING_FIELDS:
            if thought := _text_of(delta.get(name)):
                self._think(name, thought)
                break
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        content = delta.get("content")
        for block in content if isinstance(content, list) else ():
            if isinstance(block, dict) and (thought := _text_of(block.get("thinking"))):
                self._think(_THINK, thought)
        if text := _text_of(content):
            self._meter.add(len(text))
            self._add_text(text)
        if refusal := _text_of(delta.get("refusal")):
            self._meter.add(len(refusal))
            self.refusal += refusal
        older_form = [{"function": call}] if (call := delta.get("function_call")) else []
        for piece in delta.get("tool_calls") or older_form:
            self._add_to_call(piece)

    def _add_to_call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments")
        self._meter.add(len(f"{name}{arguments}"))
        extra = piece.get("extra_content")
        self._calls.add(piece.get("index"), piece.get("id"), name, arguments, extra)

    def _think(self, field: str, thought: str) -> None:
        self._meter.add(len(thought))
        self._reasoning[field].append(thought)

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter's signed reasoning. A block comes in pieces, and goes back whole."""
        self._meter.add(sum(len(str(detail.get(key))) for key in ("text", "summary", "data")))
        last = self._details[-1] if self._details else {}
        is_same = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not last or not is_same or "data" in detail or last.get("signature"):
            self._details.append(dict(detail))
            return
        for key, value in detail.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value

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


def _text_of(content: Any) -> str:
    """Of a string, a block or a list of them. Blocks of other kinds have none."""
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "".join(map(_text_of, content))
    return _text_of(content.get("text")) if isinstance(content, dict) else ""

"""One run's events as spans, in OpenTelemetry's GenAI conventions."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from prompt_objects.core import events as ev
from prompt_objects.core.conversation import Call, Part, Text
from prompt_objects.core.text import clip
from prompt_objects.journal.log import Log
from prompt_objects.journal.views.transcript import tool_call

_PROVIDERS = {
    "gemini": "gcp.gemini",
    "vertex": "gcp.vertex_ai",
    "bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
    "mistral": "mistral_ai",
}
_LONGEST_CONTENT = 60_000
_MODEL = "the model call"


@dataclass
class Span:
    """`key` names it among all spans, and `parent` is another's key."""

    key: str
    parent: str | None
    operation: str
    subject: str
    start: float
    end: float = 0
    attributes: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    error_text: str | None = None


def spans_of(entries: Sequence[ev.Entry], log: Log, with_content: bool) -> list[Span]:
    """The spans of an ended run. Steps that a fork reused cost nothing, and get no span."""
    run = _Run(entries[0], log, with_content)
    forked = next((each.seq for each in entries if isinstance(each.event, ev.Forked)), 0)
    for entry in entries[1:]:
        if entry.seq > forked:
            run.take(entry)
    return run.spans


class _Run:
    def __init__(self, first: ev.Entry, log: Log, with_content: bool) -> None:
        place, queued = first.place, first.event
        assert isinstance(queued, ev.RunQueued)
        self._log, self._with_content, self._id = log, with_content, place.run_id or ""
        self._shared = {
            "gen_ai.agent.name": place.po_name,
            "gen_ai.conversation.id": place.thread_id,
            "prompt_objects.run.id": self._id,
        }
        caller = f"{queued.callers[-1].run_id}/{queued.parent_call_id}" if queued.callers else None
        self._top = Span(self._id, caller, "invoke_agent", place.po_name, first.at)
        self._top.attributes |= self._shared
        self.spans = [self._top]
        self._open: dict[str, Span] = {}
        # The messages that the next model call will be the first to read.
        self._unread = [_message("user", _text(queued.content))]
        self._content(self._top, "input.messages", self._unread)

    def take(self, entry: ev.Entry) -> None:
        match event := entry.event:
            case ev.ModelStarted():
                provider, _, model = event.model.partition(":")
                span = self._begin(entry, _MODEL, f"{self._id}:{entry.seq}", "chat", model)
                named = {"gen_ai.provider.name": _PROVIDERS.get(provider, provider)}
                span.attributes |= named | {"gen_ai.request.model": model}
                self._top.attributes |= named
                if self._with_content:
                    system = self._log.blob(event.system).decode()
                    self._content(span, "system_instructions", [_text(system)])
                    self._content(span, "input.messages", [] if event.transcript else self._unread)
            case ev.ModelReplied() | ev.Compacted() | ev.ModelFailed() if _MODEL in self._open:
                self._model_ended(self._end(_MODEL, entry), event)
            case ev.CallStarted():
                span = self._call(entry, event.call_id, event.name)
                self._content(span, "tool.call.arguments", event.arguments)
            case ev.CallFinished():
                # The name of a call that was refused may be any text of the model's.
                self._call(entry, event.call_id, event.name if event.capability_kind else "unknown")
                span, text = self._end(event.call_id, entry), clip(event.text, _LONGEST_CONTENT)
                if event.outcome != "ok":
                    span.error, span.error_text = event.outcome, text
                self._content(span, "tool.call.result", text)
                if "/" not in event.call_id:
                    result = {"type": "tool_call_response", "id": event.call_id, "response": text}
                    self._unread.append(_message("tool", result))
            case ev.Steered():
                self._unread.append(_message("user", _text(event.content)))
            case ev.CutOff() if _MODEL in self._open:
                self._end(_MODEL, entry).error = "cut_off"
            case ev.RunEnded():
                for key in list(self._open):
                    self._end(key, entry).error = "interrupted"
                self._top.end = entry.at
                if event.status != "completed":
                    self._top.error = event.error.code if event.error else event.status
                    self._top.error_text = event.error.message if event.error else None
                elif event.response:
                    answer = _message("assistant", _text(event.response), finish_reason="stop")
                    self._content(self._top, "output.messages", [answer])

    def _model_ended(
        self, span: Span, event: ev.ModelReplied | ev.Compacted | ev.ModelFailed
    ) -> None:
        if tokens := event.tokens:
            span.attributes |= {
                "gen_ai.usage.input_tokens": tokens.input,
                "gen_ai.usage.output_tokens": tokens.output,
                "gen_ai.usage.cache_read.input_tokens": tokens.cache_read,
                "gen_ai.usage.cache_creation.input_tokens": tokens.cache_write,
            }
            if tokens.cost_usd is not None:
                span.attributes["prompt_objects.cost_usd"] = tokens.cost_usd
        if isinstance(event, ev.ModelFailed):
            span.error, span.error_text = event.error.code, event.error.message
        elif isinstance(event, ev.ModelReplied):
            has_calls = any(isinstance(part, Call) for part in event.parts)
            reason = "length" if event.truncated else "tool_call" if has_calls else "stop"
            span.attributes["gen_ai.response.finish_reasons"] = [reason]
            reply = _message("assistant", *map(_part, event.parts), finish_reason=reason)
            self._content(span, "output.messages", [reply])
            self._unread = []

    def _call(self, entry: ev.Entry, call_id: str, name: str) -> Span:
        if call_id not in self._open:
            span = self._begin(entry, call_id, f"{self._id}/{call_id}", "execute_tool", name)
            if "/" in call_id:
                span.parent = span.key.rpartition("/")[0]
            span.attributes |= {
                "gen_ai.tool.name": name,
                "gen_ai.tool.call.id": call_id,
                "gen_ai.tool.type": "function",
            }
        return self._open[call_id]

    def _begin(self, entry: ev.Entry, slot: str, key: str, operation: str, subject: str) -> Span:
        span = Span(key, self._id, operation, subject, entry.at, attributes={**self._shared})
        self._open[slot] = span
        self.spans.append(span)
        return span

    def _end(self, slot: str, entry: ev.Entry) -> Span:
        span = self._open.pop(slot)
        span.end = entry.at
        return span

    def _content(self, span: Span, name: str, value: object) -> None:
        if self._with_content:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            span.attributes[f"gen_ai.{name}"] = text


def _message(role: str, *parts: object, **more: str) -> dict[str, object]:
    return {"role": role, "parts": parts, **more}


def _text(text: str, kind: str = "text") -> dict[str, object]:
    return {"type": kind, "content": clip(text, _LONGEST_CONTENT)}


def _part(part: Part) -> dict[str, object]:
    if isinstance(part, Call):
        return {"type": "tool_call", **tool_call(part).model_dump()}
    return _text(part.text, "text" if isinstance(part, Text) else "reasoning")

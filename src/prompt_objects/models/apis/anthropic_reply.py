"""A reply, put together from the events of Anthropic's Messages API."""

import json

from prompt_objects.core.conversation import Call, Reasoning, Text
from prompt_objects.core.model import Tokens
from prompt_objects.models import failures
from prompt_objects.models.apis.reply import OpenPart, Reply
from prompt_objects.models.wire import Ending, Json, count

_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("schema_enforcement_failed", "pause_turn", "server_timeout"), "error"),
    "refusal": "filtered",
}
# An error inside a stream has only a type. Any other is the server's own fault.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}
_TEXT_OF = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}


class AnthropicReply(Reply):
    def add(self, event: Json) -> None:
        match event.get("type"):
            case "content_block_delta":
                if part := self._open.get(event["index"]):
                    self._add_delta(part, event["delta"])
            case "content_block_start":
                self._add_block(event["index"], event["content_block"])
            case "message_start" if message := event["message"]:
                self.model = str(message.get("model") or "")
                self._add_usage(message)
            case "message_delta":
                self._add_usage(event)
                if reason := event["delta"].get("stop_reason"):
                    self.reason, self.ending = reason, _ENDINGS.get(reason, "stop")
            case "message_stop":
                self.ending = self.ending or "stop"
            case "error" | None if error := event.get("error"):
                kind = error.get("type") if isinstance(error, dict) else None
                raise failures.refusal(self._server, _STATUSES.get(str(kind), 500), event)

    def tokens(self) -> Tokens:
        read = count(self._usage, "cache_read_input_tokens")
        written = count(self._usage, "cache_creation_input_tokens")
        return Tokens(
            input=count(self._usage, "input_tokens") + read + written,
            output=count(self._usage, "output_tokens"),
            cache_read=read,
            cache_write=written,
        )

    def _add_usage(self, holder: Json) -> None:
        self._usage |= {k: v for k, v in (holder.get("usage") or {}).items() if v is not None}
        self.terms = {"speed": speed} if (speed := self._usage.get("speed")) else {}

    def _add_block(self, index: int, block: Json) -> None:
        match block["type"]:
            case "text":
                part, text = OpenPart(Text), block.get("text")
            case "thinking":
                part = OpenPart(Reasoning, {"signature": block.get("signature")})
                text = block.get("thinking")
            case "redacted_thinking":
                part = OpenPart(Reasoning, {"id": "redacted_thinking", "signature": block["data"]})
                text = ""
            case "tool_use":
                part = OpenPart(Call, call_id=block["id"], name=block["name"])
                # Some gateways send the whole input at once.
                text = json.dumps(block["input"], ensure_ascii=False) if block.get("input") else ""
            case _:
                return
        self._extend(self._start(index, part), text)

    def _add_delta(self, part: OpenPart, delta: Json) -> None:
        if name := _TEXT_OF.get(delta["type"]):
            self._extend(part, delta[name])
        elif delta["type"] == "signature_delta":
            self._meter.add(1)
            part.echo["signature"] = delta["signature"]

"""Anthropic's Messages API."""

import json
import re
from collections.abc import Iterable, Iterator

from prompt_objects.testing.replies import Failure, Reply, ToolCall
from prompt_objects.testing.seen import Refused, Seen, SeenMessage
from prompt_objects.testing.wires import anthropic_rules as rules
from prompt_objects.testing.wires import wire
from prompt_objects.testing.wires.wire import Json, Wire, sse

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}
_MAX_CACHE_MARKS = 4


class Anthropic(Wire):
    provider = "anthropic"
    url_variable = "ANTHROPIC_BASE_URL"
    key_variable = "ANTHROPIC_API_KEY"
    key_header = "x-api-key"
    route = re.compile("v1/messages")
    call_id = re.compile("[a-zA-Z0-9_-]+")
    id_prefix = "toolu_"
    most_tools = None
    models_route = "v1/models"
    stale_reasoning = "messages.1.content.0: Invalid `signature` in `thinking` block"
    wrong_key = "invalid x-api-key"
    too_long = "prompt is too long: {tokens} tokens > {window} maximum"

    def read(self, path: str, body: Json) -> Seen:
        wire.require_streaming(body)
        if "max_tokens" not in body:
            raise Refused("max_tokens: Field required")
        tools, system = body.get("tools", []), wire.blocks(body.get("system"))
        content = [block for raw in body["messages"] for block in wire.blocks(raw["content"])]
        marks = sum("cache_control" in each for each in [body, *tools, *system, *content])
        if marks > _MAX_CACHE_MARKS:
            raise Refused(f"A maximum of 4 blocks with cache_control may be provided: {marks}.")
        schemas = wire.schemas_of(tools, "input_schema")
        seen = Seen(self.provider, body["model"], _text(system), schemas, [], body)
        for raw in body["messages"]:
            seen.messages += list(self._messages(raw, seen))
        return seen

    def check(self, seen: Seen) -> None:
        rules.check_settings(seen)
        rules.check_tools(seen)
        rules.check_images(seen)

    def _messages(self, raw: Json, seen: Seen) -> Iterator[SeenMessage]:
        content = wire.blocks(raw["content"])
        results = [block for block in content if block["type"] == "tool_result"]
        if content[: len(results)] != results:
            raise Refused("`tool_result` blocks must come first in their message.")
        for result in results:
            inner = wire.blocks(result.get("content"))
            yield SeenMessage("tool", _text(inner), [], _images(inner), result["tool_use_id"])
        if results and results == content:
            return
        message = SeenMessage(raw["role"], _text(content), images=_images(content))
        for block in content:
            if block["type"] == "tool_use":
                arguments = json.dumps(block["input"])
                message.calls.append(ToolCall(block["name"], arguments, block["id"]))
            elif block["type"] == "thinking":
                signature, _, bound_to = block.get("signature", "").partition(".")
                message.signed = self.verify(signature, block["thinking"])
                if not bound_to or bound_to == rules.binding(seen, seen.messages):
                    message.reasoning += block["thinking"]
                elif not rules.drops_stale_thinking(seen.body):
                    stale = "The block is bound to a different conversation."
                    raise Refused(f"Invalid `signature` in `thinking` block. {stale}")
        yield message

    def stream(self, seen: Seen, reply: Reply) -> Iterator[str]:
        usage = {
            "input_tokens": reply.input_tokens - reply.cached_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": 0,
            "output_tokens": 1,
        }
        message = {"id": "msg_scripted", "type": "message", "role": "assistant", "content": []}
        opening = message | {"model": seen.model, "stop_reason": None, "usage": usage}
        yield sse({"type": "message_start", "message": opening})
        yield sse({"type": "ping"})
        for index, (block, deltas) in enumerate(self._blocks(seen, reply)):
            yield sse({"type": "content_block_start", "index": index, "content_block": block})
            for delta in deltas:
                yield sse({"type": "content_block_delta", "index": index, "delta": delta})
            if not reply.finishes:
                return
            yield sse({"type": "content_block_stop", "index": index})
        if reply.finishes:
            reasons = {"length": "max_tokens", "filtered": "refusal"}
            reason = reasons.get(reply.ending, "tool_use" if reply.calls else "end_turn")
            delta = {"stop_reason": reason, "stop_sequence": None}
            usage["output_tokens"] = reply.output_tokens
            yield sse({"type": "message_delta", "delta": delta, "usage": usage})
            yield sse({"type": "message_stop"})

    def _blocks(self, seen: Seen, reply: Reply) -> Iterator[tuple[Json, Iterable[Json]]]:
        if reply.reasoning:
            signature = f"{self.sign(reply.reasoning)}.{rules.binding(seen, seen.messages)}"
            yield (
                {"type": "thinking", "thinking": "", "signature": ""},
                [
                    {"type": "thinking_delta", "thinking": reply.reasoning},
                    {"type": "signature_delta", "signature": signature},
                ],
            )
        if reply.text:
            yield (
                {"type": "text", "text": ""},
                ({"type": "text_delta", "text": piece} for piece in reply.pieces(reply.text)),
            )
        for call in reply.calls:
            yield (
                {"type": "tool_use", "id": call.id, "name": call.name, "input": {}},
                [{"type": "input_json_delta", "partial_json": p} for p in reply.pieces(call.text)],
            )

    def error(self, failure: Failure) -> tuple[int, Json]:
        error = {"type": _ERROR_TYPES.get(failure.status, "api_error"), "message": failure.message}
        details = {"details": {"error_code": failure.code}} if failure.code else {}
        return failure.status, {
            "type": "error",
            "error": error | details,
            "request_id": "req_scripted",
        }


def _text(content: list[Json]) -> str:
    if any(block["type"] == "text" and not block["text"].strip() for block in content):
        raise Refused("Text content blocks must not be empty or only whitespace.")
    return wire.text_of(content)


def _images(content: list[Json]) -> list[bytes]:
    return [wire.decode(block["source"]["data"]) for block in content if block["type"] == "image"]

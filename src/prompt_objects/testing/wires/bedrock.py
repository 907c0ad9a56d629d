"""Amazon Bedrock's ConverseStream, whose events are framed in binary."""

import json
import re
import struct
import zlib
from collections.abc import Iterator
from email.message import Message as Headers
from itertools import pairwise

from prompt_objects.testing.replies import Failure, Reply, ToolCall
from prompt_objects.testing.seen import Refused, Seen, SeenMessage
from prompt_objects.testing.wires import wire
from prompt_objects.testing.wires.wire import Json, Wire

_ERROR_TYPES = {
    400: "ValidationException",
    401: "UnrecognizedClientException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    429: "ThrottlingException",
    503: "ServiceUnavailableException",
}
_STRING_HEADER = 7


class Bedrock(Wire):
    provider = "bedrock"
    url_variable = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
    key_variable = None  # boto3 sends a key only over HTTPS
    route = re.compile("model/.+/converse-stream")
    content_type = "application/vnd.amazon.eventstream"
    call_id = re.compile("[a-zA-Z0-9_.:-]{1,64}")
    id_prefix = "tooluse_"
    wrong_key = "The security token included in the request is invalid."
    too_long = "Input is too long for requested model."
    stale_reasoning = "messages.1.content.0: Invalid `signature` in `thinking` block"

    def accepts(self, headers: Headers, key: str) -> bool:
        """Any AWS login will do, so that a test's own is never replaced."""
        return headers.get("authorization", "").startswith("AWS4-HMAC-SHA256 Credential=")

    def read(self, path: str, body: Json) -> Seen:
        specs = [each.get("toolSpec") for each in body.get("toolConfig", {}).get("tools", [])]
        tools = [{"name": s["name"], "schema": s["inputSchema"]["json"]} for s in specs if s]
        roles = [each["role"] for each in body["messages"]]
        if any(role == following for role, following in pairwise(roles)):
            raise Refused("A conversation must alternate between user and assistant roles.")
        messages = [message for raw in body["messages"] for message in self._messages(raw)]
        if not tools and any(message.calls for message in messages):
            raise Refused("The toolConfig field must be defined when using toolUse blocks.")
        model = path.partition("/model/")[2].rpartition("/")[0]
        system, schemas = wire.text_of(body.get("system")), wire.schemas_of(tools, "schema")
        return Seen(self.provider, model, system, schemas, messages, body)

    def _messages(self, raw: Json) -> Iterator[SeenMessage]:
        content = [block for block in raw["content"] if "cachePoint" not in block]
        for result in _all(content, "toolResult"):
            inner = result["content"]
            yield SeenMessage("tool", wire.text_of(inner), [], _images(inner), result["toolUseId"])
        if content and all("toolResult" in block for block in content):
            return
        message = SeenMessage(raw["role"], wire.text_of(content), images=_images(content))
        for call in _all(content, "toolUse"):
            message.calls.append(
                ToolCall(call["name"], json.dumps(call["input"]), call["toolUseId"])
            )
        for thought in _all(_all(content, "reasoningContent"), "reasoningText"):
            message.signed = self.verify(thought.get("signature"), thought["text"])
            message.reasoning += thought["text"]
        yield message

    def stream(self, seen: Seen, reply: Reply) -> Iterator[bytes]:
        yield _frame("messageStart", {"role": "assistant"})
        for number, (start, deltas) in enumerate(self._blocks(reply)):
            index = {"contentBlockIndex": number}
            if start:
                yield _frame("contentBlockStart", index | {"start": start})
            yield from (_frame("contentBlockDelta", index | {"delta": each}) for each in deltas)
            if not reply.finishes:
                return
            yield _frame("contentBlockStop", index)
        if reply.finishes:
            reasons = {
                "length": "max_tokens",
                "filtered": "content_filtered",
                "error": "malformed_model_output",
            }
            reason = reasons.get(reply.ending, "tool_use" if reply.calls else "end_turn")
            yield _frame("messageStop", {"stopReason": reason})
            usage = {
                "inputTokens": reply.input_tokens - reply.cached_tokens,
                "cacheReadInputTokens": reply.cached_tokens,
                "outputTokens": reply.output_tokens,
                "totalTokens": reply.input_tokens + reply.output_tokens,
            }
            yield _frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}})

    def _blocks(self, reply: Reply) -> Iterator[tuple[Json | None, Iterator[Json]]]:
        if reply.reasoning:
            parts = ({"text": reply.reasoning}, {"signature": self.sign(reply.reasoning)})
            yield None, ({"reasoningContent": each} for each in parts)
        if reply.text:
            yield None, ({"text": piece} for piece in reply.pieces(reply.text))
        for call in reply.calls:
            start = {"toolUse": {"toolUseId": call.id, "name": call.name}}
            yield start, ({"toolUse": {"input": piece}} for piece in reply.pieces(call.text))

    def error(self, failure: Failure) -> tuple[int, Json]:
        kind = failure.code or _ERROR_TYPES.get(failure.status, "InternalServerException")
        return failure.status, {"__type": kind, "message": failure.message}


def _all(content: list[Json], kind: str) -> list[Json]:
    return [block[kind] for block in content if kind in block]


def _images(content: list[Json]) -> list[bytes]:
    return [wire.decode(image["source"]["bytes"]) for image in _all(content, "image")]


def _frame(kind: str, payload: Json) -> bytes:
    """Two lengths, then headers and the payload. A checksum follows the lengths, and the whole."""
    fields = {":message-type": "event", ":event-type": kind, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(
            f">B{len(k)}sBH{len(v)}s", len(k), k.encode(), _STRING_HEADER, len(v), v.encode()
        )
        for k, v in fields.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", len(headers) + len(data) + 16, len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + data
    return message + struct.pack(">I", zlib.crc32(message))

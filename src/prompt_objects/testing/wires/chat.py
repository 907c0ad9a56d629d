"""Chat Completions, plain and as OpenRouter extends it."""

import re
from collections.abc import Iterator

from prompt_objects.testing.replies import Failure, Reply, ToolCall
from prompt_objects.testing.seen import Message, Refused, Seen
from prompt_objects.testing.wires import wire
from prompt_objects.testing.wires.wire import Json, Wire, sse


class Chat(Wire):
    provider = "compatible"
    url_variable = "PROMPT_OBJECTS_BASE_URL"
    key_variable = "PROMPT_OBJECTS_API_KEY"
    base_path = "/v1"
    route = re.compile("(api/)?v1/chat/completions")
    signs = False

    def read(self, path: str, body: Json) -> Seen:
        wire.require_streaming(body)
        if body.get("tools") == []:
            raise Refused("Invalid 'tools': empty array.")
        prompts = [m for m in body["messages"] if m["role"] in ("system", "developer")]
        system = "\n".join(wire.text_of(each["content"]) for each in prompts)
        schemas = wire.schemas_of((t["function"] for t in body.get("tools", [])), "parameters")
        messages = [self._message(each) for each in body["messages"][len(prompts) :]]
        return Seen(self.provider, body["model"], system, schemas, messages, body)

    def _message(self, raw: Json) -> Message:
        content = wire.blocks(raw.get("content"))
        images = [wire.decode(each["image_url"]["url"]) for each in content if "image_url" in each]
        if images and raw["role"] != "user":
            raise Refused("Images are only allowed in messages with the role 'user'.")
        calls = [
            ToolCall(each["function"]["name"], each["function"]["arguments"], each["id"])
            for each in raw.get("tool_calls") or []
        ]
        details = raw.get("reasoning_details") or []
        signatures = [self.verify(each.get("signature"), each["text"]) for each in details]
        return Message(
            raw["role"],
            wire.text_of(content),
            calls,
            images,
            raw.get("tool_call_id"),
            reasoning=raw.get("reasoning_content") or wire.text_of(details),
            signed=any(signatures),
        )

    def stream(self, seen: Seen, reply: Reply) -> Iterator[str]:
        head = {
            "id": "chatcmpl-scripted",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": seen.model,
        }

        def chunk(delta: Json, finish: str | None = None) -> str:
            return sse(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

        yield chunk({"role": "assistant", "content": ""})
        if reply.reasoning:
            yield from map(chunk, self._reasoning(reply.reasoning))
        for piece in reply.pieces(reply.text):
            yield chunk({"content": piece})
        for number, call in enumerate(reply.calls):
            index = {"index": 0 if reply.same_index else number}
            opening = {"name": call.name, "arguments": ""}
            yield chunk(
                {"tool_calls": [index | {"id": call.id, "type": "function", "function": opening}]}
            )
            for piece in reply.pieces(call.text):
                yield chunk({"tool_calls": [index | {"function": {"arguments": piece}}]})
        if reply.finishes:
            reasons = {"length": "length", "filtered": "content_filter"}
            yield chunk({}, reasons.get(reply.ending, "tool_calls" if reply.calls else "stop"))
            usage = {
                "prompt_tokens": reply.input_tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.input_tokens + reply.output_tokens,
                "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            }
            yield sse(head | {"choices": [], "usage": usage})
            yield "data: [DONE]\n\n"

    def _reasoning(self, text: str) -> list[Json]:
        return [{"reasoning_content": text}]


class OpenRouter(Chat):
    provider = "openrouter"
    url_variable = "OPENROUTER_BASE_URL"
    key_variable = "OPENROUTER_API_KEY"
    base_path = "/api/v1"
    signs = True
    wrong_key = "User not found."
    too_long = (
        "This endpoint's maximum context length is {window} tokens. "
        "However, you requested about {tokens} tokens."
    )

    def stream(self, seen: Seen, reply: Reply) -> Iterator[str]:
        yield ": OPENROUTER PROCESSING\n\n"
        yield from super().stream(seen, reply)

    def error(self, failure: Failure) -> tuple[int, Json]:
        return failure.status, {"error": {"message": failure.message, "code": failure.status}}

    def _reasoning(self, text: str) -> list[Json]:
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        return [
            {"reasoning": text, "reasoning_details": [detail | {"text": text}]},
            {"reasoning_details": [detail | {"signature": self.sign(text)}]},
        ]

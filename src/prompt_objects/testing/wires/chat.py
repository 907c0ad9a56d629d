"""Chat Completions, plain and as several providers vary it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from prompt_objects.testing.replies import Failure, Reply, ToolCall
from prompt_objects.testing.seen import Refused, Seen, SeenMessage
from prompt_objects.testing.wires import wire
from prompt_objects.testing.wires.wire import Json, Wire, sse


class Chat(Wire):
    provider = "compatible"
    url_variable = "PROMPT_OBJECTS_BASE_URL"
    key_variable = "PROMPT_OBJECTS_API_KEY"
    base_path = "/v1"
    route = re.compile("(api/|openai/)?v1/chat/completions")
    models_route = "v1/models"
    signs = False
    sends_whole_calls = False
    refused_fields: tuple[str, ...] = ()
    """Of the request, or of a message in it."""

    def read(self, path: str, body: Json) -> Seen:
        wire.require_streaming(body)
        if body.get("tools") == []:
            raise Refused("Invalid 'tools': empty array.")
        for name in self.refused_fields:
            if any(name in each for each in (body, *body["messages"])):
                raise Refused(f"property '{name}' is unsupported")
        prompts = [m for m in body["messages"] if m["role"] in ("system", "developer")]
        system = "\n".join(wire.text_of(each["content"]) for each in prompts)
        schemas = wire.schemas_of((t["function"] for t in body.get("tools", [])), "parameters")
        messages = [self._message(each) for each in body["messages"][len(prompts) :]]
        seen = Seen(self.provider, body["model"], system, schemas, messages, body)
        if _signs_calls(seen) and any(m.calls and not m.signed for m in seen.since("user")):
            raise Refused("Function call is missing a thought_signature in functionCall parts.")
        return seen

    def _message(self, raw: Json) -> SeenMessage:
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
        signatures += [
            self.verify(each["extra_content"]["google"]["thought_signature"], each["id"])
            for each in raw.get("tool_calls") or []
            if "extra_content" in each
        ]
        thoughts = [inner for block in content for inner in block.get("thinking", [])]
        return SeenMessage(
            raw["role"],
            wire.text_of(content),
            calls,
            images,
            raw.get("tool_call_id"),
            reasoning=raw.get("reasoning_content") or wire.text_of(details + thoughts),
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
            yield chunk({"content": wire.blocks(piece) if reply.text_as_blocks else piece})
        calls = [call for call in reply.calls for _ in range(1 + reply.calls_twice)]
        for number, call in enumerate(calls):
            index = {"index": 0 if reply.same_index else number}
            pieces = self._call(seen, reply, call)
            yield from (chunk({"tool_calls": [index | each]}) for each in pieces)
        if reply.finishes:
            reasons = {"length": "length", "filtered": "content_filter", "error": "error"}
            reason = reasons.get(reply.ending, "tool_calls" if reply.calls else "stop")
            usage = {
                "prompt_tokens": reply.input_tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": reply.input_tokens + reply.output_tokens,
                "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            }
            ended = {"index": 0, "delta": {}, "finish_reason": reason}
            for last in self._ending([ended] * (reply.ending != "unstated"), usage):
                yield sse(head | last)
            yield "data: [DONE]\n\n"

    def _call(self, seen: Seen, reply: Reply, call: ToolCall) -> Iterator[Json]:
        opening: Json = {"id": call.id, "type": "function"}
        if _signs_calls(seen):
            opening["extra_content"] = {"google": {"thought_signature": self.sign(call.id or "")}}
        if self.sends_whole_calls:
            yield opening | {"function": {"name": call.name, "arguments": call.text}}
            return
        yield opening | {"function": {"name": call.name, "arguments": ""}}
        yield from ({"function": {"arguments": piece}} for piece in reply.pieces(call.text))

    def _ending(self, choices: list[Json], usage: Json) -> list[Json]:
        return [{"choices": choices}, {"choices": [], "usage": usage}]

    def _reasoning(self, text: str) -> list[Json]:
        return [{"reasoning_content": text}]


class OpenRouter(Chat):
    provider = "openrouter"
    url_variable = "OPENROUTER_BASE_URL"
    key_variable = "OPENROUTER_API_KEY"
    base_path = "/api/v1"
    models_route = "api/v1/models"
    stale_reasoning = "messages.1.content.0: Invalid `signature` in `thinking` block"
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


class DeepSeek(Chat):
    provider = "deepseek"
    url_variable = "DEEPSEEK_BASE_URL"
    key_variable = "DEEPSEEK_API_KEY"

    def _ending(self, choices: list[Json], usage: Json) -> list[Json]:
        hits = {"prompt_cache_hit_tokens": usage["prompt_tokens_details"]["cached_tokens"]}
        return [{"choices": choices, "usage": usage | hits}]


class Groq(Chat):
    provider = "groq"
    url_variable = "GROQ_BASE_URL"
    key_variable = "GROQ_API_KEY"
    base_path = ""
    models_route = "openai/v1/models"
    sends_whole_calls = True
    refused_fields = ("reasoning_content",)
    too_long = "Please reduce the length of the messages or completion."

    def check(self, seen: Seen) -> None:
        super().check(seen)
        if seen.schemas and "response_format" in seen.body:
            raise Refused("json mode cannot be combined with tool/function calling")

    def error(self, failure: Failure) -> tuple[int, Json]:
        return super().error(replace(failure, overflow=False))  # Only its words tell.

    def _reasoning(self, text: str) -> list[Json]:
        return [{"reasoning": text}]

    def _ending(self, choices: list[Json], usage: Json) -> list[Json]:
        return [{"choices": choices, "x_groq": {"id": "req_scripted", "usage": usage}}]


class Mistral(Chat):
    provider = "mistral"
    url_variable = "MISTRAL_BASE_URL"
    key_variable = "MISTRAL_API_KEY"
    base_path = ""
    sends_whole_calls = True
    refused_fields = ("stream_options", "reasoning_content")
    too_long = (
        "Prompt contains {tokens} tokens, too large for model with {window} maximum context length"
    )

    def check(self, seen: Seen) -> None:
        super().check(seen)
        if ("tool", "user") in pairwise(message.role for message in seen.messages):
            raise Refused("Unexpected role 'user' after role 'tool'")

    def _reasoning(self, text: str) -> list[Json]:
        return [{"content": [{"type": "thinking", "thinking": wire.blocks(text)}]}]

    def _ending(self, choices: list[Json], usage: Json) -> list[Json]:
        return [{"choices": choices, "usage": usage}]


def _signs_calls(seen: Seen) -> bool:
    """As Google's Chat Completions route does."""
    return seen.model.startswith("gemini-")

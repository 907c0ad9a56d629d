"""Ollama's own API. A real Ollama takes any history; this one holds it to the common rules."""

import json
import re
from collections.abc import Iterator
from email.message import Message as Headers

from prompt_objects.testing.replies import Failure, Reply, ToolCall
from prompt_objects.testing.seen import Seen, SeenMessage
from prompt_objects.testing.wires import wire
from prompt_objects.testing.wires.wire import Json, Wire

_DEFAULT_NUM_CTX = 4096
_DEFAULT_WINDOW = 131_072


class Ollama(Wire):
    provider = "ollama"
    url_variable = "OLLAMA_HOST"
    key_variable = None
    route = re.compile("api/chat")
    content_type = "application/x-ndjson"
    call_id = re.compile(".+")
    signs = False
    most_tools = None
    too_long = "the input length exceeds the context length"

    def accepts(self, headers: Headers, key: str) -> bool:
        return True

    def window(self, seen: Seen, of_model: int | None) -> int:
        asked: int = seen.body.get("options", {}).get("num_ctx", _DEFAULT_NUM_CTX)
        return min(asked, of_model or _DEFAULT_WINDOW)

    def read(self, path: str, body: Json) -> Seen:
        wire.require_streaming({"stream": True} | body)
        system = "\n".join(m["content"] for m in body["messages"] if m["role"] == "system")
        messages = [_message(raw) for raw in body["messages"] if raw["role"] != "system"]
        schemas = wire.schemas_of((t["function"] for t in body.get("tools", [])), "parameters")
        return Seen(self.provider, body["model"], system, schemas, messages, body)

    def stream(self, seen: Seen, reply: Reply) -> Iterator[str]:
        def line(message: Json, **rest: object) -> str:
            message = {"role": "assistant", "content": ""} | message
            return (
                json.dumps({"model": seen.model, "message": message, "done": False} | rest) + "\n"
            )

        if reply.reasoning:
            yield line({"thinking": reply.reasoning})
        for piece in reply.pieces(reply.text):
            yield line({"content": piece})
        for index, call in enumerate(reply.calls):
            if not call.well_formed:
                yield json.dumps({"error": f"error parsing tool call: raw='{call.text}'"}) + "\n"
                return
            function = {"index": index, "name": call.name, "arguments": call.arguments}
            yield line({"tool_calls": [{"id": call.id, "function": function}]})
        if reply.finishes:
            yield line(
                {},
                done=True,
                done_reason="length" if reply.ending == "length" else "stop",
                prompt_eval_count=reply.input_tokens,
                eval_count=reply.output_tokens,
            )

    def stream_error(self, failure: Failure) -> str:
        return json.dumps({"error": failure.message}) + "\n"

    def error(self, failure: Failure) -> tuple[int, Json]:
        return failure.status, {"error": failure.message}


def tags(names: list[str]) -> Json:
    return {"models": [{"name": name, "model": name, "size": 0} for name in names]}


def show(window: int | None, vision: bool) -> Json:
    info = {"general.architecture": "llama", "llama.context_length": window or _DEFAULT_WINDOW}
    return {
        "model_info": info,
        "capabilities": ["completion", "tools", "thinking", *["vision"] * vision],
    }


def _message(raw: Json) -> SeenMessage:
    calls = [
        ToolCall(each["function"]["name"], json.dumps(each["function"]["arguments"]), each["id"])
        for each in raw.get("tool_calls", [])
    ]
    images = [wire.decode(each) for each in raw.get("images", [])]
    return SeenMessage(
        raw["role"], raw["content"], calls, images, raw.get("tool_call_id"), raw.get("thinking", "")
    )

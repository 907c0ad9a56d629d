"""OpenAI's Responses API."""

import re
import secrets
from collections.abc import Iterable, Iterator
from itertools import chain

from prompt_objects.testing.replies import Failure, Reply, ToolCall
from prompt_objects.testing.seen import Refused, Seen, SeenMessage
from prompt_objects.testing.wires import wire
from prompt_objects.testing.wires.wire import Json, Wire, sse


class Responses(Wire):
    provider = "openai"
    url_variable = "OPENAI_BASE_URL"
    key_variable = "OPENAI_API_KEY"
    base_path = "/v1"
    route = re.compile("v1/responses")
    models_route: str | None = "v1/models"
    call_id = re.compile(".{1,64}")
    too_long = (
        "Your input exceeds the context window of this model. "
        "Please adjust your input and try again."
    )

    def read(self, path: str, body: Json) -> Seen:
        wire.require_streaming(body)
        prompts = [body["instructions"]] if body.get("instructions") else []
        messages: list[SeenMessage] = []
        for item in body["input"]:
            if item.get("role") in ("system", "developer"):
                prompts.append(wire.text_of(item["content"]))
            elif item.get("role") == "user":
                messages.append(_input(SeenMessage("user"), item["content"]))
            elif item.get("type") == "function_call_output":
                messages.append(
                    _input(SeenMessage("tool", call_id=item["call_id"]), item["output"])
                )
            else:
                if not messages or messages[-1].role != "assistant":
                    messages.append(SeenMessage("assistant"))
                self._add_output(messages[-1], item)
        schemas = wire.schemas_of(body.get("tools", []), "parameters")
        return Seen(self.provider, body["model"], "\n".join(prompts), schemas, messages, body)

    def _add_output(self, turn: SeenMessage, item: Json) -> None:
        if item.get("type") == "reasoning":
            turn.signed = self.verify(item.get("encrypted_content"), item["id"])
            turn.reasoning += wire.text_of(item["summary"])
        elif item.get("type") == "function_call":
            if not item.get("id", "fc").startswith("fc"):
                raise Refused(f"Invalid id {item['id']!r}. Expected an ID that begins with 'fc'.")
            turn.calls.append(ToolCall(item["name"], item["arguments"], item["call_id"]))
        else:
            turn.text += wire.text_of(item["content"])

    def stream(self, seen: Seen, reply: Reply) -> Iterator[str]:
        for number, event in enumerate(self._events(seen, reply)):
            if not reply.finishes and event["type"].endswith(".done"):
                return
            yield sse(event | {"sequence_number": number})

    def stream_error(self, failure: Failure) -> str:
        error = {"code": failure.code or "server_error", "message": failure.message}
        response = {"id": "resp_1", "object": "response", "created_at": 1, "output": []}
        created = {"type": "response.created", "response": response | {"status": "in_progress"}}
        failed = response | {"status": "failed", "error": error}
        return sse(created) + sse({"type": "response.failed", "response": failed})

    def _events(self, seen: Seen, reply: Reply) -> Iterator[Json]:
        response = {
            "id": _new_id("resp"),
            "object": "response",
            "created_at": 1,
            "model": seen.model,
            "status": "in_progress",
            "output": [],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }
        yield {"type": "response.created", "response": response}
        output: list[Json] = []
        for opening, events, rest in self._items(seen, reply):
            index = {"output_index": len(output)}
            output.append(opening | rest)
            yield index | {"type": "response.output_item.added", "item": opening}
            yield from (index | {"item_id": opening["id"]} | event for event in events)
            yield index | {"type": "response.output_item.done", "item": output[-1]}
        if not reply.finishes:
            return
        reason = {"length": "max_output_tokens", "filtered": "content_filter"}.get(reply.ending)
        status = "failed" if reply.ending == "error" else "incomplete" if reason else "completed"
        usage = {
            "input_tokens": reply.input_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
            "output_tokens": reply.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": reply.input_tokens + reply.output_tokens,
        }
        ended = {"status": status, "output": output, "usage": usage}
        details = {"incomplete_details": {"reason": reason} if reason else None}
        if status == "failed":
            details["error"] = {"code": "server_error", "message": "The model failed."}
        yield {"type": f"response.{status}", "response": response | ended | details}

    def _items(self, seen: Seen, reply: Reply) -> Iterator[tuple[Json, Iterable[Json], Json]]:
        """Each output item as it opens, the events that fill it, and what it has at the end."""
        if reply.reasoning:
            opening: Json = {"type": "reasoning", "id": _new_id("rs"), "summary": []}
            part: Json = {"type": "summary_text", "text": ""}
            events: list[Json] = [
                {"type": "response.reasoning_summary_part.added", "part": part},
                {"type": "response.reasoning_summary_text.delta", "delta": reply.reasoning},
            ]
            rest: Json = {"summary": [part | {"text": reply.reasoning}]}
            if "reasoning.encrypted_content" in seen.body.get("include", []):
                rest["encrypted_content"] = self.sign(opening["id"])
            yield opening, [event | {"summary_index": 0} for event in events], rest
        if reply.text:
            opening = {"type": "message", "id": _new_id("msg"), "role": "assistant"}
            part = {"type": "output_text", "text": "", "annotations": []}
            whole = part | {"text": reply.text}
            delta = {"type": "response.output_text.delta", "logprobs": []}
            told = chain[Json](
                [{"type": "response.content_part.added", "part": part}],
                (delta | {"delta": piece} for piece in reply.pieces(reply.text)),
                [{"type": "response.output_text.done", "text": reply.text, "logprobs": []}],
                [{"type": "response.content_part.done", "part": whole}],
            )
            yield (
                opening | {"status": "in_progress", "content": []},
                (event | {"content_index": 0} for event in told),
                {"status": "completed", "content": [whole]},
            )
        for call in reply.calls:
            opening = {"type": "function_call", "id": _new_id("fc"), "call_id": call.id}
            kind = "response.function_call_arguments"
            events = [
                *({"type": f"{kind}.delta", "delta": piece} for piece in reply.pieces(call.text)),
                {"type": f"{kind}.done", "name": call.name, "arguments": call.text},
            ]
            yield (
                opening | {"name": call.name, "arguments": "", "status": "in_progress"},
                events,
                {"arguments": call.text, "status": "completed"},
            )


class Azure(Responses):
    provider = "azure"
    url_variable = "AZURE_OPENAI_ENDPOINT"
    key_variable = "AZURE_OPENAI_API_KEY"
    base_path = ""
    route = re.compile("openai/v1/responses")
    models_route = None


def _input(message: SeenMessage, content: str | list[Json]) -> SeenMessage:
    message.text = wire.text_of(content)
    message.images = [wire.decode(b["image_url"]) for b in wire.blocks(content) if "image_url" in b]
    return message


def _new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"

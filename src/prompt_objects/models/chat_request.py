"""Turns, tools and settings as the body of a Chat Completions request."""

import base64
import json
import re
from collections.abc import Iterator, Sequence
from functools import partial

from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    Image,
    Reasoning,
    ResultsTurn,
    Turn,
    UserTurn,
)
from prompt_objects.core.model import ModelRequest, Tool
from prompt_objects.models import portable
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.schemas import portable_schema
from prompt_objects.models.wire import EncodedItems, Json, function_tool, json_items, request_body

_ECHOES = ("reasoning_content", "reasoning_details", "reasoning", "extra_content")
_OPTIONAL_FIELDS = ("stream_options", "reasoning_effort", "max_tokens", "temperature", "top_p")
_NOT_TAKEN = re.compile(
    r"unsupported|not support|extra[ _](input|field|forbid)|unknown|unrecogni[sz]ed|unexpected"
    r"|not (permitted|allowed)",
    re.I,
)


class ChatRequests:
    """Writes one model's requests, less the optional fields that its server has refused."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._encoded: EncodedItems[bytes] = EncodedItems()
        self._refused: set[str] = set()

    def body(self, request: ModelRequest) -> bytes:
        encode = partial(self._encode, request)
        system = [{"role": "system", "content": request.system}] * bool(request.system.strip())
        messages = [json_items(system), *self._encoded.of(request.turns, encode)]
        tools = self._encoded.of(request.tools, encode)
        return request_body(self._options(request), tools, "messages", messages)

    def leave_out_refused(self, refusal: str, body: bytes) -> str | None:
        """The field of `body` that the server says it does not take. It is not sent again."""
        for name in (*_OPTIONAL_FIELDS, *_ECHOES) if _NOT_TAKEN.search(refusal) else ():
            is_named = re.search(rf"\b{name}\b", refusal)
            if is_named and name not in self._refused and b'"%b":' % name.encode() in body:
                self._refused.add(name)
                self._encoded = EncodedItems()
                return name
        return None

    def _options(self, request: ModelRequest) -> Json:
        settings = request.settings
        # OpenAI's reasoning models take only the newer name, and many other servers only the older.
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        options: Json = {
            "model": self._endpoint.model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "reasoning_effort": settings.effort,
            limit: settings.max_tokens,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
        }
        if schema := request.schema_that_rules_out_calls:
            described = {"name": "answer", "schema": schema}
            options["response_format"] = {"type": "json_schema", "json_schema": described}
        return self._taken(options)

    def _taken(self, fields: Json) -> Json:
        return {k: v for k, v in fields.items() if v is not None and k not in self._refused}

    def _encode(self, request: ModelRequest, item: Turn | Tool) -> bytes:
        if isinstance(item, Tool):
            return json_items([function_tool(item, portable_schema(item.parameters))])
        return json_items(list(self._messages(item, request)))

    def _messages(self, turn: Turn, request: ModelRequest) -> Iterator[Json]:
        match turn:
            case UserTurn():
                yield _from_the_user(*portable.content(turn.text, turn.images, True), request)
            case AssistantTurn():
                yield self._from_the_model(turn, is_own=turn.model == self._endpoint.id)
            case ResultsTurn():
                images = []
                for result in turn.results:
                    text, shown = portable.content(result.text, result.images, True)
                    images += shown
                    call_id = portable.call_id(result.call_id)
                    yield {"role": "tool", "tool_call_id": call_id, "content": text}
                if images:  # Only a user's message may hold one.
                    yield _from_the_user("The images of those results:", images, request)

    def _from_the_model(self, turn: AssistantTurn, is_own: bool) -> Json:
        message: Json = {"role": "assistant", "content": turn.text}
        if turn.calls:
            message["tool_calls"] = [self._call(each, is_own) for each in turn.calls]
        elif not turn.text.strip():
            message["content"] = portable.NOTHING
        for part in turn.parts:
            if is_own and isinstance(part, Reasoning) and (echo := part.echo):
                message |= {str(echo["field"]): part.text} if "field" in echo else echo
        return self._taken(message)

    def _call(self, call: Call, is_own: bool) -> Json:
        arguments = json.dumps(portable.arguments(call), ensure_ascii=False)
        function = {"name": portable.tool_name(call.name), "arguments": arguments}
        written = {"id": portable.call_id(call.id), "type": "function", "function": function}
        return written | self._taken(call.echo or {}) if is_own else written


def _from_the_user(text: str, images: Sequence[Image], request: ModelRequest) -> Json:
    blocks: list[Json] = [{"type": "text", "text": text}]
    for image in images:
        data = base64.b64encode(request.read_blob(image.blob)).decode()
        url = f"data:{image.media_type};base64,{data}"
        blocks.append({"type": "image_url", "image_url": {"url": url}})
    return {"role": "user", "content": blocks if images else text}

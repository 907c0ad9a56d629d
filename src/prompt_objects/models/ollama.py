"""Ollama through `/api/chat`, the only route on which the context size can be set.

Ollama would silently drop the start of a long prompt. We turn that off, and ask for a context that
fits. It only ever doubles, because each change makes Ollama load the model again.
"""

import asyncio
import base64
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from pydantic_core import to_json

from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    Image,
    Part,
    Reasoning,
    ResultsTurn,
    Text,
    Turn,
    UserTurn,
)
from prompt_objects.core.model import (
    SMALL_PARAMETERS,
    ModelError,
    ModelReply,
    ModelRequest,
    Tokens,
    Tool,
)
from prompt_objects.models import failures, portable
from prompt_objects.models.direct import DirectClient, Response, explained, lines
from prompt_objects.models.endpoint import CONNECT_SECONDS, Endpoint
from prompt_objects.models.schemas import portable_schema
from prompt_objects.models.wire import EncodedItems, Json, function_tool, json_items, parsed

_FIRST_CONTEXT = 4096
_ASSUMED_WINDOW = 131_072
_REPLY_TOKENS = 2048
_IMAGE_TOKENS = 1000
_BYTES_PER_TOKEN = 3
_EFFORT_LEVELS = {"none": "low", "minimal": "low", "low": "low", "medium": "medium"}
_ANY_TYPE = ["string", "number", "boolean", "object", "array"]


class _Encoded(NamedTuple):
    json: bytes
    tokens: int


class OllamaModel:
    def __init__(self, endpoint: Endpoint, client: DirectClient, shown: Json) -> None:
        info = shown.get("model_info") or {}
        self.id = endpoint.id
        self.context_window: int | None = info.get(
            f"{info.get('general.architecture')}.context_length"
        )
        self.small: bool = info.get("general.parameter_count", 1e12) < SMALL_PARAMETERS
        self._endpoint = endpoint
        self._client = client
        self._vision = "vision" in shown.get("capabilities", [])
        self._context = min(_FIRST_CONTEXT, self.context_window or _FIRST_CONTEXT)
        self._thinks = "thinking" in shown.get("capabilities", [])
        self._has_effort_levels = info.get("general.architecture") == "gptoss"
        self._encoded: EncodedItems[_Encoded] = EncodedItems()

    @classmethod
    async def open(cls, endpoint: Endpoint, client: DirectClient) -> "OllamaModel":
        body = to_json({"model": endpoint.model})
        with explained(endpoint):
            async with (
                asyncio.timeout(CONNECT_SECONDS),
                client.request(endpoint, "api/show", body) as response,
            ):
                await _refuse_if_failed(endpoint, response)
                return cls(endpoint, client, json.loads(await response.read()))

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        encode, limit = partial(self._encode_item, request), request.settings.max_tokens
        system = [_encode([{"role": "system", "content": request.system}])] * bool(request.system)
        messages = system + self._encoded.of(request.turns, encode)
        tools = self._encoded.of(request.tools, encode)
        needed = sum(each.tokens for each in messages + tools) + (limit or _REPLY_TOKENS)
        while self._context < needed and self._grow(self._context):
            pass
        has_grown = False
        while True:
            context = self._context
            body = b'%b,"messages":[%b],"tools":[%b]}' % (
                to_json(self._options(request, context))[:-1],
                b",".join(each.json for each in messages),
                b",".join(each.json for each in tools),
            )
            try:
                with explained(self._endpoint):
                    reply = await self._chat(body, request, on_text)
            except ModelError as error:
                # Our count of tokens is an estimate, so a larger context may still hold them.
                if error.code != "overflow" or not self._grow(context):
                    raise
                continue
            # Long reasoning may fill the context. The next attempt then has more room.
            is_full = reply.truncated and reply.tokens.output >= _REPLY_TOKENS and not limit
            if not (is_full and self._grow(context)) or reply.parts or has_grown:
                return reply
            has_grown = True

    def _options(self, request: ModelRequest, context: int) -> Json:
        settings = request.settings
        sampling = {
            "num_ctx": context,
            "num_predict": settings.max_tokens,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
        }
        options: Json = {
            "model": self._endpoint.model,
            "options": {name: value for name, value in sampling.items() if value is not None},
            "stream": True,
            "truncate": False,
            "shift": False,
        }
        if settings.effort and self._thinks:
            level = _EFFORT_LEVELS.get(settings.effort, "high")
            options["think"] = level if self._has_effort_levels else settings.effort != "none"
        if schema := request.schema_that_rules_out_calls:
            options["format"] = schema
        return options

    def _grow(self, context: int) -> bool:
        larger = min(context * 2, self.context_window or _ASSUMED_WINDOW)
        self._context = max(self._context, larger)
        return larger > context

    async def _chat(
        self, body: bytes, request: ModelRequest, on_text: Callable[[str], None]
    ) -> ModelReply:
        chunks: list[Json] = []
        async with self._client.request(self._endpoint, "api/chat", body) as response:
            await _refuse_if_failed(self._endpoint, response)
            async for arrived in lines(response):
                for line in arrived:
                    chunks.append(chunk := parsed(line))
                    if "error" in chunk:
                        raise failures.stream_error(self._endpoint, chunk)
                    message = chunk["message"]
                    said = (message.get(key) or "" for key in ("content", "thinking", "tool_calls"))
                    request.meter.add(sum(len(str(each)) for each in said) or 1)
                    if text := message.get("content"):
                        on_text(text)
        if not chunks or not (last := chunks[-1]).get("done"):
            raise failures.outage(self._endpoint, "the stream was cut")
        used = Tokens(
            input=last.get("prompt_eval_count", 0), output=last.get("eval_count", 0), cost_usd=0
        )
        tokens = request.meter.tokens = self._endpoint.priced(used)
        parts = list(_parts([chunk["message"] for chunk in chunks]))
        truncated = last.get("done_reason") == "length"
        return ModelReply(portable.reply_parts(parts, request.tools), tokens, truncated)

    def _encode_item(self, request: ModelRequest, item: Turn | Tool) -> _Encoded:
        return _encode([_tool(item)] if isinstance(item, Tool) else self._messages(item, request))

    def _messages(self, turn: Turn, request: ModelRequest) -> list[Json]:
        def content(text: str, images: tuple[Image, ...]) -> Json:
            text, shown = portable.content(text, images, self._vision)
            encoded = [base64.b64encode(request.read_blob(each.blob)).decode() for each in shown]
            return {"content": text, "images": encoded} if shown else {"content": text}

        match turn:
            case UserTurn():
                return [{"role": "user", **content(turn.text, turn.images)}]
            case ResultsTurn():
                return [
                    {"role": "tool", "tool_name": portable.tool_name(result.name)}
                    | {"tool_call_id": result.call_id, **content(result.text, result.images)}
                    for result in turn.results
                ]
            case AssistantTurn():
                message: Json = {"role": "assistant", **content(turn.text, ())}
                if turn.calls:
                    message |= {"content": turn.text, "tool_calls": list(map(_call, turn.calls))}
                thinking = "".join(p.text for p in turn.parts if isinstance(p, Reasoning))
                if thinking and turn.model == self.id:
                    message["thinking"] = thinking
                return [message]


async def _refuse_if_failed(endpoint: Endpoint, response: Response) -> None:
    if response.status >= 300:
        text = await response.text(errors="replace")
        raise failures.refusal(endpoint, response.status, text, response.headers.get("retry-after"))


def _encode(values: list[Json]) -> _Encoded:
    images = [image for value in values for image in value.get("images", [])]
    encoded = json_items(values)
    text_bytes = len(encoded) - sum(map(len, images))
    return _Encoded(encoded, text_bytes // _BYTES_PER_TOKEN + len(images) * _IMAGE_TOKENS)


def _call(call: Call) -> Json:
    function = {"name": portable.tool_name(call.name), "arguments": portable.arguments(call)}
    return {"id": call.id, "function": function}


def _tool(tool: Tool) -> Json:
    schema = portable_schema(tool.parameters)
    for each in schema["properties"].values():
        if "anyOf" not in each:  # Some models' templates fail on a parameter with no type.
            each.setdefault("type", _ANY_TYPE)
    return function_tool(tool, schema)


def _parts(messages: list[Json]) -> Iterator[Part]:
    if thinking := "".join(message.get("thinking", "") for message in messages):
        yield Reasoning(text=thinking)
    if text := "".join(message.get("content", "") for message in messages):
        yield Text(text=text)
    for message in messages:
        for call in message.get("tool_calls") or []:
            function = call["function"]
            arguments = json.dumps(function.get("arguments") or {}, ensure_ascii=False)
            yield Call(id=call.get("id", ""), name=function["name"], arguments=arguments)

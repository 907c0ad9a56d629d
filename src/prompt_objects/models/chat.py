"""Any server that speaks Chat Completions.

These are mostly on the user's own network and quick to answer, so a client's overhead shows. The
hosted providers' libraries take seconds to import, and triple the CPU of a step.
"""

import base64
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from pydantic_core import from_json, to_json

from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    Image,
    Reasoning,
    ResultsTurn,
    Turn,
    UserTurn,
)
from prompt_objects.core.model import ModelReply, ModelRequest, Tokens, Tool
from prompt_objects.models import portable
from prompt_objects.models.chat_reply import ChatReply
from prompt_objects.models.direct import BAD_ANSWERS, DirectClient, Response, event_data
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.schemas import portable_schema
from prompt_objects.models.wire import Json, function_tool, json_items

_STREAMED = {"stream": True, "stream_options": {"include_usage": True}}


class ChatModel:
    small = False
    context_window: int | None = None

    def __init__(self, endpoint: Endpoint, client: DirectClient) -> None:
        self.id = endpoint.id
        self._endpoint, self._client = endpoint, client
        self._encoded: WeakKeyDictionary[Turn | Tool, bytes] = WeakKeyDictionary()
        self._refused: set[Image] = set()
        # Loading the price list takes a while, and no local server is on it.
        self._may_have_a_price = endpoint.url.startswith("https:")

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        reply, body = ChatReply(on_text), self._body(request)
        try:
            async with self._client.request(self._endpoint, "chat/completions", body) as response:
                if response.status >= 300:
                    return await self._refused_with(response, request, on_text)
                async for data in event_data(response):
                    if data not in (b"", b"[DONE]"):
                        self._read(from_json(data), reply)
            parts, tokens = list(reply.parts()), self._tokens(reply.usage)
        except BAD_ANSWERS as error:
            raise self._endpoint.outage(error) from error
        if reply.finish == "content_filter":
            raise self._endpoint.rejection("its content filter stopped the reply")
        if reply.finish in (None, "error"):
            raise self._endpoint.outage("the stream was cut")
        return ModelReply(portable.reply_parts(parts, request.tools), tokens, reply.truncated)

    def _read(self, chunk: Json, reply: ChatReply) -> None:
        if chunk.get("error"):
            raise self._endpoint.refusal(500, chunk)
        reply.add(chunk)

    async def _refused_with(
        self, response: Response, request: ModelRequest, on_text: Callable[[str], None]
    ) -> ModelReply:
        status, text = response.status, await response.text(errors="replace")
        if images := portable.refused_images(status, text, request.turns) - self._refused:
            self._refused |= images
            self._encoded.clear()
            return await self.complete(request, on_text)
        raise self._endpoint.refusal(status, text, response.headers.get("retry-after"))

    def _body(self, request: ModelRequest) -> bytes:
        def cached(item: Turn | Tool) -> bytes:
            if (encoded := self._encoded.get(item)) is None:
                values = [_tool(item)] if isinstance(item, Tool) else self._messages(item, request)
                encoded = self._encoded[item] = json_items(list(values))
            return encoded

        system = [{"role": "system", "content": request.system}] * bool(request.system.strip())
        messages = [json_items(system), *map(cached, request.turns)]
        return b'%b,"messages":[%b]%b}' % (
            to_json({"model": self._endpoint.model} | _STREAMED)[:-1],
            b",".join(filter(None, messages)),
            b',"tools":[%b]' % b",".join(map(cached, request.tools)) if request.tools else b"",
        )

    def _messages(self, turn: Turn, request: ModelRequest) -> Iterator[Json]:
        match turn:
            case UserTurn():
                text, shown = portable.content(turn.text, turn.images, True, self._refused)
                yield _from_the_user(text, shown, request)
            case AssistantTurn():
                yield _from_the_model(turn, is_own=turn.model == self.id)
            case ResultsTurn():
                images = []
                for result in turn.results:
                    text, shown = portable.content(result.text, result.images, True, self._refused)
                    images += shown
                    call_id = portable.call_id(result.call_id)
                    yield {"role": "tool", "tool_call_id": call_id, "content": text}
                if images:  # Only a user's message may hold one.
                    yield _from_the_user("The images of those results:", images, request)

    def _tokens(self, usage: Json) -> Tokens:
        read, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        cost = self._cost(read, written, cached) if usage and self._may_have_a_price else None
        return Tokens(input=read, output=written, cache_read=cached, cost_usd=cost)

    def _cost(self, read: int, written: int, cached: int) -> float | None:
        """Only a known address gives a price: the same id may be served anywhere."""
        from genai_prices import Usage, calc_price

        usage = Usage(input_tokens=read, output_tokens=written, cache_read_tokens=cached)
        with suppress(LookupError, ValueError):
            price = calc_price(usage, self._endpoint.model, provider_api_url=self._endpoint.url)
            return float(price.total_price)
        return None


def _from_the_user(text: str, images: Sequence[Image], request: ModelRequest) -> Json:
    blocks: list[Json] = [{"type": "text", "text": text}]
    for image in images:
        data = base64.b64encode(request.read_blob(image.blob)).decode()
        url = f"data:{image.media_type};base64,{data}"
        blocks.append({"type": "image_url", "image_url": {"url": url}})
    return {"role": "user", "content": blocks if images else text}


def _from_the_model(turn: AssistantTurn, is_own: bool) -> Json:
    message: dict[str, Any] = {"role": "assistant", "content": turn.text}
    if turn.calls:
        message["tool_calls"] = list(map(_call, turn.calls))
    elif not turn.text.strip():
        message["content"] = portable.NOTHING
    for part in turn.parts:
        if is_own and isinstance(part, Reasoning) and part.echo:
            message[str(part.echo["field"])] = part.text
    return message


def _call(call: Call) -> Json:
    arguments = json_items([portable.arguments(call)]).decode()
    function = {"name": portable.tool_name(call.name), "arguments": arguments}
    return {"id": portable.call_id(call.id), "type": "function", "function": function}


def _tool(tool: Tool) -> Json:
    return function_tool(tool, portable_schema(tool.parameters))

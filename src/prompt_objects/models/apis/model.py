"""One attempt at a reply, in either API."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import replace

from prompt_objects.core.model import ModelReply, ModelRequest, Tokens
from prompt_objects.models import failures, portable, prices
from prompt_objects.models.apis.anthropic_reply import AnthropicReply
from prompt_objects.models.apis.anthropic_request import AnthropicRequests
from prompt_objects.models.apis.reply import Reply
from prompt_objects.models.apis.request import Requests
from prompt_objects.models.apis.responses_reply import ResponsesReply
from prompt_objects.models.apis.responses_request import ResponsesRequests
from prompt_objects.models.direct import DirectClient, event_data, explained
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.settings import profile_of, strict_schema, warn_if_retiring
from prompt_objects.models.wire import parsed

_APIS: dict[str, tuple[type[Requests], type[Reply]]] = {
    "anthropic": (AnthropicRequests, AnthropicReply),
    "openai": (ResponsesRequests, ResponsesReply),
}


class ApiModel:
    """A model of `anthropic` or `openai`. Making one loads the list of prices, which is slow."""

    small = False

    def __init__(self, endpoint: Endpoint, client: DirectClient) -> None:
        requests, self._new_reply = _APIS[endpoint.provider]
        self._profile = profile_of(endpoint.provider, endpoint.model)
        self._requests = requests(endpoint, self._profile)
        self._endpoint = replace(endpoint, headers=tuple(self._requests.headers().items()))
        self._client = client
        self.id = endpoint.id
        self.context_window = prices.context_window(endpoint, self._requests.model)
        warn_if_retiring(self.id, self._profile)

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        server, schema = self._endpoint, None
        if request.output_schema and self._profile.get("supports_json_schema_output"):
            written = json.dumps(request.output_schema)
            schema = await asyncio.to_thread(strict_schema, server.provider, server.model, written)
        body = self._requests.body(request, schema)
        reply = self._new_reply(server, on_text, request.meter)
        try:
            with explained(server):
                await self._ask(body, reply)
                parts = portable.reply_parts(reply.parts(), request.tools)
        finally:
            request.meter.tokens = self._priced(reply)
        if reply.ending == "filtered":
            raise failures.filtered(server, reply.reason)
        if reply.ending == "error":
            raise failures.broke_off(server, reply.reason)
        if not reply.ending:
            raise failures.outage(server, "the stream was cut")
        return ModelReply(parts, request.meter.tokens or Tokens(), reply.ending == "length")

    async def _ask(self, body: bytes, reply: Reply) -> None:
        server, has_events = self._endpoint, False
        async with self._client.request(server, self._requests.path, body) as response:
            if response.status >= 300:
                text = await response.text(errors="replace")
                wait = response.headers.get("retry-after")
                raise failures.refusal(server, response.status, text, wait)
            async for data in event_data(response):
                if data not in (b"", b"[DONE]"):
                    reply.add(parsed(data))
                    has_events = True
        if not has_events:
            raise failures.unreadable(server, f"no events, as {response.content_type}")

    def _priced(self, reply: Reply) -> Tokens | None:
        server, tokens = self._endpoint, reply.tokens()
        if not (tokens.input or tokens.output):
            return None
        if server.price:
            return server.priced(tokens)
        cost = prices.as_served(server, reply.model or self._requests.model, tokens, reply.terms)
        return tokens.model_copy(update={"cost_usd": cost})

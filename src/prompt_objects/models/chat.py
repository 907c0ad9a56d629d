"""Any server that speaks Chat Completions.

These are mostly on the user's own network and quick to answer, so a client's overhead shows. The
hosted providers' libraries take seconds to import, and triple the CPU of a step.
"""

import logging
from collections.abc import Callable

from prompt_objects.core.model import ModelError, ModelReply, ModelRequest, Tokens
from prompt_objects.models import failures, portable, prices
from prompt_objects.models.chat_reply import ChatReply
from prompt_objects.models.chat_request import ChatRequests
from prompt_objects.models.direct import DirectClient, Response, event_data, explained
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.llama_cpp import ServedModel, served_model
from prompt_objects.models.wire import parsed

_log = logging.getLogger(__name__)


class ChatModel:
    def __init__(self, endpoint: Endpoint, client: DirectClient) -> None:
        self.id = endpoint.id
        self.context_window: int | None = None
        self.small = False
        self._endpoint, self._client = endpoint, client
        self._requests = ChatRequests(endpoint)
        self._served: ServedModel | None = None

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        served = await self.ask_server()
        try:
            while not (reply := await self._attempt(request, served, on_text)):
                pass
        except ModelError as error:
            if error.code == "unavailable":  # The server may come back with another model.
                self._served = None
            raise
        return reply

    async def ask_server(self) -> ServedModel:
        """Learn what it serves, unless that is known."""
        self._served = self._served or await served_model(self._endpoint, self._client)
        if served := self._served:
            self.context_window, self.small = served.context_window, served.small
        return served or ServedModel()

    def only_writes_calls(self) -> bool:
        return self._served is not None and not self._served.shows_calls

    async def _attempt(
        self, request: ModelRequest, served: ServedModel, on_text: Callable[[str], None]
    ) -> ModelReply | None:
        """None if the server refused a field that can be left out."""
        server, reply = self._endpoint, ChatReply(on_text, request.meter)
        body = self._requests.body(served.fitted(request))
        try:
            with explained(server):
                async with self._client.request(server, "chat/completions", body) as response:
                    if response.status >= 300:
                        await self._learn_from_refusal(response, body)
                        return None
                    is_done = await self._read(response, reply)
                parts = portable.reply_parts(list(reply.parts()), request.tools)
        finally:
            request.meter.tokens = self._priced(reply.tokens)
        if reply.ending == "filtered":
            raise failures.filtered(server, reply.refusal or reply.finish_reason)
        if reply.ending == "error":
            raise failures.broke_off(server, reply.finish_reason)
        if not reply.has_choices:
            raise failures.unreadable(server, f"no completion, as {response.content_type}")
        if not (reply.finish_reason or is_done):
            raise failures.outage(server, "the stream was cut")
        return ModelReply(parts, request.meter.tokens or Tokens(), reply.ending == "length")

    async def _read(self, response: Response, reply: ChatReply) -> bool:
        """Whether the server said that it had finished."""
        is_done = False
        async for data in event_data(response):
            is_done = is_done or data == b"[DONE]"
            if data in (b"", b"[DONE]"):
                continue
            reply.add(chunk := parsed(data))
            for each in (chunk, *(chunk.get("choices") or ())):
                if each.get("error") or each.get("object") == "error":
                    raise failures.stream_error(self._endpoint, each)
        return is_done

    async def _learn_from_refusal(self, response: Response, body: bytes) -> None:
        status, text = response.status, await response.text(errors="replace")
        field = status in (400, 422) and self._requests.leave_out_refused(text, body)
        if not field:
            raise failures.refusal(
                self._endpoint, status, text, response.headers.get("retry-after")
            )
        if field in ("reasoning_effort", "temperature", "top_p"):
            _log.warning("%s does not take `%s`, so that setting is left out.", self.id, field)

    def _priced(self, tokens: Tokens | None) -> Tokens | None:
        if tokens and tokens.cost_usd is None and not self._endpoint.price:
            cost = prices.at_address(self._endpoint.url, self._endpoint.model, tokens)
            return tokens if cost is None else tokens.model_copy(update={"cost_usd": cost})
        return tokens and self._endpoint.priced(tokens)

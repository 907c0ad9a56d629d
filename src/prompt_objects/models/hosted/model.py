"""One attempt at a reply from a hosted model."""

import logging
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from weakref import WeakKeyDictionary

from pydantic_ai import exceptions as failures
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from prompt_objects.core.conversation import Image
from prompt_objects.core.model import ModelError, ModelReply, ModelRequest, Tokens, Tool
from prompt_objects.core.text import storable
from prompt_objects.models import portable
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.history import History, Splice
from prompt_objects.models.hosted.messages import Encoder, parts_of
from prompt_objects.models.http import HttpClient, rewrite_body
from prompt_objects.models.schemas import portable_schema

_log = logging.getLogger(__name__)
# We say this ourselves, in one line.
warnings.filterwarnings("ignore", category=failures.DeprecatedModelWarning)

# What an error inside a stream would have been as an HTTP status.
_STATUSES = (
    (failures.ModelQuotaExceededError, 402),
    (failures.ModelRateLimitError, 429),
    (failures.ModelContextWindowExceededError, 413),
    (failures.ModelAuthenticationError, 401),
    (failures.ModelNotFoundError, 404),
    (failures.ModelRequestRejectedError, 400),
)


class HostedModel:
    small = False

    def __init__(self, endpoint: Endpoint, client: HttpClient) -> None:
        provider = import_module(f"{__package__}.{endpoint.provider}")
        self._model: Model = provider.connect(endpoint, client)
        self._endpoint = endpoint
        self._history = History(provider.HISTORY_FIELD)
        self._tools: WeakKeyDictionary[Tool, ToolDefinition] = WeakKeyDictionary()
        self._refused: frozenset[Image] = frozenset()
        self.id = endpoint.id
        self.context_window = self._model.context_window
        if ending := self._model.profile.get("deprecation"):
            instead = ending.replacement or "a newer model"
            _log.warning("%s is being retired by its provider. Use %s.", self.id, instead)

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        splice = Splice(self._history, request.turns)
        messages = list(self._encoder(request).messages(splice.turns))
        token = rewrite_body.set(splice.rewrite)
        try:
            response = await self._stream(messages, request, on_text)
        except Exception as error:  # The SDKs raise all sorts at a server that answers nonsense.
            if self._refused_images(error, request):
                return await self.complete(request, on_text)
            raise self._classify(error) from None
        finally:
            rewrite_body.reset(token)
            splice.release()
        reason = (response.provider_details or {}).get("finish_reason")
        if response.finish_reason == "content_filter":
            raise self._endpoint.rejection(f"its content filter stopped the reply: {reason}")
        truncated = response.finish_reason == "length"
        if response.finish_reason == "error" or not (response.state == "complete" or truncated):
            raise self._endpoint.outage(reason or "the stream was cut")
        parts = portable.reply_parts(list(parts_of(response)), request.tools)
        return ModelReply(parts, self._tokens(response), truncated)

    async def _stream(
        self, messages: list[ai.ModelMessage], request: ModelRequest, on_text: Callable[[str], None]
    ) -> ai.ModelResponse:
        system = [ai.InstructionPart(storable(request.system))] if request.system.strip() else []
        parameters = ModelRequestParameters(
            function_tools=[self._definition(tool) for tool in request.tools],
            instruction_parts=system,
        )
        async with model_request_stream(
            self._model, messages, model_request_parameters=parameters, instrument=False
        ) as stream:
            async for event in stream:
                if text := _new_text(event):
                    on_text(text)
            return stream.get()

    def _encoder(self, request: ModelRequest) -> Encoder:
        return Encoder(
            self.id,
            self._model.system,
            vision=self._model.profile.get("supports_image_input", True),
            refused=self._refused,
            flags_errors=self._endpoint.provider in ("anthropic", "gemini"),
            read_blob=request.read_blob,
        )

    def _refused_images(self, error: Exception, request: ModelRequest) -> bool:
        if not isinstance(error, failures.ModelHTTPError):
            return False
        images = portable.refused_images(error.status_code, str(error.body), request.turns)
        if images <= self._refused:
            return False
        self._refused = self._refused | images
        self._history = History(self._history.field)
        return True

    def _definition(self, tool: Tool) -> ToolDefinition:
        if tool not in self._tools:
            self._tools[tool] = ToolDefinition(
                name=portable.tool_name(tool.name),
                description=tool.description,
                parameters_json_schema=portable_schema(tool.parameters),
                strict=False,
            )
        return self._tools[tool]

    def _tokens(self, response: ai.ModelResponse) -> Tokens:
        usage = response.usage
        return Tokens(
            input=usage.input_tokens,
            output=usage.output_tokens,
            cache_read=usage.cache_read_tokens,
            cache_write=usage.cache_write_tokens,
            cost_usd=self._cost(response),
        )

    def _cost(self, response: ai.ModelResponse) -> float | None:
        if (reported := (response.provider_details or {}).get("cost")) is not None:
            return float(reported)
        with suppress(LookupError, ValueError):
            return float(response.cost().total_price)
        return None

    def _classify(self, error: Exception) -> ModelError:
        if isinstance(error, failures.ModelHTTPError):
            wait = (error.headers or {}).get("retry-after")
            return self._endpoint.refusal(error.status_code, error.body, wait)
        for kind, status in _STATUSES:
            if isinstance(error, kind):
                return self._endpoint.refusal(status, error.body or error)
        if isinstance(error, failures.UserError):
            return self._endpoint.rejection(error)
        return self._endpoint.outage(error)


def _new_text(event: ai.ModelResponseStreamEvent) -> str:
    if isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
        return event.delta.content_delta
    if isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
        return event.part.content
    return ""

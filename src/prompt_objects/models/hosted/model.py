"""One attempt at a reply from any model that pydantic-ai has."""

import warnings
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast
from weakref import WeakKeyDictionary

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import DeprecatedModelWarning
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings as LibrarySettings
from pydantic_ai.tools import ToolDefinition

from prompt_objects.core.conversation import ResultsTurn
from prompt_objects.core.model import ModelError, ModelReply, ModelRequest, Tokens, Tool
from prompt_objects.core.text import storable
from prompt_objects.models import failures, portable
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.errors import classified
from prompt_objects.models.hosted.history import EncodedHistory, Splice
from prompt_objects.models.hosted.messages import Encoder, parts_of
from prompt_objects.models.hosted.settings import lacking, warn_if_retiring
from prompt_objects.models.http import rewrite_body
from prompt_objects.models.schemas import portable_schema

# We say this ourselves, in one line.
warnings.filterwarnings("ignore", category=DeprecatedModelWarning)
_NO_TOOL = ToolDefinition(name="none", description="No tool is available now. Never call this.")


@dataclass(frozen=True)
class Traits:
    """How one provider differs. The defaults are safe with any model."""

    history_field: str | None = None
    """Turns the cache of encoded history on. It is tested with each provider that sets it."""
    flags_errors: bool = False
    """Whether a failed call has a flag. Otherwise the library would wrap its text in JSON."""
    wants_reasoning_text: bool = False
    """Whether reasoning goes back to the model even though it has no signature or id."""
    needs_a_tool: bool = False
    """Whether it refuses a history with calls when no tool is on offer."""
    schema_with_tools: bool = False
    """Whether the model can still call tools when its answer is held to a schema."""
    hides_cut_streams: bool = False
    """Whether the library takes a stream that just stops for a finished reply."""
    close: Callable[[], Awaitable[object]] | None = None


class HostedModel:
    small = False

    def __init__(self, endpoint: Endpoint, model: Model, traits: Traits) -> None:
        self._model, self._endpoint, self._traits = model, endpoint, traits
        self._history = EncodedHistory(traits.history_field) if traits.history_field else None
        self._tools: WeakKeyDictionary[Tool, ToolDefinition] = WeakKeyDictionary()
        self._unpriced: set[str | None] = set()
        self._profile = _profile_of(model)
        self.id = endpoint.id
        self.context_window = model.context_window
        warn_if_retiring(self.id, self._profile)

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        splice = Splice(self._history, request) if self._history else None
        messages = list(self._encoder(request).messages((splice or request).turns))
        token = rewrite_body.set(splice.rewrite if splice else None)
        try:
            response = await self._ask(messages, (splice or request).tools, request, on_text)
        except ModelError:
            raise
        except Exception as error:  # The SDKs raise all sorts at a server that answers nonsense.
            if not (splice and splice.has_failed):
                raise classified(self._endpoint, error) from None
            self._history = None  # A newer library builds another body. It can do without us.
            return await self.complete(request, on_text)
        finally:
            rewrite_body.reset(token)
            if splice:
                splice.release()
        self._check_ending(response)
        parts = portable.reply_parts(list(parts_of(response)), request.tools)
        return ModelReply(
            parts, request.meter.tokens or Tokens(), response.finish_reason == "length"
        )

    async def aclose(self) -> None:
        if self._traits.close:
            await self._traits.close()

    async def _ask(
        self,
        messages: list[ai.ModelMessage],
        tools: Sequence[Tool],
        request: ModelRequest,
        on_text: Callable[[str], None],
    ) -> ai.ModelResponse:
        options: dict[str, Any] = {
            "model_settings": self._settings(request),
            "model_request_parameters": self._parameters(request, tools),
            "instrument": False,
        }
        if not _streams(self._model):
            response = await model_request(self._model, messages, **options)
            request.meter.tokens = self._tokens(response)
            on_text(response.text or "")
            return response
        async with model_request_stream(self._model, messages, **options) as stream:
            try:
                async for event in stream:
                    text, size = _news(event)
                    request.meter.add(size)
                    if text:
                        on_text(text)
            finally:
                request.meter.tokens = self._tokens(response := stream.get())
            return response

    def _check_ending(self, response: ai.ModelResponse) -> None:
        reason = (response.provider_details or {}).get("finish_reason")
        if response.finish_reason == "content_filter":
            raise failures.filtered(self._endpoint, reason)
        if response.finish_reason == "error":
            raise failures.broke_off(self._endpoint, reason)
        is_cut = response.state != "complete" and response.finish_reason != "length"
        # Usage comes last, so a reply that has it is whole even if it gives no reason for its end.
        if is_cut or (
            self._traits.hides_cut_streams and not (reason or response.usage.input_tokens)
        ):
            raise failures.outage(self._endpoint, reason or "the stream was cut")

    def _settings(self, request: ModelRequest) -> LibrarySettings:
        # The library would tell some models that `<system>` tags in a user's turn have authority.
        # We send none, so such a tag can only come from a user, a file or a page.
        taken: dict[str, Any] = {"framing_announcement": "never"}
        if given := request.settings.given:
            unused = {"effort", *lacking(self._profile, request.settings)}
            taken |= {name: each for name, each in given.items() if name not in unused}
        if effort := request.settings.effort:
            taken["thinking"] = False if effort == "none" else effort
        return cast(LibrarySettings, taken)

    def _parameters(self, request: ModelRequest, offered: Sequence[Tool]) -> ModelRequestParameters:
        system = [ai.InstructionPart(storable(request.system))] if request.system.strip() else []
        tools = [self._definition(tool) for tool in offered]
        if not tools and self._traits.needs_a_tool and ResultsTurn in map(type, request.turns):
            tools = [_NO_TOOL]
        with_tools = self._traits.schema_with_tools
        schema = request.output_schema if with_tools else request.schema_that_rules_out_calls
        if not (schema and self._profile.get("supports_json_schema_output")):
            return ModelRequestParameters(function_tools=tools, instruction_parts=system)
        return ModelRequestParameters(
            function_tools=tools,
            instruction_parts=system,
            output_mode="native",
            output_object=OutputObjectDefinition(schema, name="answer"),
            prompted_output_template=False,  # our own prompt has the schema
        )

    def _encoder(self, request: ModelRequest) -> Encoder:
        return Encoder(
            self.id,
            self._model.system,
            vision=self._profile.get("supports_image_input", True),
            flags_errors=self._traits.flags_errors,
            wants_reasoning_text=self._traits.wants_reasoning_text,
            read_blob=request.read_blob,
        )

    def _definition(self, tool: Tool) -> ToolDefinition:
        if tool not in self._tools:
            self._tools[tool] = ToolDefinition(
                name=portable.tool_name(tool.name),
                description=tool.description,
                parameters_json_schema=portable_schema(tool.parameters),
                strict=False,
            )
        return self._tools[tool]

    def _tokens(self, response: ai.ModelResponse) -> Tokens | None:
        usage = response.usage
        if not (usage.input_tokens or usage.output_tokens):
            return None
        tokens = Tokens(
            input=usage.input_tokens,
            output=usage.output_tokens,
            cache_read=usage.cache_read_tokens,
            cache_write=usage.cache_write_tokens,
            cost_usd=self._cost(response),
        )
        return self._endpoint.priced(tokens)

    def _cost(self, response: ai.ModelResponse) -> float | None:
        if (reported := (response.provider_details or {}).get("cost")) is not None:
            return float(reported)
        if response.model_name not in self._unpriced:
            try:
                return float(response.cost().total_price)
            except LookupError:  # It has been through the whole list, which takes 3 ms.
                self._unpriced.add(response.model_name)
            except ValueError:
                pass
        return None


def _profile_of(model: Model) -> dict[str, Any]:
    with suppress(NotImplementedError):  # A model that chooses among others has none.
        return dict(model.profile)
    return {}


def _streams(model: Model) -> bool:
    has_method = type(model).request_stream is not Model.request_stream
    return has_method and getattr(model, "stream_function", True) is not None


def _news(event: ai.ModelResponseStreamEvent) -> tuple[str, int]:
    """The text of the answer that an event adds, and the size of all that it adds."""
    if isinstance(event, ai.PartDeltaEvent):
        delta = event.delta
        added = getattr(delta, "content_delta", None) or getattr(delta, "args_delta", None) or ""
        return added if isinstance(delta, ai.TextPartDelta) else "", len(str(added)) or 1
    if isinstance(event, ai.PartStartEvent):
        part = event.part
        added = getattr(part, "content", None) or getattr(part, "args", None) or ""
        return added if isinstance(part, ai.TextPart) else "", len(str(added)) or 1
    return "", 0

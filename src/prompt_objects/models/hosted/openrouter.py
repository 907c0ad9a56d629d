"""OpenRouter: Chat Completions with signed reasoning and reported costs."""

from collections.abc import AsyncIterable, AsyncIterator

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openrouter import (
    OpenRouterModel,
    OpenRouterModelSettings,
    OpenRouterStreamedResponse,
)
from pydantic_ai.providers.openrouter import OpenRouterProvider

from prompt_objects.core.model import ModelError
from prompt_objects.models.call_pieces import CallPieces
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.hosted.openai_sdk import openai_sdk
from prompt_objects.models.http import HttpClient


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    if "/" not in endpoint.model:
        raise ModelError(
            "unknown_model",
            f"OpenRouter has no model {endpoint.model!r}. Its ids begin with the maker's name, "
            "as in openrouter:meta-llama/llama-3.3-70b-instruct.",
        )
    settings = OpenRouterModelSettings()
    if "anthropic/" in endpoint.model:  # The other large providers cache without being asked.
        settings["extra_body"] = {"cache_control": {"type": "ephemeral"}}
    provider = OpenRouterProvider(openai_client=openai_sdk(endpoint, client))
    model = _Model(endpoint.model, provider=provider, settings=settings)
    return HostedModel(endpoint, model, Traits("messages", hides_cut_streams=True))


async def _renumbered(
    chunks: AsyncIterable[ChatCompletionChunk],
) -> AsyncIterator[ChatCompletionChunk]:
    """Give each call an index of its own, and its name once. The servers behind it vary."""
    pieces, named = CallPieces(), set()
    async for chunk in chunks:
        for choice in chunk.choices or []:
            for call in (choice.delta and choice.delta.tool_calls) or []:
                name = call.function.name if call.function else None
                arguments = call.function.arguments if call.function else None
                call.index = pieces.add(call.index, call.id, name, arguments)
                if call.function and (call.index, name) in named:
                    call.function.name = None
                named.add((call.index, name))
        yield chunk


class _Stream(OpenRouterStreamedResponse):
    def validate_chunks(self) -> AsyncIterable[ChatCompletionChunk]:
        return _renumbered(super().validate_chunks())  # type: ignore[no-untyped-call]


class _Model(OpenRouterModel):
    @property
    def streamed_response_cls(self) -> type[OpenRouterStreamedResponse]:
        return _Stream

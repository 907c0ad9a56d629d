"""OpenRouter: Chat Completions with signed reasoning and reported costs."""

from collections.abc import AsyncIterable, AsyncIterator

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openrouter import (
    OpenRouterModel,
    OpenRouterModelSettings,
    OpenRouterStreamedResponse,
)
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openrouter import OpenRouterProvider

from prompt_objects.core.model import ModelError
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.openai import openai_sdk
from prompt_objects.models.http import HttpClient

HISTORY_FIELD = "messages"

# Without this, a stream that was cut would pass for a finished reply.
_PROFILE = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)


def connect(endpoint: Endpoint, client: HttpClient) -> OpenRouterModel:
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
    return _Model(endpoint.model, provider=provider, profile=_PROFILE, settings=settings)


async def _renumbered(
    chunks: AsyncIterable[ChatCompletionChunk],
) -> AsyncIterator[ChatCompletionChunk]:
    """Give each call an index of its own. Some servers number them all 0, or not at all."""
    open_calls: dict[int, tuple[str | None, int]] = {}
    count = 0
    async for chunk in chunks:
        for choice in chunk.choices or []:
            for call in (choice.delta and choice.delta.tool_calls) or []:
                id, number = open_calls.get(call.index, (None, None))
                named = call.function and call.function.name
                if number is None or (named and (not call.id or call.id != id)):
                    number, count = count, count + 1
                    open_calls[call.index] = call.id, number
                call.index = number
        yield chunk


class _Stream(OpenRouterStreamedResponse):
    def validate_chunks(self) -> AsyncIterable[ChatCompletionChunk]:
        return _renumbered(super().validate_chunks())  # type: ignore[no-untyped-call]


class _Model(OpenRouterModel):
    @property
    def streamed_response_cls(self) -> type[OpenRouterStreamedResponse]:
        return _Stream

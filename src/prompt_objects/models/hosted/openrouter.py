"""OpenRouter: Chat Completions with signed reasoning and reported costs."""

from collections.abc import AsyncIterable

from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openrouter import (
    OpenRouterModel,
    OpenRouterModelSettings,
    OpenRouterStreamedResponse,
)
from pydantic_ai.providers.openrouter import OpenRouterProvider

from prompt_objects.core.model import ModelError
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.compatible import CHAT_PROFILE, openai_sdk, renumbered
from prompt_objects.models.http import HttpClient

HISTORY_FIELD = "messages"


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
    return _Model(endpoint.model, provider=provider, profile=CHAT_PROFILE, settings=settings)


class _Stream(OpenRouterStreamedResponse):
    def validate_chunks(self) -> AsyncIterable[ChatCompletionChunk]:
        return renumbered(super().validate_chunks())  # type: ignore[no-untyped-call]


class _Model(OpenRouterModel):
    @property
    def streamed_response_cls(self) -> type[OpenRouterStreamedResponse]:
        return _Stream

"""Anthropic's Messages API, with automatic prompt caching."""

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.http import HttpClient

HISTORY_FIELD = "messages"

# The API knows these models only by another name.
_API_NAMES = {"claude-opus-4": "claude-opus-4-0"}


def connect(endpoint: Endpoint, client: HttpClient) -> AnthropicModel:
    sdk = AsyncAnthropic(
        api_key=endpoint.key, base_url=endpoint.url, http_client=client, max_retries=0
    )
    return AnthropicModel(
        _API_NAMES.get(endpoint.model, endpoint.model),
        provider=AnthropicProvider(anthropic_client=sdk),
        # One mark for the whole request. Marks on messages would pile up in the cached history.
        profile={"supports_auto_cache": True},
        settings=AnthropicModelSettings(anthropic_cache=True, anthropic_cache_instructions=True),
    )

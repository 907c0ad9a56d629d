"""OpenAI's Responses API. It stores nothing: reasoning comes back encrypted, for the journal."""

from urllib.parse import parse_qsl

from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.providers.openai import OpenAIProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.http import HttpClient

STORE_NOTHING = OpenAIResponsesModelSettings(openai_store=False)


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    provider = OpenAIProvider(openai_client=openai_sdk(endpoint, client))
    model = OpenAIResponsesModel(endpoint.model, provider=provider, settings=STORE_NOTHING)
    return HostedModel(endpoint, model, Traits("input", schema_with_tools=True))


def openai_sdk(endpoint: Endpoint, client: HttpClient) -> AsyncOpenAI:
    base, _, query = endpoint.url.partition("?")
    return AsyncOpenAI(
        api_key=endpoint.key,
        base_url=base,
        default_query=dict(parse_qsl(query)),
        http_client=client,
        max_retries=0,
    )

"""OpenAI's Responses API. It stores nothing: reasoning comes back encrypted, for the journal."""

from openai import AsyncOpenAI
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.providers.openai import OpenAIProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.http import HttpClient

HISTORY_FIELD = "input"


def connect(endpoint: Endpoint, client: HttpClient) -> OpenAIResponsesModel:
    return OpenAIResponsesModel(
        endpoint.model,
        provider=OpenAIProvider(openai_client=openai_sdk(endpoint, client)),
        settings=OpenAIResponsesModelSettings(openai_store=False),
    )


def openai_sdk(endpoint: Endpoint, client: HttpClient) -> AsyncOpenAI:
    return AsyncOpenAI(
        api_key=endpoint.key, base_url=endpoint.url, http_client=client, max_retries=0
    )

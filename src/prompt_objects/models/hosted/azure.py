"""OpenAI's models on Azure, by its v1 Responses API. A model's id is its deployment's name."""

from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.providers.azure import AzureProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.http import HttpClient


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    # The portal shows the resource's address alone, or with the route of one deployment.
    resource = f"{endpoint.url.partition('?')[0]}/".partition("/openai/")[0].rstrip("/")
    provider = AzureProvider(
        azure_endpoint=f"{resource}/openai/v1/", api_key=endpoint.key, http_client=client
    )
    provider.client.max_retries = 0
    settings = OpenAIResponsesModelSettings(openai_store=False)
    model = OpenAIResponsesModel(endpoint.model, provider=provider, settings=settings)
    return HostedModel(endpoint, model, Traits("input", schema_with_tools=True))

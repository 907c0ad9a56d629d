"""Mistral's own API."""

from pydantic_ai.models.mistral import MistralModel
from pydantic_ai.providers.mistral import MistralProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.http import HttpClient


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    provider = MistralProvider(api_key=endpoint.key, base_url=endpoint.url, http_client=client)
    model = MistralModel(endpoint.model, provider=provider)
    return HostedModel(endpoint, model, Traits(wants_reasoning_text=True, hides_cut_streams=True))

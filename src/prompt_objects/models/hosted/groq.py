"""Groq. Its SDK is built on another HTTP library than ours, so it has a client of its own."""

from groq import AsyncGroq, Timeout
from pydantic_ai.models.groq import GroqModel
from pydantic_ai.providers.groq import GroqProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.http import HttpClient


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    sdk = AsyncGroq(
        api_key=endpoint.key,
        base_url=endpoint.url,
        timeout=Timeout(client.timeout.read, connect=client.timeout.connect),
        max_retries=0,
    )
    model = GroqModel(endpoint.model, provider=GroqProvider(groq_client=sdk))
    return HostedModel(endpoint, model, Traits(hides_cut_streams=True, close=sdk.close))

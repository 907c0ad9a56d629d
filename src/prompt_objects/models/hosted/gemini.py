"""The Gemini API, which caches prompts by itself."""

from google.genai.types import HttpRetryOptions
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.http import HttpClient


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    provider = GoogleProvider(
        api_key=endpoint.key,
        base_url=endpoint.url,
        http_client=client,
        retry_options=HttpRetryOptions(attempts=1),
    )
    traits = Traits("contents", flags_errors=True, schema_with_tools=True)
    return HostedModel(endpoint, GoogleModel(endpoint.model, provider=provider), traits)

"""DeepSeek's Chat Completions API, which caches prompts by itself."""

from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.deepseek import DeepSeekProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.hosted.openai_sdk import openai_sdk
from prompt_objects.models.http import HttpClient


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    provider = DeepSeekProvider(openai_client=openai_sdk(endpoint, client))
    model = OpenAIChatModel(endpoint.model, provider=provider)
    return HostedModel(endpoint, model, Traits(hides_cut_streams=True))

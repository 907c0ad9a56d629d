"""OpenAI's SDK, for the providers that Pydantic AI reaches through it."""

from urllib.parse import parse_qsl

from openai import AsyncOpenAI

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.http import HttpClient


def openai_sdk(endpoint: Endpoint, client: HttpClient) -> AsyncOpenAI:
    base, _, query = endpoint.url.partition("?")
    return AsyncOpenAI(
        api_key=endpoint.key,
        base_url=base,
        default_query=dict(parse_qsl(query)),
        http_client=client,
        max_retries=0,
    )

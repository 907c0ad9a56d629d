"""Any server that speaks Chat Completions."""

from collections.abc import AsyncIterable, AsyncIterator

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionChunk
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai import OpenAIProvider

from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.http import HttpClient

HISTORY_FIELD = "messages"

# Without this, a stream that was cut would pass for a finished reply.
CHAT_PROFILE = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)


def connect(endpoint: Endpoint, client: HttpClient) -> OpenAIChatModel:
    provider = OpenAIProvider(openai_client=openai_sdk(endpoint, client))
    # The model's name says nothing sure about such a server, so assume none of OpenAI's traits.
    return _Model(endpoint.model, provider=provider, profile=lambda _: CHAT_PROFILE)


def openai_sdk(endpoint: Endpoint, client: HttpClient) -> AsyncOpenAI:
    # With no key at all, the SDK would send OPENAI_API_KEY to this server.
    key = endpoint.key or "none"
    return AsyncOpenAI(api_key=key, base_url=endpoint.url, http_client=client, max_retries=0)


async def renumbered(
    chunks: AsyncIterable[ChatCompletionChunk],
) -> AsyncIterator[ChatCompletionChunk]:
    """Give each call an index of its own. Some servers number them all 0, or not at all."""
    open_calls: dict[int, tuple[str | None, int]] = {}
    count = 0
    async for chunk in chunks:
        for choice in chunk.choices or []:
            for call in (choice.delta and choice.delta.tool_calls) or []:
                id, number = open_calls.get(call.index, (None, None))
                named = call.function and call.function.name
                if number is None or (named and (not call.id or call.id != id)):
                    number, count = count, count + 1
                    open_calls[call.index] = call.id, number
                call.index = number
        yield chunk


class _Stream(OpenAIStreamedResponse):
    def validate_chunks(self) -> AsyncIterable[ChatCompletionChunk]:
        return renumbered(super().validate_chunks())


class _Model(OpenAIChatModel):
    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream

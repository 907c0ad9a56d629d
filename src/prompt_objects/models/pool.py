"""Opens each model once, and imports only the libraries of the providers in use."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from prompt_objects.core.conversation import UserTurn
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.model import Model, ModelReply, ModelRequest
from prompt_objects.models.catalog import PROVIDERS, parse_model
from prompt_objects.models.endpoint import Endpoint, base_url
from prompt_objects.models.written_calls import WrittenCalls

if TYPE_CHECKING:
    from prompt_objects.models.direct import DirectClient
    from prompt_objects.models.http import HttpClient
    from prompt_objects.models.local.model import LocalModel


class Models:
    def __init__(self, variables: Callable[[], Mapping[str, str]], silence: float = 600) -> None:
        """`silence` is how many seconds a server may send nothing before the attempt fails."""
        self._variables = variables
        self._silence = silence
        self._direct_client: DirectClient | None = None
        self._sdk_client: HttpClient | None = None
        self._models: dict[Endpoint, Model] = {}
        self._local: dict[str, LocalModel] = {}
        self._opening = asyncio.Lock()

    async def get(self, spec: str) -> Model:
        """The model for `provider:model`, with the key and address that are set now."""
        endpoint = Endpoint.of(*parse_model(spec), self._variables())
        if endpoint not in self._models:
            model = await self._open(endpoint)
            self._models.setdefault(endpoint, model)
        return self._models[endpoint]

    async def detect(self) -> str | None:
        """The model to use when none is named: by the keys that are set, then a running Ollama."""
        variables = self._variables()
        for name, provider in PROVIDERS.items():
            if name != "compatible" and provider.key(variables):
                return f"{name}:{provider.default}"
        if PROVIDERS["compatible"].url(variables):
            return await self._first_served("compatible") or "compatible:default"
        return await self._first_served("ollama")

    async def served(self, provider: str) -> list[str]:
        """The ids of the chat models on the `ollama` or `compatible` server."""
        client = await self._direct()
        from prompt_objects.models.listing import served_models

        variables = self._variables()
        url, key = base_url(provider, variables), PROVIDERS[provider].key(variables)
        return await served_models(Endpoint(provider, "", url, key), client)

    async def test(self, spec: str) -> ModelReply:
        """Make one small call, or raise the error that a run would meet."""
        request = ModelRequest("", [UserTurn("Reply with one word: ready")], [], lambda _: b"")
        return await (await self.get(spec)).complete(request, lambda _: None)

    async def aclose(self) -> None:
        self._models.clear()
        while self._local:
            await self._local.popitem()[1].aclose()
        clients = (self._direct_client, self._sdk_client)
        self._direct_client = self._sdk_client = None
        for client in clients:
            if client:
                await client.aclose()

    async def _first_served(self, provider: str) -> str | None:
        with suppress(PromptObjectsError):
            if names := await self.served(provider):
                default = PROVIDERS[provider].default
                has_default = f"{default}:latest" in names
                return f"{provider}:{default if has_default else names[0]}"
        return None

    async def _open(self, endpoint: Endpoint) -> Model:
        if endpoint.provider == "local":
            from prompt_objects.models.local.model import LocalModel

            local = self._local.setdefault(endpoint.model, LocalModel(endpoint.model))
            await local.load()
            return local
        if endpoint.provider == "ollama":
            client = await self._direct()
            from prompt_objects.models.ollama import OllamaModel

            return WrittenCalls(await OllamaModel.open(endpoint, client))
        if endpoint.provider == "compatible":
            client = await self._direct()
            from prompt_objects.models.chat import ChatModel

            return WrittenCalls(ChatModel(endpoint, client))
        async with self._opening:
            if endpoint not in self._models:
                self._models[endpoint] = await asyncio.to_thread(self._open_hosted, endpoint)
            return self._models[endpoint]

    async def _direct(self) -> "DirectClient":
        await asyncio.to_thread(import_module, "aiohttp")  # too slow for the event loop
        from prompt_objects.models.direct import DirectClient

        self._direct_client = self._direct_client or DirectClient(self._silence)
        return self._direct_client

    def _open_hosted(self, endpoint: Endpoint) -> Model:
        from prompt_objects.models.hosted.model import HostedModel
        from prompt_objects.models.http import HttpClient

        self._sdk_client = self._sdk_client or HttpClient(self._silence)
        return HostedModel(endpoint, self._sdk_client)

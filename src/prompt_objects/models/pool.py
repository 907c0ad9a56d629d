"""Opens each model once, and imports only the libraries of the providers in use."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from prompt_objects.core.conversation import UserTurn
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.model import Model, ModelError, ModelReply, ModelRequest, Tokens
from prompt_objects.core.model_settings import ProviderSettings
from prompt_objects.core.providers import (
    GIVEN,
    MAIN_PROVIDERS,
    PROVIDERS,
    Provider,
    parse_model,
    provider_of,
)
from prompt_objects.models import prices
from prompt_objects.models.endpoint import Endpoint, chat_provider
from prompt_objects.models.images import FittedImages
from prompt_objects.models.native_output import NativeOutput
from prompt_objects.models.spare_tools import SpareTools
from prompt_objects.models.written_calls import WrittenCalls

if TYPE_CHECKING:
    from pydantic_ai.models import Model as LibraryModel

    from prompt_objects.models.direct import DirectClient
    from prompt_objects.models.hosted.model import HostedModel
    from prompt_objects.models.http import HttpClient
    from prompt_objects.models.local.model import LocalModel

_log = logging.getLogger(__name__)

_MOST_TOOLS = 128
_ANY_NUMBER_OF_TOOLS = ("anthropic", "ollama")
_WITHOUT_SDK = ("anthropic", "openai")
_SERVE_OPEN_MODELS = ("openrouter", "deepseek", "groq", "mistral")
# A key for one of these is enough to choose it, if nothing else is set up.
_DETECTED_LAST = ("deepseek", "groq", "mistral")
_LISTING_LASTS = 300


class ModelPool:
    def __init__(
        self,
        variables: Callable[[], Mapping[str, str]],
        silence: float = 600,
        providers: Callable[[], Mapping[str, ProviderSettings]] = dict,
        plugins: Callable[[], Mapping[str, Provider]] = dict,
    ) -> None:
        """`silence` is how many seconds a server may send nothing before the attempt fails.

        `providers` gives those of the manifest, and `plugins` those of its plug-ins.
        """
        self.secrets_in_use: set[str] = set()
        """The credential variables of the models that have been opened or given."""
        self._variables, self._silence, self._providers = variables, silence, providers
        self._plugins = plugins
        self._direct_client: DirectClient | None = None
        self._sdk_client: HttpClient | None = None
        self._models: dict[Endpoint, Model] = {}
        self._given: dict[str, LibraryModel] = {}
        self._local: dict[str, LocalModel] = {}
        self._closers: list[Callable[[], Awaitable[None]]] = []
        self._listings: dict[Endpoint, tuple[float, list[str]]] = {}
        self._opening: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def parse(self, spec: str) -> tuple[str, str]:
        """As `parse_model`. The manifest is read only for a name that is not built in."""
        head, colon, model = spec.partition(":")
        if colon and head == GIVEN:
            return GIVEN, model
        return parse_model(spec, PROVIDERS if provider_of(spec) in PROVIDERS else self.known())

    def id_of(self, model: "str | LibraryModel") -> str:
        """`provider:model`. An instance is kept under its id from here on."""
        return ":".join(self.parse(model) if isinstance(model, str) else self._keep(model))

    def known(self) -> dict[str, Provider]:
        """The built-in providers, those of plug-ins, and those that the manifest names."""
        named = {n: chat_provider(each) for n, each in self._providers().items() if each.base_url}
        return {**PROVIDERS, **self._plugins(), **named}

    def _provider(self, name: str) -> Provider:
        return PROVIDERS.get(name) or self.known()[name]

    async def get(self, spec: str, *, warn_of_price: bool = True) -> Model:
        """The model for `provider:model`, with the key and address that are set now."""
        endpoint = self._endpoint(*self.parse(spec))
        if endpoint not in self._models:
            self.secrets_in_use |= endpoint.known.secrets
            # The hosted providers share their imports and a client, so they open in turn.
            async with self._opening["" if endpoint.known.client == "hosted" else endpoint.id]:
                if endpoint not in self._models:
                    self._models[endpoint] = await self._open(endpoint)
                    if warn_of_price and (
                        warning := await asyncio.to_thread(self.price_warning, spec)
                    ):
                        _log.warning("%s", warning)
        return self._models[endpoint]

    def chosen_by_key(self, names: tuple[str, ...] = MAIN_PROVIDERS) -> str | None:
        variables = self._variables()
        ready = (n for n in names if PROVIDERS[n].key(variables) and PROVIDERS[n].is_installed)
        return next((f"{name}:{PROVIDERS[name].default}" for name in ready), None)

    async def detect(self) -> str | None:
        """The model to use when none is named: by the keys that are set, then a running Ollama."""
        if found := self.chosen_by_key():
            return found
        if PROVIDERS["compatible"].url(self._variables()):
            return await self._first_served("compatible") or "compatible:default"
        return await self._first_served("ollama") or self.chosen_by_key(_DETECTED_LAST)

    async def served(self, provider: str) -> list[str]:
        """The ids of the provider's chat models, by its own word if it can be asked.

        Those of a hosted provider that the catalog offers come first.
        """
        client, endpoint = await self._direct(), self._endpoint(provider, "")
        from prompt_objects.models.listing import can_list, served_models

        if not can_list(endpoint):
            return list(endpoint.known.models)
        if endpoint.known.client != "hosted":
            return await served_models(endpoint, client)
        asked_at, listed = self._listings.get(endpoint, (0, []))
        if not listed or time.monotonic() - asked_at > _LISTING_LASTS:
            listed = await served_models(endpoint, client)
            self._listings[endpoint] = (time.monotonic(), listed)
        return list(dict.fromkeys([*(m for m in endpoint.known.models if m in listed), *listed]))

    def price_warning(self, spec: str) -> str | None:
        """It may load the list of prices, which takes a moment."""
        provider, model = self.parse(spec)
        if provider == GIVEN:
            return None
        settings = self._providers().get(provider)
        url = self._provider(provider).url(self._variables())
        is_unpriced = prices.lacks_price(provider, model, url, settings)
        return prices.unpriced_warning(f"{provider}:{model}") if is_unpriced else None

    def cost_of(self, spec: str, tokens: Tokens) -> float | None:
        """What a call of this size would cost, if its price is known. It may take a moment."""
        endpoint = self._endpoint(*self.parse(spec))
        if endpoint.price:
            return endpoint.priced(tokens).cost_usd
        if endpoint.known.client == "hosted":
            return prices.at_provider(endpoint.provider, endpoint.model, tokens)
        is_free = endpoint.provider in ("local", "ollama")
        return 0 if is_free else prices.at_address(endpoint.url, endpoint.model, tokens)

    async def test(self, spec: str) -> ModelReply:
        """Make one small call, or raise the error that a run would meet."""
        request = ModelRequest("", [UserTurn("Reply with one word: ready")], [], lambda _: b"")
        model = await self.get(spec, warn_of_price=False)  # Whoever tests a model reports that.
        return await model.complete(request, lambda _: None)

    async def aclose(self) -> None:
        self._models.clear()
        while self._local:
            await self._local.popitem()[1].aclose()
        while self._closers:
            await self._closers.pop()()
        clients = (self._direct_client, self._sdk_client)
        self._direct_client = self._sdk_client = None
        for client in clients:
            if client:
                await client.aclose()

    def _keep(self, given: object) -> tuple[str, str]:
        from prompt_objects.models.hosted.given import checked, secret_variables

        model = checked(given)
        name = next((each for each, kept in self._given.items() if kept is model), None)
        if not name:
            name = f"{model.system}:{model.model_name}"
            # Two instances with one name may have different keys or settings.
            name += f"#{len(self._given) + 1}" if name in self._given else ""
            self._given[name] = model
        self.secrets_in_use |= secret_variables(model)
        return GIVEN, name

    def _endpoint(self, provider: str, model: str) -> Endpoint:
        settings = self._providers().get(provider)
        if provider != GIVEN:
            return Endpoint.of(
                provider, model, self._variables(), self._provider(provider), settings
            )
        if model not in self._given:
            raise ModelError(
                "unknown_model",
                f"{GIVEN}:{model} was given as an instance, which this process does not have. "
                "Pass it as `model` again.",
            )
        return Endpoint(GIVEN, model, "", "", price=settings.price_of(model) if settings else None)

    async def _first_served(self, provider: str) -> str | None:
        with suppress(PromptObjectsError):
            if names := await self.served(provider):
                default = PROVIDERS[provider].default
                has_default = f"{default}:latest" in names
                return f"{provider}:{default if has_default else names[0]}"
        return None

    async def _open(self, endpoint: Endpoint) -> Model:
        if endpoint.known.client == "local":
            from prompt_objects.models.local.model import LocalModel

            local = self._local.setdefault(endpoint.model, LocalModel(endpoint.model))
            await local.load()
            return NativeOutput(local)
        model = await self._connect(endpoint)
        most_tools = None if endpoint.provider in _ANY_NUMBER_OF_TOOLS else _MOST_TOOLS
        return FittedImages(NativeOutput(SpareTools(model, most_tools)))

    async def _connect(self, endpoint: Endpoint) -> Model:
        if endpoint.provider in _WITHOUT_SDK:
            return await asyncio.to_thread(_connect_api, endpoint, await self._direct())
        if endpoint.known.client == "hosted":
            hosted = await asyncio.to_thread(self._connect_hosted, endpoint)
            self._closers.append(hosted.aclose)
            return WrittenCalls(hosted) if endpoint.provider in _SERVE_OPEN_MODELS else hosted
        client = await self._direct()
        if endpoint.known.client == "ollama":
            from prompt_objects.models.ollama import OllamaModel

            return WrittenCalls(await OllamaModel.open(endpoint, client))
        from prompt_objects.models.chat import ChatModel

        chat = ChatModel(endpoint, client)
        await chat.ask_server()
        return WrittenCalls(chat, chat.only_writes_calls)

    async def _direct(self) -> "DirectClient":
        await asyncio.to_thread(import_module, "aiohttp")  # too slow for the event loop
        from prompt_objects.models.direct import DirectClient

        self._direct_client = self._direct_client or DirectClient(self._silence)
        return self._direct_client

    def _connect_hosted(self, endpoint: Endpoint) -> "HostedModel":
        from prompt_objects.models.hosted.given import from_plugin
        from prompt_objects.models.hosted.model import HostedModel, Traits
        from prompt_objects.models.http import HttpClient

        if endpoint.provider == GIVEN:
            return HostedModel(endpoint, self._given[endpoint.model], Traits())
        if endpoint.known.connect:
            return HostedModel(endpoint, from_plugin(endpoint.known.connect, endpoint), Traits())
        if not endpoint.known.is_installed:
            raise ModelError("unknown_model", lacks_sdk(endpoint.provider))
        self._sdk_client = self._sdk_client or HttpClient(self._silence)
        module = import_module(f"{__package__}.hosted.{endpoint.provider}")
        connected: HostedModel = module.connect(endpoint, self._sdk_client)
        return connected


def _connect_api(endpoint: Endpoint, client: "DirectClient") -> Model:
    from prompt_objects.models.apis.model import ApiModel

    return ApiModel(endpoint, client)


def lacks_sdk(provider: str) -> str:
    return (
        f"The SDK for {provider} is not installed. Run `scripts/install {provider}` in a checkout, "
        f"or install this package with its extra: prompt-objects[{provider}]."
    )

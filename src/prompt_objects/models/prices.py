"""What the `genai-prices` package knows, for where pydantic-ai does not look it up for us."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from prompt_objects.core.model import Tokens
from prompt_objects.core.model_settings import ProviderSettings
from prompt_objects.core.network import THIS_MACHINE
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.models.endpoint import Endpoint

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_NAMES_IN_THE_LIST = {"gemini": "google", "vertex": "google", "bedrock": "aws"}


def at_address(url: str, model: str, tokens: Tokens) -> float | None:
    """Only a known address gives a price: the same id may be served anywhere."""
    # Loading the list takes a while, and no local server is on it.
    return _cost(model, tokens, url=url) if url.startswith("https:") else None


def at_provider(provider: str, model: str, tokens: Tokens) -> float | None:
    return _cost(model, tokens, _NAMES_IN_THE_LIST.get(provider, provider))


def as_served(server: Endpoint, model: str, tokens: Tokens, terms: dict[str, Any]) -> float | None:
    """The address comes first, as a provider's own may be changed to another company's."""
    cost = _cost(model, tokens, url=server.url, terms=terms)
    return _cost(model, tokens, server.provider, terms=terms) if cost is None else cost


def context_window(server: Endpoint, model: str) -> int | None:
    listed = _listed(model, None, server.url) or _listed(model, server.provider, None)
    return listed.context_window if listed else None


def lacks_price(provider: str, model: str, url: str, settings: ProviderSettings | None) -> bool:
    """Whether calls would cost money that we cannot count. Plain HTTP means one's own server."""
    if settings and settings.price_of(model):
        return False
    known = PROVIDERS.get(provider)
    if known and known.client == "hosted":
        # OpenRouter reports each call's cost. A test holds that every offered model has a price.
        is_priced = provider == "openrouter" or model in known.models
        return not (is_priced or _listed(model, _NAMES_IN_THE_LIST.get(provider, provider), None))
    is_hosted = url.startswith("https:") and urlsplit(url).hostname not in THIS_MACHINE
    return is_hosted and provider != "ollama" and not _listed(model, None, url)


def unpriced_warning(model_id: str) -> str:
    provider, _, model = model_id.partition(":")
    return (
        f"{model_id} has no known price, so dollar limits do not bind it; only the limits on calls "
        "do. Give its dollars for a million tokens in manifest.yml: "
        f'`providers: {{{provider}: {{price: {{"{model}": {{input: 1, output: 5}}}}}}}}`'
    )


@lru_cache(maxsize=256)
def _listed(model: str, provider: str | None, url: str | None) -> "ModelInfo | None":
    """The package remembers no misses, and looking for a model that it lacks takes 3 ms."""
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider_model(model, None, provider, url)[1]
    return None


def _cost(
    model: str,
    tokens: Tokens,
    provider: str | None = None,
    url: str | None = None,
    terms: dict[str, Any] | None = None,
) -> float | None:
    """What `calc_price` gives, in a tenth of its time. That would be a tenth of a whole step."""
    from genai_prices.types import calc_unit_price

    if not (listed := _listed(model, provider, url)):
        return None
    rates = vars(listed.get_prices(datetime.now(UTC), terms))
    cached = {"cache_read_mtok": tokens.cache_read, "cache_write_mtok": tokens.cache_write}
    counts = {name: count for name, count in cached.items() if rates.get(name) is not None}
    counts |= {"input_mtok": max(tokens.input - sum(counts.values()), 0)}
    counts |= {"output_mtok": tokens.output, "requests_kcount": 1000}
    costs = (calc_unit_price(rates.get(k), n, tokens.input, 10**6) for k, n in counts.items())
    return float(sum(costs))

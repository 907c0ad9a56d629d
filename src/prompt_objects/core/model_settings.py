"""What a manifest or an object says about models: their settings, servers and prices."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
_Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]

ANY_MODEL = "*"


class ModelSettings(BaseModel, frozen=True):
    """How a model is asked. None leaves a setting to the provider."""

    effort: Effort | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None

    @property
    def given(self) -> dict[str, Effort | float]:
        return {name: value for name, value in self if value is not None}

    def overridden_by(self, other: "ModelSettings") -> "ModelSettings":
        return self.model_copy(update=given) if (given := other.given) else self


class Price(BaseModel, frozen=True):
    """Dollars for a million tokens. Cached tokens with no price of their own cost as input does."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None


class ProviderSettings(BaseModel, frozen=True):
    """A named Chat Completions server or, with no `base_url`, prices for a built-in provider.

    `price` is by model id, or under `ANY_MODEL`.
    """

    base_url: str = ""
    key_env: str | None = None
    headers: dict[str, str] = {}
    price: dict[str, Price] = {}

    def price_of(self, model: str) -> Price | None:
        return self.price.get(model) or self.price.get(ANY_MODEL)

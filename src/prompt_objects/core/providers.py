"""The providers and how a model is named. It imports nothing heavy, so any command may use it."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.util import find_spec
from typing import Literal

from prompt_objects.core.errors import InvalidInput, suggest


@dataclass(frozen=True)
class Provider:
    models: tuple[str, ...]
    """The ids on offer where the provider cannot be asked, the default first."""
    key_variable: str | None = None
    url_variable: str | None = None
    default_url: str | None = None
    client: Literal["hosted", "chat", "ollama", "local"] = "hosted"
    """`hosted` is a company's service, which pydantic-ai has a profile of."""
    needs: tuple[str, ...] = ()
    """The variables that must be set."""
    credentials: tuple[str, ...] = ()
    """Secret variables beside the key."""
    options: tuple[str, ...] = ()
    """Other variables that say how to connect."""
    sdk: str | None = None
    """The module that the provider's extra installs."""
    connect: Callable[[str, str], object] | None = None
    """A plug-in's function from a model's id and a key to a pydantic-ai model."""

    @property
    def default(self) -> str:
        return self.models[0]

    @property
    def secrets(self) -> set[str]:
        return {*filter(None, [self.key_variable]), *self.credentials}

    @property
    def is_installed(self) -> bool:
        return not self.sdk or find_spec(self.sdk) is not None

    def key(self, variables: Mapping[str, str]) -> str:
        return variables.get(self.key_variable or "", "").strip()

    def url(self, variables: Mapping[str, str]) -> str:
        return variables.get(self.url_variable or "", "").strip() or self.default_url or ""

    def missing(self, variables: Mapping[str, str]) -> str | None:
        return next((name for name in self.needs if not variables.get(name, "").strip()), None)


def _keyed(
    prefix: str, url: str, *models: str, url_variable: str = "", sdk: str | None = None
) -> Provider:
    key = f"{prefix}_API_KEY"
    return Provider(models, key, url_variable or f"{prefix}_BASE_URL", url, needs=(key,), sdk=sdk)


PROVIDERS: Mapping[str, Provider] = {
    "anthropic": _keyed(
        "ANTHROPIC",
        "https://api.anthropic.com",
        *("claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2"),
    ),
    "openai": _keyed(
        "OPENAI",
        "https://api.openai.com/v1",
        *("gpt-6-luna", "gpt-6.1-terra", "gpt-6.2-sol", "gpt-6.3-astra"),
    ),
    "gemini": _keyed(
        "GEMINI",
        "https://generativelanguage.googleapis.com",
        *("gemini-3.8-flash", "gemini-3.5-flash-lite", "gemini-4-hydrogen", "gemini-4-argon"),
        url_variable="GOOGLE_GEMINI_BASE_URL",
    ),
    "openrouter": _keyed(
        "OPENROUTER",
        "https://openrouter.ai/api/v1",
        *("anthropic/claude-haiku-5.5", "openai/gpt-6-luna", "google/gemini-3.8-flash"),
        "meta-llama/llama-3.3-70b-instruct",
    ),
    "compatible": Provider(
        ("default",),
        "PROMPT_OBJECTS_API_KEY",
        "PROMPT_OBJECTS_BASE_URL",
        client="chat",
        needs=("PROMPT_OBJECTS_BASE_URL",),
    ),
    "ollama": Provider(("llama3.2",), None, "OLLAMA_HOST", "http://127.0.0.1:11434", "ollama"),
    "local": Provider(
        (
            "Qwen/Qwen3-4B-Instruct-2507",
            "HuggingFaceTB/SmolLM3-3B",
            "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        ),
        client="local",
    ),
    "azure": Provider(
        ("gpt-6-luna",),
        "AZURE_OPENAI_API_KEY",
        "AZURE_OPENAI_ENDPOINT",
        needs=("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
    ),
    "bedrock": Provider(
        ("global.anthropic.claude-haiku-5-5", "global.anthropic.claude-sonnet-5-6"),
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        credentials=("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
        options=("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"),
        sdk="boto3",
    ),
    "deepseek": _keyed("DEEPSEEK", "https://api.deepseek.com", "deepseek-flash", "deepseek-v4-pro"),
    "groq": _keyed(
        "GROQ", "https://api.groq.com", "openai/gpt-oss-120b", "openai/gpt-oss-20b", sdk="groq"
    ),
    "mistral": _keyed(
        "MISTRAL",
        "https://api.mistral.ai",
        *("mistral-small-latest", "mistral-medium-latest", "mistral-large-latest"),
        sdk="mistralai",
    ),
    "vertex": Provider(
        ("gemini-3.8-flash", "gemini-3.5-flash-lite"),
        "GOOGLE_VERTEX_API_KEY",
        "GOOGLE_VERTEX_BASE_URL",
        credentials=("GOOGLE_APPLICATION_CREDENTIALS",),
        options=("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
    ),
}

GIVEN = "python"
"""The provider of a model that was given as an instance."""
PROVIDER_NAMES = (*PROVIDERS, GIVEN)
PROVIDER_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")
MODEL_VARIABLE = "PROMPT_OBJECTS_MODEL"

# These are tested most, and a key for one is enough to choose it, in this order.
MAIN_PROVIDERS = ("anthropic", "openai", "gemini", "openrouter")

# Always withheld from an object's commands. Other providers' credentials serve other programs
# too, such as the AWS command line, so those are withheld where the provider is in use.
KEY_VARIABLES = frozenset(
    {name for each in (*MAIN_PROVIDERS, "compatible") for name in PROVIDERS[each].secrets}
    # The providers' own tools read these too.
    | {"GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY", "HF_TOKEN"}
)
CREDENTIALS = KEY_VARIABLES.union(*(each.secrets for each in PROVIDERS.values()))

# The first provider that offers an id has it.
_OFFERED = {
    model.lower(): (name, model)
    for name, provider in reversed(list(PROVIDERS.items()))
    for model in provider.models
    if name != "compatible"
}
_FAMILIES = {"claude-": "anthropic", "gpt-": "openai", "gemini-": "gemini"}


def offered_specs() -> list[str]:
    return [f"{name}:{model}" for name, each in PROVIDERS.items() for model in each.models]


def parse_model(spec: str, named: Mapping[str, Provider] = PROVIDERS) -> tuple[str, str]:
    """The provider and model id in `provider:model`, a bare provider or a bare well-known id.

    `named` are all the providers that there are, if an environment has its own.
    """
    head, colon, model = (part.strip() for part in spec.partition(":"))
    name, names = head.lower(), list(named)
    if name in names:
        return name, model or named[name].default
    if colon:
        raise InvalidInput(
            f"Unknown provider {head[:80]!r}: a model is written as provider:model. "
            f"{suggest(head, names)}"
        )
    if name in _OFFERED:
        return _OFFERED[name]
    for prefix, provider in _FAMILIES.items():
        if name.startswith(prefix):
            return provider, name
    known = {each: (each, provider.default) for each, provider in PROVIDERS.items()} | _OFFERED
    close = get_close_matches(name[:200], known, n=1)
    providers = f"The providers are {', '.join(names)}."
    hint = f"Did you mean {':'.join(known[close[0]])!r}?" if close else providers
    raise InvalidInput(f"Unknown model {head[:80]!r}: write it as provider:model. {hint}")


def provider_of(spec: str) -> str:
    return spec.partition(":")[0].strip().lower()


def model_override(flag: str | None = None) -> str | None:
    """The model that replaces every object's own: the flag's, or else the variable's."""
    return flag or os.environ.get(MODEL_VARIABLE, "").strip() or None

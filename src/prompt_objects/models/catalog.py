"""The providers and how a model is named. It imports nothing heavy, so any command may use it."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from prompt_objects.core.errors import InvalidInput, suggest


@dataclass(frozen=True)
class Provider:
    models: tuple[str, ...]
    """The ids on offer, the default first. Any other id is accepted too."""
    key_variable: str | None = None
    url_variable: str | None = None
    default_url: str | None = None

    @property
    def default(self) -> str:
        return self.models[0]

    def key(self, variables: Mapping[str, str]) -> str:
        return variables.get(self.key_variable or "", "").strip()

    def url(self, variables: Mapping[str, str]) -> str:
        return variables.get(self.url_variable or "", "").strip() or self.default_url or ""


# In the order in which they are tried when no model is named.
PROVIDERS: Mapping[str, Provider] = {
    "anthropic": Provider(
        (
            "claude-haiku-4-5",
            "claude-sonnet-4-6",
            "claude-opus-4-8",
            "claude-sonnet-4-5",
            "claude-opus-4",
        ),
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_BASE_URL",
        "https://api.anthropic.com",
    ),
    "openai": Provider(
        (
            "gpt-5.6-luna",
            "gpt-5.6-terra",
            "gpt-5.6-sol",
            "gpt-5.4-mini",
            "gpt-5.4-nano",
            "gpt-5.2",
            "gpt-4.1",
            "gpt-4.1-mini",
        ),
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        "https://api.openai.com/v1",
    ),
    "gemini": Provider(
        (
            "gemini-3.5-flash",
            "gemini-3.1-flash-lite",
            "gemini-3-flash-preview",
            "gemini-2.5-pro",
            "gemini-2.5-flash",
        ),
        "GEMINI_API_KEY",
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
    ),
    "openrouter": Provider(
        ("meta-llama/llama-3.3-70b-instruct",),
        "OPENROUTER_API_KEY",
        "OPENROUTER_BASE_URL",
        "https://openrouter.ai/api/v1",
    ),
    "compatible": Provider(("default",), "PROMPT_OBJECTS_API_KEY", "PROMPT_OBJECTS_BASE_URL"),
    "ollama": Provider(("llama3.2",), None, "OLLAMA_HOST", "http://127.0.0.1:11434"),
    "local": Provider(
        (
            "Qwen/Qwen3-4B-Instruct-2507",
            "HuggingFaceTB/SmolLM3-3B",
            "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        )
    ),
}

KEY_VARIABLES = frozenset(
    {provider.key_variable for provider in PROVIDERS.values() if provider.key_variable}
    # The providers' own tools read these too.
    | {"GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OLLAMA_API_KEY", "HF_TOKEN"}
)

_OFFERED = {
    model.lower(): (name, model)
    for name, provider in PROVIDERS.items()
    for model in provider.models
    if name != "compatible"
}
_FAMILIES = {"claude-": "anthropic", "gpt-": "openai", "gemini-": "gemini"}


def parse_model(spec: str) -> tuple[str, str]:
    """The provider and model id in `provider:model`, a bare provider or a bare well-known id."""
    head, colon, model = (part.strip() for part in spec.partition(":"))
    name = head.lower()
    if name in PROVIDERS:
        return name, model or PROVIDERS[name].default
    if colon:
        raise InvalidInput(
            f"Unknown provider {head[:80]!r}: a model is written as provider:model. "
            f"{suggest(head, PROVIDERS)}"
        )
    if name in _OFFERED:
        return _OFFERED[name]
    for prefix, provider in _FAMILIES.items():
        if name.startswith(prefix):
            return provider, name
    known = {each: (each, provider.default) for each, provider in PROVIDERS.items()} | _OFFERED
    close = get_close_matches(name[:200], known, n=1)
    providers = f"The providers are {', '.join(PROVIDERS)}."
    hint = f"Did you mean {':'.join(known[close[0]])!r}?" if close else providers
    raise InvalidInput(f"Unknown model {head[:80]!r}: write it as provider:model. {hint}")

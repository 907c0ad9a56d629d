"""Which of our settings a hosted model lacks, by pydantic-ai's profile of it."""

from collections.abc import Mapping
from typing import Any

from pydantic_ai.providers import infer_provider_class

from prompt_objects.core.model_settings import ModelSettings

NAMES_IN_THE_LIBRARY = {"gemini": "google", "vertex": "google-cloud"}
# These refuse or ignore `temperature` and `top_p`: always, or while they reason.
_NEVER_SAMPLED = ("anthropic_disallows_sampling_settings", "google_ignores_sampling_params")
_NOT_WHILE_REASONING = ("openai_supports_reasoning", "anthropic_restricts_sampling_with_thinking")


def profile_of(provider: str, model: str) -> Mapping[str, Any]:
    """It needs the provider's SDK, but no key."""
    known = infer_provider_class(NAMES_IN_THE_LIBRARY.get(provider, provider))
    return known.model_profile(model) or {}


def lacking(profile: Mapping[str, Any], settings: ModelSettings) -> list[str]:
    always_reasons = profile.get("thinking_always_enabled")
    can_reason = always_reasons or profile.get("supports_thinking")
    asked = settings.effort != "none" if settings.effort else None
    reasons = always_reasons or (
        profile.get("thinking_enabled_by_default") if asked is None else asked
    )
    lacks = set() if can_reason else {"effort"}
    if any(map(profile.get, _NEVER_SAMPLED + _NOT_WHILE_REASONING * bool(can_reason and reasons))):
        lacks |= {"temperature", "top_p"}
    elif settings.temperature is not None and profile.get(
        "anthropic_disallows_temperature_with_top_p"
    ):
        lacks.add("top_p")
    return [name for name in settings.given if name in lacks]

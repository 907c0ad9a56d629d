"""What a hosted model takes, by pydantic-ai's profile of it."""

import json
import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

from pydantic_ai.exceptions import UserError
from pydantic_ai.profiles.anthropic import anthropic_model_profile
from pydantic_ai.profiles.openai import openai_model_profile
from pydantic_ai.providers import infer_provider_class

from prompt_objects.core.model_settings import ModelSettings

_log = logging.getLogger(__name__)

Profile = Mapping[str, Any]

ANTHROPIC_VERSION = "2026-10-21"
"""Of its API. From this version on, no model takes `temperature` or `top_p`."""
NAMES_IN_THE_LIBRARY = {"gemini": "google", "vertex": "google-cloud"}
# These refuse or ignore `temperature` and `top_p`: always, or while they reason.
_NEVER_SAMPLED = ("anthropic_disallows_sampling_settings", "google_ignores_sampling_params")
_NOT_WHILE_REASONING = ("openai_supports_reasoning", "anthropic_restricts_sampling_with_thinking")


class AnswerSchema(NamedTuple):
    """The schema of an answer, in the form that a provider takes."""

    schema: dict[str, Any]
    strict: bool


def profile_of(provider: str, model: str) -> Profile:
    """It needs no key. For `anthropic` and `openai` it also spares us the import of an SDK."""
    profile: dict[str, Any]
    if provider == "openai":
        profile = dict(openai_model_profile(model))
    elif provider == "anthropic":
        # A gateway may go by Bedrock's ids, such as us.anthropic.claude-haiku-5-5.
        profile = dict(anthropic_model_profile(model.rpartition("anthropic.")[2]) or {})
        version = custom_headers(provider).get("anthropic-version", ANTHROPIC_VERSION)
        profile["anthropic_disallows_sampling_settings"] |= version >= ANTHROPIC_VERSION
    else:
        return _whole_profile(provider, model)
    with suppress(ImportError, AttributeError):  # The library does not promise to keep these.
        tables = import_module("pydantic_ai.providers._model_deprecations")
        profile["deprecation"] = getattr(tables, f"{provider.upper()}_MODEL_DEPRECATIONS").get(
            model
        )
    return profile


def _whole_profile(provider: str, model: str) -> Profile:
    known = infer_provider_class(NAMES_IN_THE_LIBRARY.get(provider, provider))
    return known.model_profile(model) or {}


def custom_headers(provider: str) -> dict[str, str]:
    """As the makers' SDKs read them: from a variable with a line `Name: value` for each."""
    lines = os.getenv(f"{provider.upper()}_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.split(":", 1) for line in lines if ":" in line)
    return {name.strip().lower(): value.strip() for name, value in pairs}


@lru_cache(maxsize=64)
def strict_schema(provider: str, model: str, schema: str) -> AnswerSchema | None:
    """None if the provider could not take it. The rules are in its SDK, which is slow to import."""
    transformer = _whole_profile(provider, model)["json_schema_transformer"]
    with suppress(UserError, ValueError):
        # OpenAI also takes a schema that does not meet its strict rules. Anthropic does not.
        walker = transformer(json.loads(schema), strict=provider == "anthropic" or None)
        return AnswerSchema(walker.walk(), walker.is_strict_compatible)
    return None


def warn_if_retiring(model_id: str, profile: Profile) -> None:
    if ending := profile.get("deprecation"):
        instead = ending.replacement or "a newer model"
        _log.warning("%s is being retired by its provider. Use %s.", model_id, instead)


def sampling(profile: Profile, settings: ModelSettings) -> dict[str, Any]:
    """`temperature` and `top_p`, if they are set and the model takes them."""
    asked = {"temperature": settings.temperature, "top_p": settings.top_p}
    asked = {name: value for name, value in asked.items() if value is not None}
    return {name: asked[name] for name in asked if name not in lacking(profile, settings)}


def lacking(profile: Profile, settings: ModelSettings) -> list[str]:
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

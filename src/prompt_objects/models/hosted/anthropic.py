"""Anthropic's Messages API, with automatic prompt caching."""

import re
from dataclasses import replace
from typing import Any

from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider

from prompt_objects.core.model_settings import Effort
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.models.http import HttpClient

_TRAITS = Traits("messages", flags_errors=True, schema_with_tools=True)
# The API knows these models only by another name.
_API_NAMES = {"claude-opus-4": "claude-opus-4-0"}
_VERSION = re.compile(r"claude-[a-z]+-(\d+)(?:-(\d{1,2})(?!\d))?")
_FIRST_TO_BIND = (5, 5)


def connect(endpoint: Endpoint, client: HttpClient) -> HostedModel:
    sdk = AsyncAnthropic(
        api_key=endpoint.key, base_url=endpoint.url, http_client=client, max_retries=0
    )
    settings = AnthropicModelSettings(anthropic_cache=True, anthropic_cache_instructions=True)
    traits = _TRAITS
    if _binds_thinking(endpoint.model):
        settings["anthropic_thinking"] = {
            "type": "adaptive",
            "block_binding": {"prefix_mismatch_behavior": "drop_block"},
        }
        traits = replace(traits, effort=_effort_beside_thinking)
    model = AnthropicModel(
        _API_NAMES.get(endpoint.model, endpoint.model),
        provider=AnthropicProvider(anthropic_client=sdk),
        # One mark for the whole request. Marks on messages would pile up in the cached history.
        profile={"supports_auto_cache": True},
        settings=settings,
    )
    return HostedModel(endpoint, model, traits)


def _binds_thinking(model: str) -> bool:
    """Such a model refuses its earlier thinking once the prompt, tools or history have changed.

    A self-edit or a summary changes them, so we ask it to drop that thinking instead. Older
    models refuse the request for this.
    """
    found = _VERSION.match(model)
    is_new = bool(found and (int(found[1]), int(found[2] or 0)) >= _FIRST_TO_BIND)
    profile = AnthropicProvider.model_profile(model) or {}
    return is_new or bool(profile.get("anthropic_binds_thinking_blocks"))


def _effort_beside_thinking(effort: Effort) -> dict[str, Any]:
    """Thinking stays on, as only then can stale blocks be dropped."""
    return {"anthropic_effort": "low" if effort in ("none", "minimal") else effort}

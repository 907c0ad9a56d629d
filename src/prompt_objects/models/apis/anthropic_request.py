"""Turns, tools and settings as a request to Anthropic's Messages API, with prompt caching."""

import re
from collections.abc import Iterator, Sequence

from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP, resolve_anthropic_effort

from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    Image,
    Reasoning,
    ResultsTurn,
    Text,
    Turn,
    UserTurn,
)
from prompt_objects.core.model import ModelRequest, Tool
from prompt_objects.core.model_settings import Effort
from prompt_objects.core.text import storable
from prompt_objects.models import portable
from prompt_objects.models.apis.request import Requests, content, given
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.settings import ANTHROPIC_VERSION, AnswerSchema, Profile, sampling
from prompt_objects.models.schemas import portable_schema
from prompt_objects.models.wire import Json

_CACHE = {"type": "ephemeral", "ttl": "5m"}
# The API knows these models only by another name.
_API_NAMES = {"claude-opus-4": "claude-opus-4-0"}
_VERSION = re.compile(r"claude-[a-z]+-(\d+)(?:-(\d{1,2})(?!\d))?")
_FIRST_TO_BIND = (5, 5)
_DROP_STALE = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
_BINDING_BETA = "thinking-binding-controls-2026-08-01"
_LEAST_BUDGET, _ROOM_TO_ANSWER, _USUAL_LIMIT = 1024, 4096, 16384
_CALL_ID = re.compile("[a-zA-Z0-9_-]+")


class AnthropicRequests(Requests):
    path, history_field = "v1/messages", "messages"

    def __init__(self, endpoint: Endpoint, profile: Profile) -> None:
        super().__init__(endpoint, profile)
        self.model = _API_NAMES.get(self.model, self.model)
        # Such a model refuses its earlier thinking once the prompt, tools or history have changed.
        # A self-edit or a summary changes them, so we ask it to drop that thinking instead. Older
        # models refuse the request for this.
        found = _VERSION.match(self.model)
        is_new = found and (int(found[1]), int(found[2] or 0)) >= _FIRST_TO_BIND
        self._binds_thinking = bool(is_new or profile.get("anthropic_binds_thinking_blocks"))

    def headers(self) -> dict[str, str]:
        headers = {"anthropic-version": ANTHROPIC_VERSION} | super().headers()
        if self._binds_thinking:
            betas = (headers.get("anthropic-beta"), _BINDING_BETA)
            headers["anthropic-beta"] = ",".join(filter(None, betas))
        return headers

    def _options(self, request: ModelRequest, system: str, schema: AnswerSchema | None) -> Json:
        thinking, effort = self._thinking(request.settings.effort)
        limit = self._limit(request.settings.max_tokens, budget := thinking.get("budget_tokens", 0))
        if _LEAST_BUDGET < limit <= budget and self.model.startswith("claude-"):
            thinking["budget_tokens"] = max(_LEAST_BUDGET, limit - _ROOM_TO_ANSWER)
        form = schema and {"type": "json_schema", "schema": schema.schema}
        return sampling(self._profile, request.settings) | given(
            max_tokens=limit,
            # One mark for the whole request. Marks on messages would pile up in the history.
            cache_control=_CACHE,
            thinking=thinking,
            output_config=given(format=form, effort=effort),
            tool_choice=request.tools and {"type": "auto"},
            system=system and [{"type": "text", "text": system, "cache_control": _CACHE}],
        )

    def _thinking(self, effort: Effort | None) -> tuple[Json, str | None]:
        """The fields `thinking` and `output_config.effort`."""
        has = self._profile.get
        if self._binds_thinking:  # Thinking stays on, as only then can stale blocks be dropped.
            return _DROP_STALE, "low" if effort in ("none", "minimal") else effort
        if effort is None:
            return {}, None
        if effort == "none" and has("thinking_always_enabled"):
            return ({"type": "adaptive"}, "low") if has("anthropic_supports_effort") else ({}, None)
        if effort == "none":
            return {"type": "disabled"} if has("thinking_enabled_by_default") else {}, None
        thinking: Json = {"type": "adaptive", "display": "summarized"}
        if not has("anthropic_supports_adaptive_thinking"):
            thinking |= {"type": "enabled", "budget_tokens": ANTHROPIC_THINKING_BUDGET_MAP[effort]}
        level = resolve_anthropic_effort(
            effort,
            supports_xhigh=has("anthropic_supports_xhigh_effort", False),
            supports_max=has("anthropic_supports_max_effort", True),
        )
        return thinking, level if has("anthropic_supports_effort") else None

    def _limit(self, asked: int | None, budget: int) -> int:
        """The API needs a limit on the reply, and refuses one that is over the model's own."""
        most: int | None = self._profile.get("anthropic_max_output_tokens")
        if asked:
            return min(asked, most or asked)
        is_old = self._profile.get("anthropic_rejects_max_tokens_beyond_context_window")
        return max(budget + _ROOM_TO_ANSWER, 0 if is_old else most or _USUAL_LIMIT)

    def _tool(self, tool: Tool) -> Json:
        name, schema = portable.tool_name(tool.name), portable_schema(tool.parameters)
        return {"name": name, "description": tool.description, "input_schema": schema}

    def _items(self, turn: Turn, is_own: bool, request: ModelRequest) -> Iterator[Json]:
        match turn:
            case UserTurn():
                yield {"role": "user", "content": _blocks(turn.text, turn.images, request)}
            case AssistantTurn():
                yield {"role": "assistant", "content": list(_from_the_model(turn, is_own))}
            case ResultsTurn():
                results = [
                    {
                        "type": "tool_result",
                        "tool_use_id": _call_id(each.call_id, is_own),
                        "content": _blocks(each.text, each.images, request),
                        "is_error": each.is_error,
                    }
                    for each in turn.results
                ]
                yield {"role": "user", "content": results}


def _from_the_model(turn: AssistantTurn, is_own: bool) -> Iterator[Json]:
    for part in turn.parts:
        match part:
            case Reasoning(echo={"id": "redacted_thinking", "signature": data}) if is_own:
                yield {"type": "redacted_thinking", "data": data}
            case Reasoning(echo={"signature": signature}) if is_own:
                yield {"type": "thinking", "thinking": part.text, "signature": signature}
            case Text() if part.text.strip():
                yield {"type": "text", "text": storable(part.text)}
            case Call():
                yield {
                    "type": "tool_use",
                    "id": _call_id(part.id, is_own),
                    "name": portable.tool_name(part.name),
                    "input": portable.arguments(part),
                }
    if not turn.calls and not turn.text.strip():
        yield {"type": "text", "text": portable.NOTHING}


def _call_id(id: str, is_own: bool) -> str:
    return id if is_own and _CALL_ID.fullmatch(id) else portable.call_id(id)


def _blocks(text: str, images: Sequence[Image], request: ModelRequest) -> list[Json]:
    text, shown = content(text, images, request)
    sources = ({"type": "base64", "media_type": kind, "data": data} for kind, data in shown)
    return [{"type": "text", "text": text}, *({"type": "image", "source": s} for s in sources)]

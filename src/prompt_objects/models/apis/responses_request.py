"""Turns, tools and settings as a request to OpenAI's Responses API.

OpenAI is asked to store nothing: reasoning comes back encrypted, for the journal.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import get_args

from pydantic_ai.exceptions import UserError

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
from prompt_objects.models.hosted.settings import AnswerSchema, Profile, sampling
from prompt_objects.models.schemas import portable_schema
from prompt_objects.models.wire import Json

_EFFORTS: tuple[Effort, ...] = get_args(Effort)
_LACKS_MINIMAL = re.compile(r"gpt-5\.[1-5]")
# These read `instructions` after the history, where the prompt cache could not keep them.
_PROMPT_GOES_IN_INPUT = re.compile(r"gpt-6\.[2-9]")
_ACCOUNT = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}


class ResponsesRequests(Requests):
    path, history_field = "responses", "input"

    def __init__(self, endpoint: Endpoint, profile: Profile) -> None:
        super().__init__(endpoint, profile)
        self._encrypts = bool(profile.get("openai_supports_encrypted_reasoning_content"))
        self._prompt_in_input = bool(_PROMPT_GOES_IN_INPUT.match(self.model))

    def headers(self) -> dict[str, str]:
        return (
            given(**{name: os.getenv(each) for name, each in _ACCOUNT.items()}) | super().headers()
        )

    def _options(self, request: ModelRequest, system: str, schema: AnswerSchema | None) -> Json:
        settings = request.settings
        keeps_context = self._profile.get("openai_responses_supports_reasoning_context")
        effort = settings.effort and self._nearest(settings.effort)
        options = given(
            include=self._encrypts and ["reasoning.encrypted_content"],
            reasoning=given(effort=effort, context=keeps_context and "all_turns"),
            max_output_tokens=settings.max_tokens,
            text=schema
            and {"format": {"type": "json_schema", "name": "answer", **schema._asdict()}},
            tool_choice=request.tools and "auto",
            instructions=not self._prompt_in_input and system,
        )
        return {"store": False} | sampling(self._profile, settings) | options

    def _nearest(self, effort: Effort) -> Effort | None:
        """The lowest level that the model has from `effort` up, or else its highest."""
        has = self._profile.get
        levels = has("openai_reasoning_efforts")
        if not has("supports_thinking"):
            return None
        if levels is None:
            if effort == "none" and has("thinking_always_enabled"):
                return None
            levels = set(_EFFORTS)
            if _LACKS_MINIMAL.match(self.model) or not has(
                "openai_supports_minimal_reasoning_effort"
            ):
                levels.remove("minimal")
            if not has("openai_supports_prompt_cache_breakpoints"):  # These came with `max`.
                levels.remove("max")
        at = _EFFORTS.index(effort)
        return next((each for each in _EFFORTS[at:] + _EFFORTS[::-1] if each in levels), None)

    def _opening(self, system: str) -> list[Json]:
        return [{"role": "system", "content": system}] if system and self._prompt_in_input else []

    def _tool(self, tool: Tool) -> Json:
        schema = portable_schema(tool.parameters)
        with suppress(UserError):  # OpenAI will judge it, and `SpareTools` act on a refusal.
            schema = self._profile["json_schema_transformer"](schema, strict=False).walk()
        named = {"name": portable.tool_name(tool.name), "description": tool.description}
        return {"type": "function", **named, "parameters": schema, "strict": False}

    def _items(self, turn: Turn, is_own: bool, request: ModelRequest) -> Iterator[Json]:
        match turn:
            case UserTurn():
                yield {"role": "user", "content": _input(turn.text, turn.images, request)}
            case AssistantTurn():
                yield from self._from_the_model(turn, is_own)
            case ResultsTurn():
                for each in turn.results:
                    yield {
                        "type": "function_call_output",
                        "call_id": each.call_id if is_own else portable.call_id(each.call_id),
                        "output": _input(each.text, each.images, request),
                    }

    def _from_the_model(self, turn: AssistantTurn, is_own: bool) -> list[Json]:
        items: list[Json] = []
        for part in turn.parts:
            echo: Json = (is_own and part.echo) or {}
            details: Json = echo.get("details", {})
            # An item's id ties it to the reasoning before it, which only some models get back.
            id = self._encrypts and echo.get("id")
            match part:
                case Reasoning() if id or "raw_content" in details:
                    _add_reasoning(items, part.text, echo, self._encrypts)
                case Reasoning() if echo and part.text:
                    items.append(
                        {"role": "assistant", "content": f"<think>\n{part.text}\n</think>"}
                    )
                case Text() if part.text.strip() or echo:
                    phase = self._profile.get("openai_supports_phase") and details.get("phase")
                    _add_text(items, storable(part.text), id, given(phase=phase))
                case Call():
                    arguments = portable.arguments(part)
                    call = {
                        "type": "function_call",
                        "call_id": part.id if is_own else portable.call_id(part.id),
                        "name": portable.tool_name(part.name),
                        "arguments": json.dumps(
                            arguments, ensure_ascii=False, separators=(",", ":")
                        ),
                    }
                    items.append(call | given(id=id, namespace=details.get("namespace")))
        if not turn.calls and not turn.text.strip():
            items.append({"role": "assistant", "content": portable.NOTHING})
        return items


def _add_reasoning(items: list[Json], summary: str, echo: Json, encrypts: bool) -> None:
    """An item is stored as a part for each paragraph of its summary. The first has the rest."""
    if not (items and items[-1].get("id") == echo["id"]):
        encrypted = echo.get("signature") if encrypts else None
        if not (encrypted or summary or "details" in echo):
            return
        items.append(
            {"type": "reasoning", "id": echo["id"], "summary": [], "encrypted_content": encrypted}
        )
    if summary:
        items[-1]["summary"].append({"type": "summary_text", "text": summary})
    if raw := echo.get("details", {}).get("raw_content"):
        items[-1]["content"] = [{"type": "reasoning_text", "text": each} for each in raw]


def _add_text(items: list[Json], text: str, id: object, phase: Json) -> None:
    if not id:
        items.append({"role": "assistant", "content": text} | phase)
        return
    if not (items and items[-1].get("id") == id):
        message = {"type": "message", "role": "assistant", "id": id, "status": "completed"}
        items.append(message | {"content": []})
    items[-1]["content"].append({"type": "output_text", "text": text, "annotations": []})
    items[-1] |= phase


def _input(text: str, images: Sequence[Image], request: ModelRequest) -> str | list[Json]:
    text, shown = content(text, images, request)
    pictures = [
        {"type": "input_image", "image_url": f"data:{kind};base64,{data}", "detail": "auto"}
        for kind, data in shown
    ]
    return [{"type": "input_text", "text": text}, *pictures] if pictures else text

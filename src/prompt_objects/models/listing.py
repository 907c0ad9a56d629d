"""Asks a provider which models it has."""

import asyncio
import json
import re
from dataclasses import dataclass, replace

from prompt_objects.models import failures
from prompt_objects.models.direct import DirectClient, explained
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.wire import Json

_OWN_SERVER_SECONDS, _HOSTED_SECONDS = 3, 8
_NOT_FOR_CHAT = re.compile(
    r"embed|moderation|whisper|tts|transcribe|audio|realtime|image|dall-e|sora|guard|ocr"
    r"|^(davinci|babbage)|^gpt-3.5-turbo-instruct|:batch$"
)


@dataclass(frozen=True)
class _Route:
    path: str = "models"
    field: str = "data"
    id: str = "id"
    key_header: str | None = None
    headers: tuple[tuple[str, str], ...] = ()


_HOSTED = {
    "anthropic": _Route(
        "v1/models?limit=1000",
        key_header="x-api-key",
        headers=(("anthropic-version", "2023-06-01"),),
    ),
    "openai": _Route(),
    "gemini": _Route("v1beta/models?pageSize=1000", "models", "name", "x-goog-api-key"),
    "openrouter": _Route(),
    "deepseek": _Route(),
    "groq": _Route("openai/v1/models"),
    "mistral": _Route("v1/models"),
}
_OLLAMA = _Route("api/tags", "models", "name")


def can_list(server: Endpoint) -> bool:
    """The clouds list their models on other hosts, and under other permissions."""
    return server.provider in _HOSTED or server.known.client in ("chat", "ollama")


async def served_models(server: Endpoint, client: DirectClient) -> list[str]:
    """The ids of the models that can chat: a hosted provider's newest first, else in its order."""
    is_hosted = server.provider in _HOSTED
    route = _HOSTED.get(server.provider) or (_OLLAMA if server.provider == "ollama" else _Route())
    if route.key_header:
        headers = ((route.key_header, server.key), *route.headers)
        asked = replace(server, key="", headers=headers)
    else:
        asked = server
    with explained(server):
        async with (
            asyncio.timeout(_HOSTED_SECONDS if is_hosted else _OWN_SERVER_SECONDS),
            client.request(asked, route.path) as response,
        ):
            status, text = response.status, await response.text(errors="replace")
        if status == 404 and server.lacks_v1:
            raise failures.outage(server, "HTTP 404; most servers' addresses end in /v1")
        if status >= 300:
            if is_hosted or status in (401, 403):
                raise failures.refusal(server, status, text)
            raise failures.outage(server, f"HTTP {status}")
        body = json.loads(text)
        listed: list[Json] = body if isinstance(body, list) else body[route.field] or []
        if not is_hosted:
            return [str(each[route.id]) for each in listed if not _only_embeds(each)]
        listed.sort(key=lambda each: -(each.get("created") or 0))
        ids = (str(each[route.id]).removeprefix("models/") for each in listed if _chats(each))
        return [id for id in dict.fromkeys(ids) if not _NOT_FOR_CHAT.search(id)]


def _only_embeds(listed: object) -> bool:
    described = str(listed).lower()
    return "embed" in described or "bert'" in described


def _chats(listed: Json) -> bool:
    """By what Gemini, OpenRouter and Mistral each say of a model."""
    return (
        "generateContent" in listed.get("supportedGenerationMethods", ["generateContent"])
        and "tools" in (listed.get("supported_parameters") or ["tools"])
        and (listed.get("capabilities") or {}).get("completion_chat") is not False
    )

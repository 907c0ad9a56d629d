"""Asks a server of one's own which models it has."""

import asyncio
import json

from prompt_objects.models.direct import BAD_ANSWERS, DirectClient
from prompt_objects.models.endpoint import Endpoint


async def served_models(server: Endpoint, client: DirectClient) -> list[str]:
    """The ids of the models that can chat, in the server's order."""
    is_ollama = server.provider == "ollama"
    path, field, id = ("api/tags", "models", "name") if is_ollama else ("models", "data", "id")
    try:
        async with asyncio.timeout(3), client.request(server, path) as response:
            if response.status == 404 and not (is_ollama or server.url.endswith("/v1")):
                raise server.outage("HTTP 404; most servers' addresses end in /v1")
            if response.status >= 300:
                raise server.outage(f"HTTP {response.status}")
            listed = json.loads(await response.read())[field] or []
        return [each[id] for each in listed if not _only_embeds(each)]
    except BAD_ANSWERS as error:
        raise server.outage(error) from error


def _only_embeds(listed: object) -> bool:
    described = str(listed).lower()
    return "embed" in described or "bert'" in described

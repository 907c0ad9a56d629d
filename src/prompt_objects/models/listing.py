"""Asks a server of one's own which models it has."""

import httpx2

from prompt_objects.models.endpoint import Endpoint


async def served_models(server: Endpoint, client: httpx2.AsyncClient) -> list[str]:
    """The ids of the models that can chat, in the server's order."""
    is_ollama = server.provider == "ollama"
    path, field, id = ("api/tags", "models", "name") if is_ollama else ("models", "data", "id")
    headers = {"authorization": f"Bearer {server.key}"} if server.key else {}
    try:
        response = await client.get(f"{server.url}/{path}", headers=headers, timeout=3)
        listed = response.raise_for_status().json()[field] or []
        return [each[id] for each in listed if not _only_embeds(each)]
    except (httpx2.HTTPError, ValueError, LookupError, TypeError) as error:
        raise server.outage(error) from error


def _only_embeds(listed: object) -> bool:
    described = str(listed).lower()
    return "embed" in described or "bert'" in described

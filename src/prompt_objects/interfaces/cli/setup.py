"""Choosing a model."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prompt_objects.runtime.environment import Environment


async def ensure_model(env: "Environment", po_name: str | None) -> None:
    await env.host.choose_model(None if po_name is None else env.registry.object(po_name))

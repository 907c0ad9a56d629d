"""Choosing a model."""

from prompt_objects.models.pool import Models


async def make_ready(models: Models, spec: str) -> None:
    await models.get(spec)

"""A plug-in with one of each: a primitive, a service, a provider and a template."""

import os
from pathlib import Path

from prompt_objects import Context, primitive, provider, service, template

STOCK = {"anvil": 3, "rocket skates": 0}


@primitive(repeatable=True)
def in_stock(item: str) -> int:
    """How many of an item the warehouse has."""
    return STOCK.get(item.lower(), 0)


@service(interval="10m")
async def note_sold_out(ctx: Context) -> None:
    """Keep the list of sold-out items where every object can read it."""
    await ctx.env_data.put("sold_out", [item for item, count in STOCK.items() if not count])


@provider(models=["small", "large"], key_env="ACME_API_KEY")
def acme(model: str, key: str):
    # Imported here, because every command that opens the environment loads this module.
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    url = os.environ.get("ACME_URL", "http://localhost:8000/v1")
    return OpenAIChatModel(model, provider=OpenAIProvider(base_url=url, api_key=key))


shop = template(Path(__file__).parent / "shop", "A clerk who knows Acme's stock")

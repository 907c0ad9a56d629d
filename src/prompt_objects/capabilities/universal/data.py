"""`env_data`: the values that all objects of a workspace share."""

from typing import Any

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.core.capability import Policy
from prompt_objects.core.errors import NotFound, suggest
from prompt_objects.core.primitive import primitive, with_policy
from prompt_objects.core.views import DataEntry

# Not repeatable, so that the calls of one reply see each other's writes in order.
_writes = with_policy(Policy(guarded=False, journaled=True), resource="env_data:{key}")


async def _existing(ctx: CallContext, key: str) -> DataEntry:
    if entry := await ctx.env_data.entry(key):
        return entry
    keys = [each.key for each in await ctx.env_data.list()]
    raise NotFound(f"There is no key {key!r}. {suggest(key, keys)}")


@_writes
async def set_env_data(
    ctx: CallContext, key: str, value: Any, short_description: str | None = None
) -> str:
    """Store any JSON value in the lasting memory that all objects share."""
    await ctx.env_data.put(key, value, short_description)
    return f"Stored {key!r}."


@_writes
async def store_env_data(
    ctx: CallContext, key: str, value: Any, short_description: str | None = None
) -> Any:
    """Store any JSON value in the lasting memory that all objects share."""
    return await set_env_data(ctx, key, value, short_description)


@_writes
async def update_env_data(
    ctx: CallContext, key: str, value: Any = None, short_description: str | None = None
) -> Any:
    """Change the value or the description of a key that exists."""
    entry = await _existing(ctx, key)
    return await set_env_data(ctx, key, entry.value if value is None else value, short_description)


@primitive(repeatable=True, resource="env_data:{key}")
async def get_env_data(ctx: CallContext, key: str) -> Any:
    """Read a shared value."""
    value = (await _existing(ctx, key)).value
    return "null" if value is None else value


@primitive(repeatable=True)
async def list_env_data(
    ctx: CallContext, prefix: str = "", include_values: bool = False
) -> list[dict[str, Any]]:
    """List shared keys."""
    shown = {"key", "short_description", "stored_by"} | ({"value"} if include_values else set())
    return [entry.model_dump(include=shown) for entry in await ctx.env_data.list(prefix)]


@_writes
async def delete_env_data(ctx: CallContext, key: str) -> str:
    """Delete a shared value."""
    if not await ctx.env_data.delete(key):
        await _existing(ctx, key)
    return f"Deleted {key!r}."

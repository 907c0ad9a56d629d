"""Loading tools that an object holds but is not offered from the start."""

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.universal.growth_support import Names
from prompt_objects.core.capability import Result
from prompt_objects.core.primitive import primitive


@primitive(repeatable=True)
async def load_tools(
    ctx: CallContext, names: Names | None = None, search: str | None = None
) -> Result:
    """Load more tools, by name or by words to search for."""
    return await ctx.load_tools(names or (), search or "")

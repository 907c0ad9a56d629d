"""Showing a person a live page."""

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.core.capability import Policy
from prompt_objects.core.events import ArtifactMode
from prompt_objects.core.primitive import with_policy


@with_policy(Policy(guarded=False, journaled=True))
async def render_artifact(
    ctx: CallContext,
    title: str,
    html: str,
    mode: ArtifactMode = "replace",
    data_keys: list[str] | None = None,
) -> str:
    """Show HTML or a JSX App (React, Tailwind, no network). In it PromptObjects.send(text)
    messages you; PromptObjects.onData(fn) gives live env_data {key: value} for data_keys.
    """
    rendered = await ctx.render(title, html, mode, data_keys or ())
    return f"Rendered {rendered.title!r}, revision {rendered.revision}."

"""The notes on issues, and the dashboard that shows them as they change."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from prompt_objects import Context, primitive


@primitive(guarded=False, resource="dashboard")
async def note_issue(
    ctx: Context,
    number: int,
    title: str,
    kind: Literal["bug", "feature", "question", "spam"],
    priority: Literal["high", "medium", "low"],
    summary: str,
) -> str:
    """Keep a note on an issue, in place of any earlier one."""
    is_first = not await ctx.env_data.get("dashboard_shown")
    await ctx.env_data.put(
        f"issue:{number}",
        {
            "number": number,
            "title": title,
            "kind": kind,
            "priority": priority,
            "summary": summary,
            "noted_at": datetime.now(UTC).isoformat(timespec="seconds"),
        },
    )
    if is_first:
        await show_dashboard(ctx)
    return f"Noted #{number}."


@primitive(guarded=False, resource="dashboard")
async def show_dashboard(ctx: Context) -> str:
    """Show the live dashboard of issues."""
    page = Path(__file__).with_name("dashboard.jsx").read_text(encoding="utf-8")
    await ctx.render_artifact("Triage", page, data_keys=["issue:*", "digest"])
    await ctx.env_data.put("dashboard_shown", True)
    return "The dashboard is among the artifacts."

"""Starting other objects' runs without waiting, and collecting them later."""

from typing import Any

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.core.capability import Wait
from prompt_objects.core.errors import Denied, suggest
from prompt_objects.core.primitive import primitive
from prompt_objects.core.views import Run


def _report(run: Run) -> dict[str, Any]:
    keys = {"run_id", "po_name", "status", "error", "response" if run.output is None else "output"}
    return run.model_dump(include=keys, exclude_none=True)


@primitive(repeatable=True)
async def dispatch_po(ctx: CallContext, po_name: str, message: str) -> dict[str, str]:
    """Message one of your objects without waiting. Gives a run_id."""
    delegates = [name for name in ctx.caller.capabilities if name in ctx.definitions.objects]
    if po_name not in delegates:
        raise Denied(
            f"{po_name!r} is not an object that {ctx.caller.name} lists. "
            f"{suggest(po_name, delegates)}"
        )
    return {"run_id": await ctx.dispatch(po_name, message)}


@primitive(repeatable=True)
async def get_run_status(ctx: CallContext, run_id: str) -> dict[str, Any]:
    """Check on a dispatched run."""
    return _report(ctx.dispatched(run_id))


@primitive(repeatable=True)
async def join_runs(
    ctx: CallContext, run_ids: list[str], timeout: float | None = None
) -> list[dict[str, Any]] | Wait:
    """Wait for dispatched runs, at most `timeout` seconds."""
    runs = [ctx.dispatched(run_id) for run_id in run_ids]
    until = None if timeout is None else ctx.now() + timeout
    if ctx.resumed:
        until = ctx.resumed.until
    unfinished = tuple(run.run_id for run in runs if not run.ended)
    if unfinished and (until is None or ctx.now() < until):
        return Wait(run_ids=unfinished, until=until)
    return [_report(run) for run in runs]

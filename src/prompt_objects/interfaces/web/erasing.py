"""The route that erases. Its target is in the body, because addresses end up in logs."""

from fastapi import APIRouter
from pydantic import Field

from prompt_objects.core.views import Erasure
from prompt_objects.interfaces.web.routing import Body, Env

router = APIRouter(prefix="/api", tags=["operations"])


class NewErasure(Body):
    """Give one of the first three."""

    thread_id: str | None = None
    workspace_session_id: str | None = None
    text: str | None = None
    dry_run: bool = Field(False, description="Say what would go, and change nothing.")


@router.post("/erase")
async def erase(erasure: NewErasure, env: Env) -> Erasure:
    """Erase a thread with its delegations, a workspace, or a text wherever it stands, for good."""
    return await env.erase(
        thread_id=erasure.thread_id,
        workspace=erasure.workspace_session_id,
        text=erasure.text,
        dry_run=erasure.dry_run,
    )

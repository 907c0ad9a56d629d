"""Routes for what a tree changed in its working directory, and for undoing that."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.app import Changes, ChangeSummary, UndoReport
from prompt_objects.interfaces.web.routing import Body, Env

router = APIRouter(prefix="/api", tags=["runs"])


class NewUndo(Body):
    dry_run: bool = Field(False, description="Say what would happen, and change nothing.")
    force: bool = Field(False, description="Overwrite conflicts. Not for a redo.")
    paths: list[str] = Field([], max_length=1000, description="Only these files or folders.")


class ThreadChanges(BaseModel):
    changes: list[ChangeSummary]


@router.get("/threads/{thread_id}/changes")
def list_thread_changes(thread_id: str, env: Env) -> ThreadChanges:
    """The trees that began in this thread and changed working files, oldest first."""
    return ThreadChanges(changes=env.checkpoints.in_thread(thread_id))


@router.get("/runs/{run_id}/changes")
def get_run_changes(run_id: str, env: Env) -> Changes:
    """What the run's whole tree changed in its working directory, with the diffs."""
    return env.checkpoints.changes(run_id)


@router.post("/runs/{run_id}/undo")
async def undo_run(run_id: str, env: Env, undo: NewUndo | None = None) -> UndoReport:
    """Put back the files that the run's tree changed. Asked again, it writes nothing twice."""
    return await env.undo(run_id, **dict(undo or NewUndo()))


@router.post("/runs/{run_id}/redo")
async def redo_run(run_id: str, env: Env, redo: NewUndo | None = None) -> UndoReport:
    """Take an undo back."""
    return await env.undo(run_id, redo=True, **dict(redo or NewUndo()))

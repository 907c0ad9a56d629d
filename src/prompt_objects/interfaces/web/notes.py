"""Routes for a workspace's notes."""

from fastapi import APIRouter
from pydantic import Field

from prompt_objects.app import Listing, Paging, delete_note, write_note
from prompt_objects.core.notes import MOST_SHOWN
from prompt_objects.core.views import DEFAULT_WORKSPACE, Note
from prompt_objects.interfaces.web.data import SEEN, Deleted, InWorkspace, Key, SeenVersion
from prompt_objects.interfaces.web.routing import AnyCount, Body, Cursor, Env, Line

router = APIRouter(prefix="/api", tags=["notes"])


class Notes(Listing):
    """Once `characters` is over `limit`, models are shown only the keys."""

    notes: list[Note]
    characters: int
    limit: int


class NewNote(Body):
    text: str
    version: Line | None = Field(None, description=SEEN)


@router.get("/notes")
def list_notes(
    env: Env,
    workspace: InWorkspace = DEFAULT_WORKSPACE,
    count: AnyCount = None,
    cursor: Cursor = None,
) -> Notes:
    page = Paging(count, cursor)
    if not (notes := env.read.notes(workspace, page)):
        env.read.require_workspace(workspace)
    size = env.read.size_of_notes(workspace)
    return Notes(notes=notes, characters=size, limit=MOST_SHOWN, next_cursor=page.next_cursor)


@router.get("/notes/{key:path}")
def get_note(key: Key, env: Env, workspace: InWorkspace = DEFAULT_WORKSPACE) -> Note:
    return env.read.note(workspace, key)


@router.put("/notes/{key:path}")
async def put_note(
    key: Key, new: NewNote, env: Env, workspace: InWorkspace = DEFAULT_WORKSPACE
) -> Note:
    """The note becomes a person's, even with the same text, and so has no `outside`."""
    return await write_note(env, workspace, key, new.text, new.version)


@router.delete("/notes/{key:path}")
async def forget_note(
    key: Key, env: Env, workspace: InWorkspace = DEFAULT_WORKSPACE, version: SeenVersion = None
) -> Deleted:
    return Deleted(key=(await delete_note(env, workspace, key, version)).key)

"""Routes for workspaces and their `env_data`."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from prompt_objects.app import App, Listing, Paging
from prompt_objects.core.errors import NotFound
from prompt_objects.core.views import DEFAULT_WORKSPACE, DataEntry, Workspace
from prompt_objects.interfaces.web.routing import AnyCount, Body, Cursor, Env, Line

router = APIRouter(tags=["data"])

InWorkspace = Annotated[Line, Query(alias="workspace_session_id")]


class NewWorkspace(Body):
    id: str


class Workspaces(Listing):
    workspaces: list[Workspace]


class NewValue(Body):
    value: Any
    short_description: Line | None = None


class Entries(Listing):
    entries: list[DataEntry]


class Deleted(BaseModel):
    success: bool = True
    key: str


@router.get("/workspaces")
async def list_workspaces(env: Env, count: AnyCount = None, cursor: Cursor = None) -> Workspaces:
    """Oldest first. `default` is always among them."""
    if DEFAULT_WORKSPACE not in _workspaces(env):
        await env.create_workspace(DEFAULT_WORKSPACE)
    page = Paging(count, cursor)
    return Workspaces(workspaces=env.read.workspaces(page), next_cursor=page.next_cursor)


@router.post("/workspaces")
async def create_workspace(new: NewWorkspace, env: Env) -> Workspace:
    """One that exists already is given as it is."""
    await env.create_workspace(new.id)
    return _workspaces(env)[new.id]


@router.get("/env_data")
def list_data(
    env: Env,
    workspace: InWorkspace = DEFAULT_WORKSPACE,
    prefix: Line = "",
    count: AnyCount = None,
    cursor: Cursor = None,
) -> Entries:
    page = Paging(count, cursor)
    if not (entries := env.read.data(workspace, prefix, page)):
        env.read.require_workspace(workspace)
    return Entries(entries=entries, next_cursor=page.next_cursor)


@router.get("/env_data/{key:path}")
def get_data(key: Line, env: Env, workspace: InWorkspace = DEFAULT_WORKSPACE) -> DataEntry:
    if not (entry := env.read.data_entry(workspace, key)):
        raise _no_key(env, workspace, key)
    return entry


@router.put("/env_data/{key:path}")
async def put_data(
    key: Line, new: NewValue, env: Env, workspace: InWorkspace = DEFAULT_WORKSPACE
) -> DataEntry:
    """A workspace that is new is made. With no `short_description`, the old one stays."""
    await env.workspace_data(workspace).put(key, new.value, new.short_description)
    return get_data(key, env, workspace)


@router.delete("/env_data/{key:path}")
async def delete_data(key: Line, env: Env, workspace: InWorkspace = DEFAULT_WORKSPACE) -> Deleted:
    if not await env.workspace_data(workspace).delete(key):
        raise _no_key(env, workspace, key)
    return Deleted(key=key)


def _workspaces(env: App) -> dict[str, Workspace]:
    return {each.id: each for each in env.read.workspaces()}


def _no_key(env: App, workspace: str, key: str) -> NotFound:
    env.read.require_workspace(workspace)
    return NotFound(
        f"The workspace {workspace!r} has no key {key[:80]!r}. GET /api/env_data lists its keys."
    )

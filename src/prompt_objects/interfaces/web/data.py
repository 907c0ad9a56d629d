"""Routes for workspaces and their `env_data`."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field, model_validator

from prompt_objects.app import App, Listing, Paging, WorkspaceData
from prompt_objects.core.errors import NotFound
from prompt_objects.core.views import DEFAULT_WORKSPACE, DataEntry, Workspace, data_version
from prompt_objects.interfaces.web.json_text import json_text, parse_value
from prompt_objects.interfaces.web.routing import AnyCount, Body, Cursor, Env, Line

router = APIRouter(prefix="/api", tags=["data"])

InWorkspace = Annotated[Line, Query(alias="workspace_session_id")]
AsText = Annotated[bool, Query(description="Adds `version`, and the value as JSON `text`.")]
SEEN = "Of the value as it was seen, or empty if there was none. If it has changed since: 409."
SeenVersion = Annotated[Line | None, Query(description=SEEN)]
_LONGEST_LISTED = 200
_ONLY_IF_SET = Field(exclude_if=lambda value: value is None)


async def _key(
    key: Line, named: Annotated[Line, Query(description="For an empty KEY.")] = ""
) -> str:
    """Browsers take `.` and `..` out of a path, however they are escaped."""
    return key or named


Key = Annotated[str, Depends(_key)]


class NewWorkspace(Body):
    id: str


class Workspaces(Listing):
    workspaces: list[Workspace]


class NewValue(Body):
    value: Any = None
    text: str | None = Field(None, description="In place of `value`: JSON, or else plain text.")
    short_description: Line | None = None
    version: Line | None = Field(None, description=SEEN)

    @model_validator(mode="after")
    def _has_one_value(self) -> Self:
        if self.text is None and "value" not in self.model_fields_set:
            raise ValueError("`value` is required.")
        if self.text is not None and "value" in self.model_fields_set:
            raise ValueError("Give either `value` or `text`.")
        return self


class ShownEntry(DataEntry, frozen=True):
    """`text` is for JavaScript, which would round a long number in `value`. A listing cuts it."""

    version: Annotated[str | None, _ONLY_IF_SET] = None
    text: Annotated[str | None, _ONLY_IF_SET] = None


class Entries(Listing):
    entries: list[ShownEntry]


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
    as_text: AsText = False,
) -> Entries:
    page = Paging(count, cursor)
    if not (entries := env.read.data(workspace, prefix, page)):
        env.read.require_workspace(workspace)
    shown = [_shown(each, as_text, _LONGEST_LISTED) for each in entries]
    return Entries(entries=shown, next_cursor=page.next_cursor)


@router.get("/env_data/{key:path}")
def get_data(
    key: Key, env: Env, workspace: InWorkspace = DEFAULT_WORKSPACE, as_text: AsText = False
) -> ShownEntry:
    if not (entry := env.read.data_entry(workspace, key)):
        raise _no_key(env, workspace, key)
    return _shown(entry, as_text)


@router.put("/env_data/{key:path}")
async def put_data(
    key: Key, new: NewValue, env: Env, workspace: InWorkspace = DEFAULT_WORKSPACE
) -> ShownEntry:
    """A workspace that is new is made. With no `short_description`, the old one stays."""
    value = new.value if new.text is None else parse_value(new.text)
    await _data(env, workspace, new.version).put(key, value, new.short_description)
    return get_data(key, env, workspace, as_text=new.text is not None)


@router.delete("/env_data/{key:path}")
async def delete_data(
    key: Key,
    env: Env,
    workspace: InWorkspace = DEFAULT_WORKSPACE,
    version: SeenVersion = None,
) -> Deleted:
    if not await _data(env, workspace, version).delete(key):
        raise _no_key(env, workspace, key)
    return Deleted(key=key)


def _data(env: App, workspace: str, version: str | None) -> WorkspaceData:
    data = env.workspace_data(workspace)
    return data if version is None else data.seen_as(version)


def _shown(entry: DataEntry, as_text: bool, longest: int | None = None) -> ShownEntry:
    if not as_text:
        return ShownEntry(**vars(entry))
    version = data_version(entry.value, entry.short_description)
    return ShownEntry(**vars(entry), version=version, text=json_text(entry.value, longest))


def _workspaces(env: App) -> dict[str, Workspace]:
    return {each.id: each for each in env.read.workspaces()}


def _no_key(env: App, workspace: str, key: str) -> NotFound:
    env.read.require_workspace(workspace)
    return NotFound(
        f"The workspace {workspace!r} has no key {key[:80]!r}. GET /api/env_data lists its keys."
    )

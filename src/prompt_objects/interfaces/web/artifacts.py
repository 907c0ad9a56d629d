"""Routes for artifacts, their frames, and what a frame's host passes on from them."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, JsonValue

from prompt_objects.app import ArtifactHead, Listing, Paging
from prompt_objects.core.views import Run
from prompt_objects.interfaces.web.frame import frame_response
from prompt_objects.interfaces.web.routing import Body, Count, Cursor, Env, Line

router = APIRouter(tags=["artifacts"])

_LAST_REVISION = 2**31
InRevision = Annotated[int | None, Query(ge=1, le=_LAST_REVISION)]


class Artifact(ArtifactHead, frozen=True):
    html: str


class Artifacts(Listing):
    artifacts: list[Artifact]


class ArtifactHeads(Listing):
    artifacts: list[ArtifactHead]


class ArtifactRevisions(Listing):
    revisions: list[ArtifactHead]


class Action(BaseModel):
    """A message that the artifact sent. The run's `summary` is its text."""

    revision: int
    by_person: bool
    run: Run


class ArtifactActions(Listing):
    actions: list[Action]


class ArtifactDetail(Artifact, frozen=True):
    revisions: list[ArtifactHead] = Field(description="Newest first.")
    actions: list[Action] = Field(description="Newest first.")


class ArtifactData(BaseModel):
    data: dict[str, JsonValue]


class FromArtifact(Body):
    message: str
    revision: int | None = Field(None, ge=1, le=_LAST_REVISION, description="The one on show.")


class ArtifactMessage(FromArtifact):
    by_person: bool = Field(False, description="Whether the host page saw a click or a key.")
    client_request_id: str | None = None


class ArtifactValue(Body):
    key: Line
    value: Any
    revision: int | None = Field(None, ge=1, le=_LAST_REVISION, description="The one on show.")
    by_person: bool = Field(False, description="Whether the host page saw a click or a key.")


@router.get("/api/artifacts")
def list_artifacts(
    env: Env,
    count: Count = 200,
    cursor: Cursor = None,
    workspace_session_id: Line | None = None,
    po_name: Line | None = None,
) -> Artifacts:
    """Most recently rendered first."""
    page = Paging(count, cursor)
    heads = env.artifacts.latest(page, workspace_session_id, po_name)
    return Artifacts(
        artifacts=[Artifact(**dict(h), html=env.artifacts.html(h)) for h in heads],
        next_cursor=page.next_cursor,
    )


@router.get("/api/artifact_heads")
def list_artifact_heads(
    env: Env, count: Count = 200, cursor: Cursor = None, workspace_session_id: Line | None = None
) -> ArtifactHeads:
    """As `/api/artifacts`, without their `html`."""
    page = Paging(count, cursor)
    heads = env.artifacts.latest(page, workspace_session_id, None)
    return ArtifactHeads(artifacts=heads, next_cursor=page.next_cursor)


@router.get("/api/artifact_heads/by_object")
def list_last_of_each_object(env: Env, workspace_session_id: Line = "default") -> ArtifactHeads:
    """The revision that each object rendered last."""
    return ArtifactHeads(artifacts=env.artifacts.last_of_each_object(workspace_session_id))


@router.get("/api/artifacts/{artifact_id}")
def get_artifact(
    artifact_id: Line, env: Env, revision: InRevision = None, count: Count = 100
) -> ArtifactDetail:
    head = env.artifacts.head(artifact_id, revision)
    return ArtifactDetail(
        **dict(head),
        html=env.artifacts.html(head),
        revisions=list_revisions(artifact_id, env, count).revisions,
        actions=list_actions(artifact_id, env, count).actions,
    )


@router.get("/api/artifacts/{artifact_id}/revisions")
def list_revisions(
    artifact_id: Line, env: Env, count: Count = 100, cursor: Cursor = None
) -> ArtifactRevisions:
    """Newest first."""
    page = Paging(count, cursor)
    found = env.artifacts.revisions(env.artifacts.head(artifact_id), page)
    return ArtifactRevisions(revisions=found, next_cursor=page.next_cursor)


@router.get("/api/artifacts/{artifact_id}/actions")
def list_actions(
    artifact_id: Line, env: Env, count: Count = 100, cursor: Cursor = None
) -> ArtifactActions:
    """The messages that it sent, newest first."""
    page = Paging(count, cursor)
    found = [
        Action(revision=each.revision, by_person=each.by_person, run=env.run(each.run_id))
        for each in env.artifacts.actions(env.artifacts.head(artifact_id), page)
    ]
    return ArtifactActions(actions=found, next_cursor=page.next_cursor)


@router.get("/api/artifacts/{artifact_id}/data")
def get_artifact_data(artifact_id: Line, env: Env, revision: InRevision = None) -> ArtifactData:
    """The `env_data` values that its `data_keys` name."""
    return ArtifactData(data=env.artifacts.data(env.artifacts.head(artifact_id, revision)))


@router.post("/api/artifacts/{artifact_id}/data", status_code=204)
async def set_from_artifact(artifact_id: Line, new: ArtifactValue, env: Env) -> None:
    """Stores one of its `data_keys` that starts with `ui:`."""
    head = env.artifacts.head(artifact_id, new.revision)
    await env.artifacts.set(head, new.key, new.value, by_person=new.by_person)


@router.post("/api/artifacts/{artifact_id}/send", status_code=202)
async def send_from_artifact(artifact_id: Line, sent: ArtifactMessage, env: Env) -> Run:
    """To the object and thread that rendered the revision, from `artifact:TITLE`."""
    return await env.artifacts.send(
        env.artifacts.head(artifact_id, sent.revision),
        sent.message,
        by_person=sent.by_person,
        client_request_id=sent.client_request_id,
    )


@router.post("/api/artifacts/{artifact_id}/errors", status_code=204)
async def report_artifact_error(artifact_id: Line, error: FromArtifact, env: Env) -> None:
    """The object reads it before the next message in that thread."""
    await env.artifacts.report_error(env.artifacts.head(artifact_id, error.revision), error.message)


@router.delete("/api/artifacts/{artifact_id}", status_code=204)
async def delete_artifact(artifact_id: Line, env: Env) -> None:
    await env.artifacts.delete(env.artifacts.head(artifact_id))


@router.get("/frame/{artifact_id}/{revision}", response_class=HTMLResponse)
def get_frame(
    artifact_id: Line,
    revision: Annotated[int, Path(ge=1, le=_LAST_REVISION)],
    env: Env,
    request: Request,
) -> HTMLResponse:
    """The document for an iframe."""
    head = env.artifacts.head(artifact_id, revision)
    return frame_response(request.scope, head.title, env.artifacts.html(head))

"""Routes that read the journal for the Transcript, the Run Debugger and the Semantic Loom."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from prompt_objects.app import (
    EdgeKind,
    Forks,
    Hit,
    Listing,
    Loom,
    Paging,
    RunRef,
    StepDetail,
    Timeline,
    TitledThread,
    TranscriptPage,
)
from prompt_objects.core.views import Thread
from prompt_objects.interfaces.web.routing import Count, Cursor, Env, Line

router = APIRouter(prefix="/api", tags=["inspecting"])

EventId = Annotated[int | None, Query(ge=0, le=2**53)]

_IMAGES = {
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"RIFF": "image/webp",
}


class TitledThreads(Listing):
    sessions: list[TitledThread]


class Hits(Listing):
    hits: list[Hit]


class EdgeRuns(Listing):
    runs: list[RunRef]


@router.get("/sessions")
def list_all_threads(
    env: Env,
    count: Count = 200,
    cursor: Cursor = None,
    po_name: Line | None = None,
    workspace_session_id: Line | None = None,
    roots_only: bool = False,
) -> TitledThreads:
    """Most recently used first."""
    page = Paging(count, cursor)
    found = env.read.titled_threads(page, po_name, workspace_session_id, roots_only)
    return TitledThreads(sessions=found, next_cursor=page.next_cursor)


@router.get("/sessions/{thread_id}")
def get_thread_summary(thread_id: str, env: Env) -> Thread:
    return env.read.thread(thread_id)


@router.get("/sessions/{thread_id}/transcript")
def get_transcript(
    thread_id: str, env: Env, count: Count = 200, before: EventId = None, after: EventId = None
) -> TranscriptPage:
    """The last page, or the one before or after an event."""
    return env.read.transcript_page(thread_id, count, before, after)


@router.get("/search")
async def search_threads(
    q: Annotated[str, Query(max_length=1000)],
    env: Env,
    count: Count = 50,
    cursor: Cursor = None,
    po_name: Line | None = None,
    workspace_session_id: Line | None = None,
    ranked: bool = False,
) -> Hits:
    """Messages, replies, questions and answers with the phrase, in any case. Newest first.

    With `ranked`, the best matches of its words in one workspace, with any accents and endings.
    """
    page, search = Paging(count, cursor), env.read.ranked_search if ranked else env.read.search
    if ranked:
        await env.read.update_index()
    found = await run_in_threadpool(search, q, page, po_name or None, workspace_session_id or None)
    return Hits(hits=found, next_cursor=page.next_cursor)


@router.get("/blobs/{blob}", response_class=Response)
def get_blob(blob: Line, env: Env) -> Response:
    """A picture, or else plain text: never anything that a browser would run."""
    data = env.read.log.blob(blob)
    media_type = next((t for start, t in _IMAGES.items() if data.startswith(start)), "text/plain")
    return Response(data, media_type=media_type)


@router.get("/runs/{run_id}/timeline")
def get_timeline(run_id: str, env: Env) -> Timeline:
    """The steps of the whole tree that the run is in."""
    return env.read.timeline(run_id)


@router.get("/runs/{run_id}/forks")
def list_forks(run_id: str, env: Env) -> Forks:
    """The trees that were forked from the one that the run is in, oldest first."""
    return env.read.forks(run_id)


@router.get("/runs/{run_id}/steps/{step_id}")
def get_step(run_id: str, step_id: int, env: Env, context: bool = True) -> StepDetail:
    """Rebuilding the `context` reads the whole thread, so it can be left out."""
    return env.read.step_detail(run_id, step_id, context)


@router.get("/prompt_objects/{po_name}/loom")
def get_loom(
    po_name: Line, env: Env, count: Count = 40, workspace_session_id: Line | None = None
) -> Loom:
    """What the object has done, who delegates to it, and who shares its keys and artifacts.

    `count` is the most edges of each kind.
    """
    if not env.read.threads(1, po_name=po_name):
        env.registry.object(po_name)
    return env.read.loom(po_name, workspace_session_id, count)


@router.get("/prompt_objects/{po_name}/loom/runs")
def list_edge_runs(
    po_name: Line,
    kind: EdgeKind,
    target: Annotated[str, Query(max_length=4096, pattern=r"^[^\x00]*$")],
    env: Env,
    count: Count = 50,
    cursor: Cursor = None,
    workspace_session_id: Line | None = None,
) -> EdgeRuns:
    """Newest first."""
    page = Paging(count, cursor)
    found = env.read.edge_runs(po_name, kind, target, workspace_session_id, page)
    return EdgeRuns(runs=found, next_cursor=page.next_cursor)

"""Routes that search for a better prompt, apply it, and give the score at each commit."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from prompt_objects.app import Improvement, Listing, Paging, ScoredVersion, SearchPlan, SearchState
from prompt_objects.interfaces.web.routing import Body, Count, Cursor, Env, Line

router = APIRouter(prefix="/api", tags=["cases"])


class NewSearch(Body):
    examples: Line | None = Field(
        None, description="A table in the environment or its workdir. Default: the object's cases."
    )
    input: Line | None = Field(None, description="The table's column of messages.")
    expect: list[Line] = Field([], max_length=100, description="Its columns of right answers.")
    model: Line | None = None
    teacher: Line | None = None
    judge_model: Line | None = None
    max_calls: int | None = Field(None, ge=1, le=10**9)
    max_cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    seed: int = Field(0, ge=-(2**53), le=2**53)

    @property
    def options(self) -> dict[str, Any]:
        return self.model_dump(include={*NewSearch.model_fields}, exclude_defaults=True)


class WholeSearch(NewSearch):
    po_name: Line
    dry_run: bool = Field(False, description="Search and prove, but do not apply.")


class SearchChoice(Body):
    search_id: Line


class ScoredVersions(Listing):
    versions: list[ScoredVersion]


@router.post("/improve")
async def improve(search: WholeSearch, env: Env) -> Improvement:
    """Search, and commit a proved gain. 200 whether or not there is one: read `outcome`."""
    return await env.cases.searches.run(search.po_name, search.options, search.dry_run)


@router.post("/prompt_objects/{po_name}/search/plan")
async def plan_search(po_name: str, search: NewSearch, env: Env) -> SearchPlan:
    """Its rows and its cost. No model is called."""
    return await env.cases.searches.plan(po_name, search.options)


@router.post("/prompt_objects/{po_name}/search", status_code=202)
async def start_search(po_name: str, search: NewSearch, env: Env) -> SearchState:
    """It applies nothing. 409 if one is under way."""
    return await env.cases.searches.start(po_name, search.options)


@router.get("/prompt_objects/{po_name}/search")
async def get_search(po_name: str, env: Env) -> SearchState:
    """The one that is under way, or else the last."""
    return await env.cases.searches.state(po_name)


@router.delete("/prompt_objects/{po_name}/search", status_code=204)
async def stop_search(po_name: str, env: Env) -> None:
    """What it has scored is kept, so the same search goes on from there."""
    await env.cases.searches.stop(po_name)


@router.post("/prompt_objects/{po_name}/search/apply", status_code=202)
async def apply_search(po_name: str, choice: SearchChoice, env: Env) -> SearchState:
    """Run the cases again and commit, in the background. 409 if the file has changed."""
    return await env.cases.searches.apply(po_name, choice.search_id)


@router.get("/prompt_objects/{po_name}/scores")
def list_scores(po_name: str, env: Env, count: Count = 50, cursor: Cursor = None) -> ScoredVersions:
    """The commits to its file, newest first, each with the scores of that text."""
    page = Paging(count, cursor)
    versions = env.cases.of_objects.scores(po_name, page)
    return ScoredVersions(versions=versions, next_cursor=page.next_cursor)

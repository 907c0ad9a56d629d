"""Routes for what was spent, by day, object and model."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query

from prompt_objects.app import Listing, Paging, RunSpend, SpendBy, Spending
from prompt_objects.interfaces.web.routing import Count, Cursor, Env, Line

router = APIRouter(prefix="/api", tags=["spend"])

Days = Annotated[int, Query(ge=1, le=366, description="The last days in UTC, today included.")]


class RunsSpend(Listing):
    runs: list[RunSpend]


@router.get("/spend")
def get_spend(env: Env, by: SpendBy = "object", days: Days = 30) -> Spending:
    """Of every workspace. An object's row leaves out what its delegates used."""
    return env.read.spend.by_day(days, by)


@router.get("/spend/runs")
def list_spend_runs(
    env: Env,
    days: Days = 30,
    day: date | None = None,
    po_name: Line | None = None,
    model: Line | None = None,
    count: Count = 50,
    cursor: Cursor = None,
) -> RunsSpend:
    """The runs behind a sum, newest first. `day` is in place of `days`."""
    page = Paging(count, cursor)
    runs = env.read.spend.runs(page, days, day, po_name, model)
    return RunsSpend(runs=runs, next_cursor=page.next_cursor)

"""Routes for what keeps an environment running: timers, schedules, services, models, health."""

import asyncio
from contextlib import suppress
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.app import ProviderOffer, provider_offer
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.views import Run, Schedule, ServiceStatus, Timer
from prompt_objects.interfaces.web.routing import Env, Line

router = APIRouter(prefix="/api", tags=["operations"])


class Timers(BaseModel):
    timers: list[Timer]


class Schedules(BaseModel):
    schedules: list[Schedule]


class Services(BaseModel):
    services: list[ServiceStatus]


class Models(BaseModel):
    current: str | None = Field(description="For objects that name no model of their own.")
    providers: list[ProviderOffer]


@router.get("/timers")
def list_timers(env: Env) -> Timers:
    return Timers(timers=env.timers.list())


@router.post("/timers/{po_name}/run", status_code=202)
async def run_timer(po_name: str, env: Env) -> Run:
    """Tick now, whatever the schedule says."""
    return await env.timers.run(po_name)


@router.post("/timers/{po_name}/pause")
async def pause_timer(po_name: str, env: Env) -> Timer:
    return await env.timers.pause(po_name)


@router.post("/timers/{po_name}/resume")
async def resume_timer(po_name: str, env: Env) -> Timer:
    return await env.timers.resume(po_name)


@router.get("/schedules")
def list_schedules(env: Env, workspace_session_id: Line | None = None) -> Schedules:
    """Of one workspace or of all, soonest first."""
    return Schedules(schedules=env.schedules.list(workspace_session_id))


@router.delete("/schedules/{schedule_id}")
async def cancel_schedule(schedule_id: Line, env: Env) -> Schedule:
    """A run that it has started goes on."""
    return await env.schedules.cancel(schedule_id)


@router.get("/services")
def list_services(env: Env) -> Services:
    return Services(services=env.services())


@router.get("/diagnostics")
def get_diagnostics(env: Env) -> dict[str, Any]:
    """Counts, health and what takes the room, with no content."""
    return env.diagnostics()


@router.get("/models")
async def list_models(env: Env) -> Models:
    """Each provider that can be reached is asked which models it has."""
    known = env.models.pool.known()
    offers = await asyncio.gather(*(provider_offer(env.models, *each) for each in known.items()))
    current = None
    with suppress(PromptObjectsError):
        current = await env.models.choose(None)
    return Models(current=current, providers=offers)

"""Routes for what keeps an environment running: timers, services, models and its health."""

import asyncio
from contextlib import suppress
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.app.model_setup import is_installed, offered_models
from prompt_objects.core.errors import PromptObjectsError
from prompt_objects.core.providers import PROVIDERS, Provider
from prompt_objects.core.views import Run, ServiceStatus, Timer
from prompt_objects.features.automation.services import service_statuses
from prompt_objects.interfaces.web.routing import Env
from prompt_objects.runtime.host import Host

router = APIRouter(tags=["operations"])


class Timers(BaseModel):
    timers: list[Timer]


class Services(BaseModel):
    services: list[ServiceStatus]


class ProviderOffer(BaseModel):
    name: str
    models: list[str] = Field(description="Any other id is accepted too.")
    missing: str | None = Field(None, description="The variable that has to be set first.")
    problem: str | None = Field(None, description="Why it cannot be used now.")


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


@router.get("/services")
def list_services(env: Env) -> Services:
    return Services(services=service_statuses(env.host))


@router.get("/diagnostics")
def get_diagnostics(env: Env) -> dict[str, Any]:
    """Counts and health, with no content."""
    return env.diagnostics()


@router.get("/models")
async def list_models(env: Env) -> Models:
    """Each provider that can be reached is asked which models it has."""
    known = env.host.models.known()
    offers = await asyncio.gather(*(_offer(env.host, *each) for each in known.items()))
    current = None
    with suppress(PromptObjectsError):
        current = await env.host.choose_model(None)
    return Models(current=current, providers=offers)


async def _offer(host: Host, name: str, provider: Provider) -> ProviderOffer:
    is_own_server = provider.client in ("ollama", "chat")
    offer = ProviderOffer(name=name, models=[] if is_own_server else list(provider.models))
    variables = host.home.variables()
    if needed := provider.missing(variables):
        setup = ", or run `prompt_objects setup`" * (name in PROVIDERS)
        offer.missing, offer.problem = needed, f"Set {needed}{setup}."
    elif name in PROVIDERS and not is_installed(name):
        offer.problem = f"Install Prompt Objects with the extra `{name}`."
    elif provider.options and not any(map(variables.get, (*provider.secrets, *provider.options))):
        offer.problem = f"Set {provider.key_variable}, or {provider.options[0]} and log in."
    else:
        try:
            offer.models = await offered_models(host.models, name)
        except PromptObjectsError as error:
            offer.problem = str(error)
    return offer

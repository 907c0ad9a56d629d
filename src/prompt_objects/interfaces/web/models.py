"""Routes for choosing a model: the picker and the first run. A key is never sent back."""

from typing import Literal

from fastapi import APIRouter
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from prompt_objects.app import (
    LocalModels,
    ModelChoice,
    Served,
    SetupProgress,
    entered_variables,
    local_models,
    served_at,
)
from prompt_objects.interfaces.web.routing import Body, Env, Line

router = APIRouter(prefix="/api", tags=["models"])


class PickedModel(Body):
    model: Line | None = Field(description="`provider:model`. Null takes it out of the manifest.")


class Entered(Body):
    key: str | None = Field(None, max_length=4096)
    base_url: Line | None = Field(None, description="Another server does not get the saved key.")


class NewSetup(Entered):
    model: Line = Field(description="Naming a `local:` model agrees to its download.")


class OwnServer(Entered):
    provider: Literal["compatible", "ollama"]


@router.get("/model")
async def get_model(env: Env) -> ModelChoice:
    return await env.status.model()


@router.put("/model")
async def pick_model(picked: PickedModel, env: Env) -> ModelChoice:
    """Saved in the manifest."""
    await run_in_threadpool(env.files.set_model, picked.model)
    return await env.status.model()


@router.get("/setup")
async def get_setup(env: Env) -> SetupProgress:
    return env.setup.progress


@router.post("/setup", status_code=202)
async def start_setup(new: NewSetup, env: Env) -> SetupProgress:
    """As the `setup` command: test a model with one call, and save it for every environment.

    It also replaces any model that this environment's manifest names.
    """
    return env.setup.start(new.model, new.key or "", new.base_url or "", env.files.set_model)


@router.delete("/setup")
async def cancel_setup(env: Env) -> SetupProgress:
    """Stops the test, if one is under way. Nothing is saved."""
    return await env.setup.cancel()


@router.post("/setup/models")
async def list_served_models(server: OwnServer, env: Env) -> Served:
    """Asks a server of your own for its models. Nothing is saved."""
    entered = entered_variables(server.provider, server.key or "", server.base_url or "")
    return await served_at(server.provider, env.models.home, entered)


@router.get("/setup/local")
async def list_local_models() -> LocalModels:
    return await local_models()

"""Routes for choosing a model: the picker and the first run. A key is never sent back."""

from fastapi import APIRouter
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from prompt_objects.app import LocalModels, ModelChoice, SetupProgress, local_models
from prompt_objects.interfaces.web.routing import Body, Env, Line

router = APIRouter(tags=["models"])


class PickedModel(Body):
    model: Line | None = Field(description="`provider:model`. Null takes it out of the manifest.")


class NewSetup(Body):
    model: Line = Field(description="Naming a `local:` model agrees to its download.")
    key: str | None = Field(None, max_length=4096)
    base_url: Line | None = None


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
    """As the `setup` command: test a model with one call, and save it for every environment."""
    return env.setup.start(new.model, new.key or "", new.base_url or "")


@router.get("/setup/local")
async def list_local_models() -> LocalModels:
    return await local_models()

"""Routes for choosing a model: the picker and the first run. A key is never sent back."""

from fastapi import APIRouter
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool

from prompt_objects.app import model_setup as setup
from prompt_objects.app.status import ModelChoice
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.interfaces.web.definitions import Bench
from prompt_objects.interfaces.web.routing import Body, Line, Looking
from prompt_objects.models import local

router = APIRouter(tags=["models"])


class PickedModel(Body):
    model: Line | None = Field(description="`provider:model`. Null takes it out of the manifest.")


class NewSetup(Body):
    model: Line = Field(description="Naming a `local:` model agrees to its download.")
    key: str | None = Field(None, max_length=4096)
    base_url: Line | None = None


class LocalModels(BaseModel):
    installed: bool = Field(description="Whether the engine is. Without it, no size is known.")
    installable: bool = Field(description="Whether setting up a model would install it.")
    caveat: str
    models: list[setup.LocalChoice]


@router.get("/model")
async def get_model(overview: Looking) -> ModelChoice:
    return await overview.model()


@router.put("/model")
async def pick_model(picked: PickedModel, bench: Bench, overview: Looking) -> ModelChoice:
    """Saved in the manifest."""
    await run_in_threadpool(bench.set_model, picked.model)
    return await overview.model()


@router.get("/setup")
async def get_setup(overview: Looking) -> setup.SetupProgress:
    return overview.setup.progress


@router.post("/setup", status_code=202)
async def start_setup(new: NewSetup, overview: Looking) -> setup.SetupProgress:
    """As the `setup` command: test a model with one call, and save it for every environment."""
    return overview.setup.start(new.model, new.key or "", new.base_url or "")


@router.get("/setup/local")
async def list_local_models() -> LocalModels:
    is_installed = local.is_installed()
    unsized = [setup.LocalChoice(id=repo) for repo in PROVIDERS["local"].models]
    return LocalModels(
        installed=is_installed,
        installable=bool(setup.installer()),
        caveat=" ".join(setup.LOCAL_CAVEAT.split()),
        models=await setup.local_choices() if is_installed else unsized,
    )

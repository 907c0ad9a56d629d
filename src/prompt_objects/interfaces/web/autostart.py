"""Routes for starting this server at login."""

from fastapi import APIRouter
from pydantic import Field

from prompt_objects.app import AutostartState
from prompt_objects.interfaces.web.routing import Body, Env, Line

router = APIRouter(prefix="/api", tags=["settings"])


class AutostartOptions(Body):
    port: int | None = Field(None, ge=1, le=65535, description="By default, this server's.")
    workdir: Line | None = None


@router.get("/autostart")
def get_autostart(env: Env) -> AutostartState:
    return env.autostart.state()


@router.put("/autostart")
def enable_autostart(options: AutostartOptions, env: Env) -> AutostartState:
    """As this server is running, the service first starts at the next login."""
    return env.autostart.enable(options.port, options.workdir)


@router.delete("/autostart")
def remove_autostart(env: Env) -> AutostartState:
    """If this server is the service, it goes on until it is stopped."""
    return env.autostart.remove()

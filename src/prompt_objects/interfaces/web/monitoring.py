"""Routes for a load balancer and for Prometheus. The two probes tell nothing, and need no token."""

from fastapi import APIRouter, Request, Response

from prompt_objects.core.errors import PromptObjectsError, log
from prompt_objects.interfaces.web.failures import failure
from prompt_objects.interfaces.web.routing import Env

router = APIRouter(include_in_schema=False)

PROBES = ("/healthz", "/readyz")


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process answers. Restarting it would not mend a database that is down."""
    return {"status": "ok"}


@router.get("/readyz", response_model=None)
async def readiness(env: Env, request: Request) -> dict[str, str] | Response:
    if env.presence.draining and not env.presence.files.loss:
        return failure(503, "This process is stopping.")
    try:
        await env.check_ready()
    except PromptObjectsError as error:
        # Its whole text names hosts and files, so it goes to the log, and not at every probe.
        if str(error) != getattr(request.app.state, "unready", None):
            log.error("Not ready. %s", error)
        request.app.state.unready = str(error)
        what = "Temporal" if str(error).startswith("Temporal") else "The journal"
        return failure(503, f"{what} is not available. The log says why.")
    request.app.state.unready = None
    return {"status": "ready"}


@router.get("/metrics")
def metrics(env: Env, request: Request) -> Response:
    body, media_type = env.metrics(request.headers.get("accept", ""))
    return Response(body, media_type=media_type)

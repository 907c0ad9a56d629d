"""Routes for what was approved with `always`."""

from fastapi import APIRouter

from prompt_objects.app import Listing, Paging
from prompt_objects.core.views import Grant
from prompt_objects.interfaces.web.routing import AnyCount, Cursor, Env, Line

router = APIRouter(prefix="/api", tags=["grants"])


class Grants(Listing):
    grants: list[Grant]


@router.get("/grants")
def list_grants(env: Env, count: AnyCount = None, cursor: Cursor = None) -> Grants:
    """Oldest first."""
    page = Paging(count, cursor)
    return Grants(grants=env.read.grants(page), next_cursor=page.next_cursor)


@router.delete("/grants/{grant_id}")
async def revoke_grant(grant_id: Line, env: Env) -> Grant:
    """What it allowed asks again from now on."""
    return await env.revoke_grant(grant_id)

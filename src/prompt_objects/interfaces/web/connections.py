"""Routes for what `connect` does with channels. Signing in to an MCP server is in `settings`."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.app import ChannelForm, Connection
from prompt_objects.core.channels import ChannelError
from prompt_objects.core.errors import Denied, InvalidInput
from prompt_objects.core.views import Pairing
from prompt_objects.interfaces.web.routing import Body, Env, Line

router = APIRouter(prefix="/api", tags=["settings"])


class Connections(BaseModel):
    connections: list[Connection]


class ChannelValues(Body):
    to: Line | None = None
    values: dict[Line, Annotated[str, Field(max_length=4096)]] = Field(
        {}, description="By setting. For a secret one, the token itself."
    )
    owners: list[Line] = Field([], max_length=100, description="To add, with no pairing.")


class LoggedIn(BaseModel):
    account: str


class PairingState(BaseModel):
    owner: str | None = Field(None, description="Who sent the code.")
    ended: str | None = Field(None, description="Why nobody can any more.")


class Disconnected(BaseModel):
    note: str


@router.get("/connections")
def list_connections(env: Env) -> Connections:
    """Every channel, and each MCP server that can be signed in to."""
    return Connections(connections=[*env.connections.list()])


@router.get("/connections/{name}")
def get_channel_form(name: Line, env: Env) -> ChannelForm:
    return env.connections.form(name)


@router.put("/connections/{name}")
async def connect_channel(name: Line, given: ChannelValues, env: Env) -> LoggedIn:
    """Logs in, and only if that works, saves. What is left out stays as it is."""
    try:
        account = await env.connections.connect(name, given.to, given.values, given.owners)
    except ChannelError as error:
        raise InvalidInput(str(error)) from None
    return LoggedIn(account=account)


@router.delete("/connections/{name}")
async def disconnect(name: Line, env: Env) -> Disconnected:
    """Removes a channel and its saved secrets, or signs out of an MCP server."""
    return Disconnected(note=await env.connections.remove(name))


@router.post("/connections/{name}/pairing")
async def start_pairing(name: Line, env: Env) -> Pairing:
    """Any earlier code stops working."""
    pairing = await env.channels.start_pairing(name)
    await env.channels.until_listening(name)
    return pairing


@router.get("/connections/{name}/pairing")
def get_pairing(name: Line, env: Env) -> PairingState:
    try:
        return PairingState(owner=env.channels.paired(name))
    except Denied as error:
        return PairingState(ended=str(error))


@router.delete("/connections/{name}/pairing", status_code=204)
async def stop_pairing(name: Line, env: Env) -> None:
    await env.channels.stop_pairing(name)

"""Routes for the manifest as a form. It is read and saved through /source, as any definition is."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.app import FilledForm, Section, fill_form, sections
from prompt_objects.core.mcp_servers import REDIRECT_PORT, McpStatus, OAuthClient
from prompt_objects.interfaces.web.definitions import FileText
from prompt_objects.interfaces.web.routing import Body, Env, Line

router = APIRouter(prefix="/api", tags=["settings"])


class SettingsForm(BaseModel):
    sections: list[Section]
    trusted: bool = Field(description="If not, servers and grants are off, whatever is saved.")
    kept_at: str | None = Field(description="For a plain folder: the file, which has no history.")


class FieldChange(Body):
    keys: list[Line] = Field(min_length=1, max_length=3, description='As ["limits", "cost_usd"].')
    typed: FileText | None = Field(description='For an entry, "" adds it and null removes it.')


class SettingsDraft(Body):
    text: FileText
    changes: list[FieldChange] = Field([], max_length=200)


class McpServers(BaseModel):
    servers: list[McpStatus]


class SignInStart(Body):
    client_id: str = Field("", description="For a service that registers no clients by itself.")
    client_secret: str = ""
    port: int = Field(REDIRECT_PORT, ge=1, le=65535, description="Of that client's redirect.")


class Redirect(Body):
    address: str = Field(max_length=16_000, description="Where the browser ended up.")


@router.get("/settings")
def get_settings_form(env: Env) -> SettingsForm:
    location = env.location
    outside = location.manifest.parent != location.root
    kept_at = str(location.manifest) if outside else None
    return SettingsForm(sections=sections(), trusted=location.trusted, kept_at=kept_at)


@router.post("/settings/fill")
def fill_settings_form(draft: SettingsDraft, env: Env) -> FilledForm:
    """A draft of the manifest after these changes, and its problems. Nothing is written."""
    return fill_form(env, draft.text, [(tuple(each.keys), each.typed) for each in draft.changes])


@router.get("/settings/mcp_servers")
async def list_mcp_servers(env: Env) -> McpServers:
    """Those in force, as this process last saw them."""
    return McpServers(servers=env.mcp.statuses())


@router.post("/settings/mcp_servers/{name}/try")
async def try_mcp_server(name: Line, env: Env) -> McpStatus:
    """Starts a saved server. A draft's is never started, nor one of an untrusted environment."""
    return await env.mcp.try_out(name)


@router.post("/settings/mcp_servers/{name}/sign_in")
async def start_mcp_sign_in(name: Line, start: SignInStart, env: Env) -> McpStatus:
    """Open `sign_in_url` in a browser. On the server's machine, its redirect ends the sign-in."""
    client = None
    if start.client_id or start.client_secret:
        client = OAuthClient.of(start.client_id, start.client_secret, start.port)
    await env.mcp.sign_ins.start(name, client, start.port)
    return env.mcp.status(name)


@router.post("/settings/mcp_servers/{name}/sign_in/redirect")
async def finish_mcp_sign_in(name: Line, redirect: Redirect, env: Env) -> McpStatus:
    """For a browser on another machine, whose redirect does not reach this one."""
    await env.mcp.sign_ins.paste(name, redirect.address)
    return await env.mcp.try_out(name)


@router.post("/settings/mcp_servers/{name}/sign_in/cancel")
async def cancel_mcp_sign_in(name: Line, env: Env) -> McpStatus:
    """An earlier sign-in stays."""
    await env.mcp.sign_ins.stop(name)
    return env.mcp.status(name)

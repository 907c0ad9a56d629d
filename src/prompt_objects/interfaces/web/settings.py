"""Routes for the manifest as a form. It is read and saved through /source, as any definition is."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.app import FilledForm, Section, fill_form, sections
from prompt_objects.core.mcp_servers import McpStatus
from prompt_objects.interfaces.web.definitions import FileText
from prompt_objects.interfaces.web.routing import Body, Env, Line

router = APIRouter(tags=["settings"])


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

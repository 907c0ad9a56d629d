"""Routes by which a person changes definitions and arranges the Floor."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.app import (
    OFFERED,
    Box,
    Layout,
    Offer,
    Source,
    version_of,
)
from prompt_objects.core.events import CapabilityKind
from prompt_objects.interfaces.web.objects import Problems
from prompt_objects.interfaces.web.routing import Body, Env, Line

router = APIRouter(prefix="/api", tags=["definitions"])

# For text that is sent back. With a length, pydantic also refuses half of a character.
FileText = Annotated[str, Field(max_length=1024 * 1024)]


class Draft(Body):
    path: Line
    text: str


class Revision(Draft):
    version: str = Field(description="Of the file that the text was made from.")
    summary: Line | None = Field(None, description="The commit's subject.")
    check: Line = Field("", description="The `summary` of /source/check, for the commit.")
    base: str | None = Field(None, description="The text of `version`, to merge what came since.")


class Paths(BaseModel):
    paths: list[str]


class Validated(Problems):
    cautions: list[str] = Field(description="What to know before saving, such as of a new name.")


class Edits(Body):
    path: Line
    base: FileText
    mine: FileText
    theirs: FileText


class Merged(BaseModel):
    """Both hold every edit that fits. Where two conflict, each has that of its own side."""

    mine: str
    theirs: str
    diff: str = Field(description="From `theirs` to `mine`. Empty if nothing conflicts.")


class NewObject(Body):
    name: Line
    description: Line = ""
    prompt: str = ""
    capabilities: list[Line] = Field([], max_length=1000)


class CapabilityOffer(Offer):
    kind: CapabilityKind
    guarded: bool
    held: bool
    path: str | None = Field(description="The file of a learned primitive.")


class Capabilities(BaseModel):
    capabilities: list[CapabilityOffer]


class Moves(Body):
    stations: dict[Line, Box | None] = Field(max_length=10_000)


@router.get("/source")
def get_source(path: Line, env: Env) -> Source:
    return env.files.open(path)


@router.get("/source/paths")
def list_sources(env: Env) -> Paths:
    return Paths(paths=env.files.paths())


@router.post("/source/validate")
def validate_source(draft: Draft, env: Env) -> Validated:
    """Nothing is written, and no code runs."""
    files, path, text = env.files, draft.path, draft.text
    return Validated(problems=files.problems(path, text), cautions=files.cautions(path, text))


@router.post("/source/merge")
def merge_source(edits: Edits, env: Env) -> Merged:
    """Merge two edits of `base`. Nothing is written."""
    merged = env.files.merge(edits.path, edits.base, edits.mine, edits.theirs)
    return Merged(mine=merged.mine, theirs=merged.theirs, diff=merged.diff)


@router.post("/source")
def create_source(draft: Draft, env: Env) -> Source:
    """The file of an object or a learned primitive. 409 if it exists."""
    return env.files.save_new(draft.path, draft.text)


@router.put("/source")
def save_source(new: Revision, env: Env) -> Source:
    """409 if the file has changed since `version` and no merge fits; 400 if it would not load."""
    return env.files.save(new.path, new.text, new.version, new.summary, new.check, new.base)


@router.delete("/source", status_code=204)
def delete_source(path: Line, version: Line, env: Env) -> None:
    env.files.delete(path, version)


@router.post("/prompt_objects")
def create_object(new: NewObject, env: Env) -> Source:
    return env.files.create(new.name, new.description, new.prompt, new.capabilities)


@router.delete("/prompt_objects/{po_name}", status_code=204)
def delete_object(po_name: str, env: Env) -> None:
    """Its threads stay, and reverting the commit brings it back."""
    po = env.registry.object(po_name)
    env.files.delete(po.path, version_of(po.source))


@router.get("/capabilities")
def list_capabilities(env: Env, po_name: str | None = None) -> Capabilities:
    """All that exist, each job under one name. `held` says whether the object may call it."""
    registry = env.registry
    held = registry.held(registry.object(po_name)) if po_name else {}
    learned = registry.definitions.learned
    return Capabilities(
        capabilities=[
            CapabilityOffer(
                **vars(found.tool),
                kind=kind,
                guarded=found.policy.guarded,
                held=name in held,
                path=learned[name].path if kind == "learned" else None,
            )
            for name in registry.names()
            if (found := registry.find(name)) and (kind := registry.kind(name))
            if kind != "universal" or name in OFFERED
        ]
    )


@router.put("/prompt_objects/{po_name}/capabilities/{name}")
def add_capability(po_name: str, name: str, env: Env) -> Source:
    return env.files.set_capability(po_name, name, held=True)


@router.delete("/prompt_objects/{po_name}/capabilities/{name}")
def remove_capability(po_name: str, name: str, env: Env) -> Source:
    return env.files.set_capability(po_name, name, held=False)


@router.get("/layout")
def get_layout(env: Env) -> Layout:
    return env.read.layout()


@router.patch("/layout")
async def change_layout(moves: Moves, env: Env) -> Layout:
    """Stations that are left out stay where they are; null forgets one's place."""
    return await env.move_stations(moves.stations)

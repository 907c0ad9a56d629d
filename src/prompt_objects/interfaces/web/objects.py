"""Routes that describe the environment, its objects and its primitives."""

from collections.abc import Mapping
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import Problem, PromptObject
from prompt_objects.core.views import ObjectState, Thread
from prompt_objects.interfaces.web.routing import Env
from prompt_objects.interfaces.web.threads import THREADS_LISTED, current_thread

router = APIRouter(tags=["objects"])


class About(BaseModel):
    name: str
    path: str
    prompt_object_count: int
    primitive_count: int
    manifest: dict[str, Any]


class Described(BaseModel):
    name: str
    description: str


class Offer(Described):
    parameters: dict[str, Any] = Field(description="A JSON schema.")


class ObjectBasics(Described):
    status: ObjectState
    capabilities: list[Offer]


class ObjectSummary(ObjectBasics):
    session_count: int


class ObjectDetail(ObjectBasics):
    universal_capabilities: list[Offer]
    prompt: str
    config: dict[str, Any] = Field(description="The frontmatter.")
    session_id: str | None = Field(description="The thread that `…/message` would continue.")
    sessions: list[Thread]
    history_length: int


class Objects(BaseModel):
    prompt_objects: list[ObjectSummary]


class Primitives(BaseModel):
    primitives: list[Described]


class Problems(BaseModel):
    problems: list[Problem]


@router.get("/environment")
def get_environment(env: Env) -> About:
    registry = env.registry
    manifest = registry.definitions.manifest
    return About(
        name=env.location.name,
        path=str(env.location.root),
        prompt_object_count=len(registry.definitions.objects),
        primitive_count=len(_primitives(registry)),
        manifest=manifest.model_dump(exclude_defaults=True),
    )


@router.get("/prompt_objects")
def list_objects(env: Env) -> Objects:
    registry, read = env.registry, env.journal.read
    states, counts = read.object_states(), read.thread_counts()
    summaries = [
        ObjectSummary(**_basics(registry, po, states), session_count=counts.get(name, 0))
        for name, po in sorted(registry.definitions.objects.items())
    ]
    return Objects(prompt_objects=summaries)


@router.get("/prompt_objects/{po_name}")
def get_object(po_name: str, env: Env) -> ObjectDetail:
    registry, read = env.registry, env.journal.read
    po = registry.object(po_name)
    offered = [tool.name for tool in registry.offered(po)]
    current = current_thread(env, po.name)
    return ObjectDetail(
        **_basics(registry, po, read.object_states()),
        universal_capabilities=[
            _offer(registry, name) for name in offered if registry.kind(name) == "universal"
        ],
        prompt=po.body,
        config=dict(po.config),
        session_id=current.id if current else None,
        sessions=read.threads(THREADS_LISTED, po_name=po.name),
        history_length=current.message_count if current else 0,
    )


@router.get("/primitives")
def list_primitives(env: Env) -> Primitives:
    registry = env.registry
    return Primitives(primitives=[_offer(registry, name) for name in _primitives(registry)])


@router.get("/problems")
def list_problems(env: Env) -> Problems:
    """What is wrong in the environment's definitions."""
    return Problems(problems=env.host.problems(max_age=0))


def _primitives(registry: Registry) -> list[str]:
    return [name for name in registry.names() if registry.kind(name) not in ("object", "universal")]


def _basics(
    registry: Registry, po: PromptObject, states: Mapping[str, ObjectState]
) -> dict[str, Any]:
    return {
        "name": po.name,
        "description": po.description,
        "status": states.get(po.name, "idle"),
        "capabilities": [_offer(registry, name) for name in po.capabilities],
    }


def _offer(registry: Registry, name: str) -> Offer:
    if not (found := registry.find(name)):
        return Offer(name=name, description="There is no such capability.", parameters={})
    return Offer(name=name, description=found.tool.description, parameters=found.tool.parameters)

"""Routes that describe the environment, its objects and its primitives."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from prompt_objects.app import (
    Described,
    ObjectDetail,
    Objects,
    Registry,
    Whereabouts,
    describe_capability,
    describe_object,
    describe_objects,
    whereabouts_of,
)
from prompt_objects.core.definitions import Problem
from prompt_objects.interfaces.web.routing import Env, Line

router = APIRouter(prefix="/api", tags=["objects"])


class About(BaseModel):
    name: str
    path: str
    prompt_object_count: int
    primitive_count: int
    manifest: dict[str, Any]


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
    return describe_objects(env)


@router.get("/prompt_objects/{po_name}")
def get_object(po_name: str, env: Env) -> ObjectDetail:
    return describe_object(env, po_name)


@router.get("/prompt_objects/{po_name}/whereabouts")
def get_whereabouts(po_name: Line, env: Env) -> Whereabouts:
    """What depends on an object and, if it is not there, what became of it."""
    return whereabouts_of(env.location, env.registry, env.files, po_name)


@router.get("/primitives")
def list_primitives(env: Env) -> Primitives:
    registry = env.registry
    return Primitives(
        primitives=[describe_capability(registry, name) for name in _primitives(registry)]
    )


@router.get("/problems")
def list_problems(env: Env) -> Problems:
    """What is wrong in the environment's definitions."""
    return Problems(problems=env.problems.all(max_age=0))


def _primitives(registry: Registry) -> list[str]:
    return [name for name in registry.names() if registry.kind(name) not in ("object", "universal")]

"""Objects and threads as REST and MCP both describe them. The field names are public JSON keys."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from prompt_objects.app.app import App
from prompt_objects.app.queries import THREADS_LISTED
from prompt_objects.capabilities.registry import Registry
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.views import ObjectState, Thread


class Listing(BaseModel):
    next_cursor: str | None = Field(
        default=None, exclude_if=lambda cursor: not cursor, description="Only if there is more."
    )


class Threads(Listing):
    sessions: list[Thread]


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
    on_demand: list[str] = Field(
        description="The universals that a model loads when it needs them."
    )
    prompt: str
    config: dict[str, Any] = Field(description="The frontmatter.")
    session_id: str | None = Field(description="The thread that `…/message` would continue.")
    sessions: list[Thread]
    history_length: int


class Objects(BaseModel):
    prompt_objects: list[ObjectSummary]


def describe_objects(env: App) -> Objects:
    registry, read = env.registry, env.read
    states, counts = read.object_states(), read.thread_counts()
    summaries = [
        ObjectSummary(**_basics(registry, po, states), session_count=counts.get(name, 0))
        for name, po in sorted(registry.definitions.objects.items())
    ]
    return Objects(prompt_objects=summaries)


def describe_object(env: App, po_name: str) -> ObjectDetail:
    registry, read = env.registry, env.read
    po = registry.object(po_name)
    offered = [tool.name for tool in (*registry.offered(po), *registry.deferred(po))]
    current = read.current_thread(po.name)
    return ObjectDetail(
        **_basics(registry, po, read.object_states()),
        universal_capabilities=[
            describe_capability(registry, name)
            for name in offered
            if registry.kind(name) == "universal"
        ],
        on_demand=[tool.name for tool in registry.deferred(po)],
        prompt=po.body,
        config=dict(po.config),
        session_id=current.id if current else None,
        sessions=read.threads(THREADS_LISTED, po_name=po.name),
        history_length=current.message_count if current else 0,
    )


def _basics(
    registry: Registry, po: PromptObject, states: Mapping[str, ObjectState]
) -> dict[str, Any]:
    return {
        "name": po.name,
        "description": po.description,
        "status": states.get(po.name, "idle"),
        "capabilities": [describe_capability(registry, name) for name in po.capabilities],
    }


def describe_capability(registry: Registry, name: str) -> Offer:
    if not (found := registry.find(name)):
        return Offer(name=name, description="There is no such capability.", parameters={})
    return Offer(name=name, description=found.tool.description, parameters=found.tool.parameters)

"""The universals by which objects create, gain and give up capabilities."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from pydantic.json_schema import SkipJsonSchema

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.universal.growth_cases import add_case, run_cases
from prompt_objects.capabilities.universal.growth_primitives import (
    create_primitive,
    delete_primitive,
    modify_primitive,
    request_primitive,
)
from prompt_objects.capabilities.universal.growth_prompts import modify_prompt
from prompt_objects.capabilities.universal.growth_support import (
    Names,
    check_known,
    check_new_name,
    edit_of,
    grant,
    plans_change,
    target_of,
)
from prompt_objects.capabilities.universal.growth_verify import verify_primitive
from prompt_objects.core.capability import Change, Edit
from prompt_objects.core.errors import InvalidInput, NotFound, suggest
from prompt_objects.core.primitive import Primitive, primitive
from prompt_objects.core.text import one_line
from prompt_objects.environment.formats.editing import (
    new_object,
    with_explicit_capabilities,
    without_capability,
)

_PRIMITIVES = ("stdlib", "custom", "learned", "mcp")


def _plain_kind(value: object) -> str:
    """The Ruby gem says prompt_object."""
    return str(value).lower().removeprefix("prompt_")


@plans_change
async def create_capability(
    ctx: CallContext,
    type: Annotated[Literal["object", "primitive"], BeforeValidator(_plain_kind)],
    name: str,
    description: str,
    body: str | None = None,
    capabilities: Names | None = None,
    code: str | None = None,
    identity: SkipJsonSchema[str] = "",
    behavior: SkipJsonSchema[str] = "",
    ruby_code: SkipJsonSchema[str] = "",
    parameters_schema: SkipJsonSchema[Any] = None,
    reason: SkipJsonSchema[str] = "",
) -> Any:
    """Make a capability that you can call at once. For judgement, an object: `body` is its prompt.
    For exact work, a primitive: `code` defines a typed Python function called `name`. It is
    sandboxed (basic stdlib, no I/O), but may call your capabilities as functions that return str.
    """
    if type == "primitive":
        if ruby_code and not code:
            raise InvalidInput(f"Primitives are Python here. Give `code` that defines {name}().")
        return await create_primitive(ctx, name, description, code or "", reason=reason)
    check_new_name(ctx, name)
    check_known(ctx, capabilities or ())
    sections = {"Identity": identity, "Behavior": behavior}
    parts = [body or "", *(f"## {title}\n\n{text}" for title, text in sections.items() if text)]
    prompt = "\n\n".join(parts).strip() or description.strip()
    if not prompt or prompt.startswith("---"):
        raise InvalidInput("Give the prompt as `body`, with no frontmatter: that is made for you.")
    maker = target_of(ctx, "self")
    settings: dict[str, Any] = {
        "name": name,
        "description": " ".join(description.split()),
        "capabilities": list(dict.fromkeys(capabilities or ())),
    }
    # What the maker keeps to, its helpers do: a private model, say, or few universals.
    for key in ("universals", "model", "fallback_models"):
        if (value := getattr(maker, key)) is not None:
            settings[key] = value
    file = Edit(path=ctx.definitions.object_path(name), old=None, new=new_object(settings, prompt))
    return Change(
        edits=(file, *grant(maker, name)),
        summary=f"Create the object {name}",
        result=f"Created {name}. Call it with a `message`.",
        reason=reason or description,
    )


@plans_change
async def add_capability(
    ctx: CallContext, capability: str, target: str = "self", reason: SkipJsonSchema[str] = ""
) -> Change | str:
    """Give an object a primitive or an object that exists."""
    po = target_of(ctx, target)
    check_known(ctx, [capability])
    if capability in ctx.registry.held(po):
        return f"{po.name} already has {capability}."
    return Change(
        edits=grant(po, capability),
        summary=f"Add {capability} to {po.name}",
        result=f"{po.name} can now call {capability}.",
        reason=reason,
    )


@plans_change
async def remove_capability(
    ctx: CallContext, capability: str, target: str = "self", reason: SkipJsonSchema[str] = ""
) -> Change:
    """Take a capability from an object."""
    po = target_of(ctx, target)
    if capability not in po.capabilities:
        raise NotFound(
            f"{po.name} does not list {one_line(capability, 70)!r}. "
            f"{suggest(capability, po.capabilities)}"
        )
    return Change(
        edits=(edit_of(po, without_capability(with_explicit_capabilities(po), capability)),),
        summary=f"Remove {capability} from {po.name}",
        result=f"{po.name} no longer has {capability}.",
        reason=reason,
    )


@primitive(repeatable=True)
async def list_capabilities(
    ctx: CallContext,
    type: Annotated[Literal["all", "primitives", "objects"], BeforeValidator(_plain_kind)] = "all",
    name: str | None = None,
) -> str:
    """List what exists, or show one by `name` with its prompt or code."""
    if name:
        check_known(ctx, [name])
        defined = ctx.definitions.objects.get(name) or ctx.definitions.learned.get(name)
        return _describe(ctx, name, in_full=True) + (f"\n\n{defined.source}" if defined else "")
    kinds = {"primitives": _PRIMITIVES, "objects": ("object",), "all": ("object", *_PRIMITIVES)}
    return _listing(ctx, kinds[type])


@plans_change
async def add_primitive(ctx: CallContext, primitive: str) -> Any:
    """Give yourself a primitive that exists."""
    return await add_capability(ctx, primitive)


@primitive(repeatable=True)
async def list_primitives(
    ctx: CallContext, filter: Literal["available", "active", "stdlib", "custom"] = "available"
) -> str:
    """List the primitives that exist, or with `active`, those that you have."""
    kinds = {"stdlib": ("stdlib",), "custom": ("custom", "learned")}.get(filter, _PRIMITIVES)
    return _listing(ctx, kinds, only_held=filter == "active")


def _listing(ctx: CallContext, kinds: tuple[str, ...], *, only_held: bool = False) -> str:
    known = ctx.registry
    names = sorted(known.held(target_of(ctx, "self"))) if only_held else known.names()
    lines = [_describe(ctx, name) for kind in kinds for name in names if known.kind(name) == kind]
    return "\n".join(lines) or "There are none."


def _describe(ctx: CallContext, name: str, *, in_full: bool = False) -> str:
    known = ctx.registry
    capability = known.find(name)
    assert capability
    tool, notes = capability.tool, [str(known.kind(name))]
    if name in known.held(target_of(ctx, "self")):
        notes.append("you have it")
    elif capability.policy.guarded:
        notes.append("needs approval")
    description = tool.description if in_full else one_line(tool.description, 120)
    parameters = ", ".join(tool.parameters.get("properties", ()))
    return f"{name}({parameters}) [{', '.join(notes)}] {description}"


OFFERED: tuple[Primitive, ...] = (
    create_capability,
    add_capability,
    remove_capability,
    list_capabilities,
    modify_primitive,
    delete_primitive,
    verify_primitive,
    request_primitive,
    modify_prompt,
    add_case,
    run_cases,
)

ALIASES: dict[Primitive, Primitive] = {
    create_primitive: create_capability,
    add_primitive: add_capability,
    list_primitives: list_capabilities,
}
"""The Ruby gem's other names, each with the universal that does the same job."""

"""Writing, changing, deleting and asking for primitives."""

import ast
import keyword
import re
import textwrap
from typing import Any

from pydantic.json_schema import SkipJsonSchema

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.sandbox import PYTHON_NOTES, check_source
from prompt_objects.capabilities.stdlib.bounds import advice
from prompt_objects.capabilities.universal.growth_support import (
    check_new_name,
    edit_of,
    grant,
    plans_change,
    target_of,
)
from prompt_objects.core.capability import Change, Edit, Question, Wait
from prompt_objects.core.definitions import LearnedPrimitive
from prompt_objects.core.errors import Denied, InvalidInput, NotFound, suggest
from prompt_objects.core.text import one_line
from prompt_objects.environment.files import FileError, check_size
from prompt_objects.environment.formats.editing import without_capability
from prompt_objects.environment.formats.frontmatter import unix_lines
from prompt_objects.environment.formats.learned import (
    DESCRIPTION,
    description_node,
    parse_learned,
    parse_source,
)

_FENCED = re.compile(r"\s*```\w*\n(.*)```\s*", re.DOTALL)


@plans_change
async def create_primitive(
    ctx: CallContext,
    name: str,
    description: str,
    code: str,
    parameters_schema: SkipJsonSchema[Any] = None,
    reason: SkipJsonSchema[str] = "",
) -> Change:
    """Make a primitive: `code` defines a typed, sandboxed Python function called `name`."""
    check_new_name(ctx, name)
    if keyword.iskeyword(name):
        raise InvalidInput(f"{name!r} is a keyword of Python. Choose another name.")
    path = ctx.definitions.learned_path(name)
    file = Edit(path=path, old=None, new=await _source(path, code, description))
    to_test = advice(ctx, ", or test it with verify_primitive")
    return Change(
        edits=(file, *grant(target_of(ctx, "self"), name)),
        summary=f"Create the primitive {name}",
        result=f"Created {name}. You can call it now{to_test}.",
        reason=reason or description,
    )


@plans_change
async def modify_primitive(
    ctx: CallContext,
    name: str,
    code: str,
    description: str | None = None,
    reason: str | None = None,
    parameters_schema: SkipJsonSchema[Any] = None,
) -> Change | str:
    """Replace the code of a primitive that an object wrote."""
    old = _learned(ctx, name)
    source = await _source(old.path, code, description, fallback=old.description)
    if source == old.source:
        return f"{name} already has that code."
    return Change(
        edits=(Edit(path=old.path, old=old.source, new=source),),
        summary=f"Modify the primitive {name}",
        result=f"Changed {name}.",
        reason=reason or "",
    )


@plans_change
async def delete_primitive(
    ctx: CallContext,
    primitive: str,
    confirm: SkipJsonSchema[bool] = True,
    reason: SkipJsonSchema[str] = "",
) -> Change:
    """Delete a primitive that an object wrote."""
    old = _learned(ctx, primitive)
    if not confirm:
        raise InvalidInput(f"{primitive} was not deleted, as `confirm` is false.")
    holders = [po for po in ctx.definitions.objects.values() if primitive in po.capabilities]
    revoked = [edit_of(po, without_capability(po.source, primitive)) for po in holders]
    return Change(
        edits=(Edit(path=old.path, old=old.source, new=None), *revoked),
        summary=f"Delete the primitive {primitive}",
        result=f"Deleted {primitive}. No object lists it any more.",
        reason=reason,
    )


@plans_change
async def request_primitive(
    ctx: CallContext,
    name: str,
    reason: str,
    description: str | None = None,
    suggested_code: str | None = None,
    parameters_schema: SkipJsonSchema[Any] = None,
) -> Change | Wait | str:
    """Ask a person for a primitive, one that exists or a new one."""
    known, caller = ctx.registry, target_of(ctx, "self")
    if name in known.held(caller):
        return f"You have {name} and can call it."
    if known.kind(name):
        change = Change(
            edits=grant(caller, name),
            summary=f"Add {name} to {caller.name}",
            result=f"You can now call {name}.",
        )
    elif suggested_code:
        change = await create_primitive(ctx, name, description or "", suggested_code)
    else:
        return await _ask_for_one(ctx, name, description or "", reason)
    return change.model_copy(update={"reason": reason, "always_ask": True})


async def _ask_for_one(ctx: CallContext, name: str, description: str, reason: str) -> Wait | str:
    check_new_name(ctx, name)
    question = Question(
        question=f"{ctx.caller.name} asks for a primitive {name}, which does not exist. "
        "Write it in primitives/ and then approve, or answer with what to do instead.",
        options=("approve", "refuse"),
        detail=f"{description}\nIts reason: {reason}".strip(),
    )
    answer = await ctx.ask(question)
    if isinstance(answer, Wait):
        return answer
    instead = advice(
        ctx, "If they agreed, write it yourself with create_capability.", "Go on without it."
    )
    return f"The person answered {answer!r}, and there is still no {name}. {instead}"


def _learned(ctx: CallContext, name: str) -> LearnedPrimitive:
    if learned := ctx.definitions.learned.get(name):
        return learned
    if ctx.registry.kind(name) == "object":
        instead = advice(ctx, "Change it with modify_prompt.", "Ask a person to change it.")
        raise InvalidInput(f"{name} is an object. {instead}")
    if ctx.registry.kind(name):
        raise Denied(
            f"A person wrote {name}, so no object may change or delete it. "
            "Make your own under another name."
        )
    raise NotFound(
        f"No object has written a primitive {one_line(name, 70)!r}. "
        f"{suggest(name, ctx.definitions.learned)}"
    )


async def _source(path: str, code: str, description: str | None, fallback: str = "") -> str:
    """The file's text. The description goes last, so that the code's line numbers hold."""
    code = unix_lines(code)
    source = textwrap.dedent(fenced[1] if (fenced := _FENCED.fullmatch(code)) else code)
    source = source.rstrip() + "\n"
    try:
        check_size(source.encode(errors="replace"))
        learned = parse_learned(path, source)
    except FileError as fault:
        raise InvalidInput(f"Line {fault.line}: {fault}" if fault.line else str(fault)) from None
    wanted = " ".join((description or learned.description or fallback).split())
    if wanted != learned.description:
        stated = description_node(parse_source(source))
        if stated and source.endswith(f"\n{ast.unparse(stated)}\n"):
            source = source.removesuffix(f"{ast.unparse(stated)}\n").rstrip() + "\n"
        source += f"\n\n{DESCRIPTION} = {wanted!r}\n"
    try:
        await check_source(learned.name, source)
    except InvalidInput as error:
        raise InvalidInput(f"{str(error).removesuffix('.')}. {PYTHON_NOTES}") from None
    return source

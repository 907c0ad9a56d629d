"""What the growth universals share. They only plan: the runtime asks, writes and commits."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import BeforeValidator

from prompt_objects.capabilities.protocols import CallContext
from prompt_objects.capabilities.stdlib.bounds import advice
from prompt_objects.core.capability import Edit, Policy
from prompt_objects.core.definitions import PromptObject
from prompt_objects.core.errors import Conflict, Denied, InvalidInput, NotFound, suggest
from prompt_objects.core.primitive import with_policy
from prompt_objects.core.text import one_line
from prompt_objects.environment.formats.editing import with_capability, with_explicit_capabilities
from prompt_objects.environment.formats.object_file import parse_object

plans_change = with_policy(Policy(guarded=False, journaled=True))

Names = Annotated[
    list[str],
    BeforeValidator(lambda each: re.findall(r"[\w.-]+", each) if isinstance(each, str) else each),
]
"""Models often send a list of names as one text."""


def target_of(ctx: CallContext, name: str) -> PromptObject:
    """The object as its file has it now, which may be newer than `ctx.caller`."""
    return ctx.registry.object(ctx.caller.name if name.lower() in ("self", "") else name)


def check_new_name(ctx: CallContext, name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name) or name in ("self", "readme"):
        raise InvalidInput(
            f"{one_line(name, 70)!r} cannot be the name. Use a snake_case name such as word_count."
        )
    if kind := ctx.registry.kind(name):
        instead = advice(ctx, "Use it with add_capability, or choose another.", "Choose another.")
        raise Conflict(f"The name {name!r} is taken ({kind}). {instead}")


def check_known(ctx: CallContext, names: Iterable[str]) -> None:
    known = ctx.registry
    for name in names:
        if not known.kind(name):
            raise NotFound(
                f"There is no capability {one_line(name, 70)!r}. {suggest(name, known.names())}"
                + advice(ctx, " list_capabilities shows them all.")
            )


def edit_of(po: PromptObject, source: str) -> Edit:
    return Edit(path=po.path, old=po.source, new=source)


def grant(po: PromptObject, name: str) -> tuple[Edit, ...]:
    if name in po.capabilities:
        return ()
    source = with_capability(with_explicit_capabilities(po), name)
    if name not in parse_object(po.path, source)[0].capabilities:
        raise Denied(f"`disallowedTools` in {po.path} rules out {name}. Ask a person to edit that.")
    return (edit_of(po, source),)

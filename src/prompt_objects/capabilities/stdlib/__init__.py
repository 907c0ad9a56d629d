"""Primitives that ship with the package. An object must list one to use it."""

from prompt_objects.capabilities.stdlib import files
from prompt_objects.core.primitive import Primitive

STDLIB: dict[str, Primitive] = {
    each.name: each
    for module in (files,)
    for each in vars(module).values()
    if isinstance(each, Primitive)
}

COMPANIONS: dict[str, tuple[str, ...]] = {}
"""Primitives that an object holds because it lists another."""

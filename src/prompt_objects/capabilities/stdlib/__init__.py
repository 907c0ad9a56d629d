"""Primitives that ship with the package. An object must list one to use it."""

from prompt_objects.capabilities.stdlib import (
    commands,
    files,
    network,
    search,
    spawning,
    structured,
    system,
    tables,
    text,
)
from prompt_objects.core.primitive import Primitive

STDLIB: dict[str, Primitive] = {
    each.name: each
    for module in (files, search, network, commands, spawning, structured, tables, system, text)
    for each in vars(module).values()
    if isinstance(each, Primitive)
}

COMPANIONS: dict[str, tuple[str, ...]] = {"spawn_process": ("read_process", "stop_process")}
"""Primitives that an object holds because it lists another."""

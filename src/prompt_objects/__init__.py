"""Markdown files as live objects. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from prompt_objects.core.version import __version__

if TYPE_CHECKING:
    from prompt_objects.core.context import Context
    from prompt_objects.core.errors import PromptObjectsError
    from prompt_objects.core.primitive import primitive
    from prompt_objects.core.service import service
    from prompt_objects.core.views import Request, Run
    from prompt_objects.runtime.environment import Environment

__all__ = [
    "Context",
    "Environment",
    "PromptObjectsError",
    "Request",
    "Run",
    "__version__",
    "primitive",
    "service",
]

# Loaded on first use, so that the command line starts without them.
_MODULES = {
    "Context": "core.context",
    "Environment": "runtime.environment",
    "PromptObjectsError": "core.errors",
    "Request": "core.views",
    "Run": "core.views",
    "primitive": "core.primitive",
    "service": "core.service",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

"""Markdown files as live objects. The names in `__all__` are the public API."""

from importlib import import_module
from typing import TYPE_CHECKING

from prompt_objects.core.version import __version__

if TYPE_CHECKING:
    from prompt_objects.core.capability import Attachment
    from prompt_objects.core.context import Context
    from prompt_objects.core.errors import PromptObjectsError
    from prompt_objects.core.primitive import primitive
    from prompt_objects.core.service import service
    from prompt_objects.core.views import Request, Run
    from prompt_objects.interfaces.python import Environment, TypedRun
    from prompt_objects.journal.views.bus import BusEvent
    from prompt_objects.runtime.follow import Delta

__all__ = [
    "Attachment",
    "BusEvent",
    "Context",
    "Delta",
    "Environment",
    "PromptObjectsError",
    "Request",
    "Run",
    "TypedRun",
    "__version__",
    "primitive",
    "service",
]

# Loaded on first use, so that the command line starts without them.
_MODULES = {
    "Attachment": "core.capability",
    "BusEvent": "journal.bus",
    "Context": "core.context",
    "Delta": "runtime.following",
    "Environment": "interfaces.python",
    "PromptObjectsError": "core.errors",
    "Request": "core.views",
    "Run": "core.views",
    "TypedRun": "interfaces.python",
    "primitive": "core.primitive",
    "service": "core.service",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

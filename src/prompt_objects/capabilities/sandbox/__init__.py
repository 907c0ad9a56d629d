"""Runs the Python that models write. It reaches the outside only through `ctx.call`."""

from prompt_objects.capabilities.sandbox.capability import LearnedCapability
from prompt_objects.capabilities.sandbox.run import run_learned
from prompt_objects.capabilities.sandbox.source import PYTHON_NOTES, check_source

__all__ = ["PYTHON_NOTES", "LearnedCapability", "check_source", "run_learned"]

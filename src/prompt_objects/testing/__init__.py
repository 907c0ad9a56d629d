"""A scripted model server on loopback, for testing objects without a real model."""

from prompt_objects.testing.replies import Reply, call, calls, empty, fails, says
from prompt_objects.testing.seen import Seen
from prompt_objects.testing.server import ScriptedModel

__all__ = ["Reply", "ScriptedModel", "Seen", "call", "calls", "empty", "fails", "says"]

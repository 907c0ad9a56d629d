"""A scripted model server, to test objects without a real model, and a client to test prompts."""

from prompt_objects.testing.prompts import PromptClient, PromptResponse
from prompt_objects.testing.replies import Reply, call, calls, empty, fails, says
from prompt_objects.testing.seen import Seen
from prompt_objects.testing.server import ScriptedModel

__all__ = [
    "PromptClient",
    "PromptResponse",
    "Reply",
    "ScriptedModel",
    "Seen",
    "call",
    "calls",
    "empty",
    "fails",
    "says",
]

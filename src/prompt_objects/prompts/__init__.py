"""Prompts with typed arguments, for MCP clients and slash commands. They need no environment."""

from prompt_objects.core.prompt import Prompt
from prompt_objects.core.prompt_arguments import Argument
from prompt_objects.core.prompt_messages import Image, Message, assistant, system, user
from prompt_objects.core.template import Template
from prompt_objects.prompts.function import prompt
from prompt_objects.prompts.server import PromptServer

__all__ = [
    "Argument",
    "Image",
    "Message",
    "Prompt",
    "PromptServer",
    "Template",
    "assistant",
    "prompt",
    "system",
    "user",
]

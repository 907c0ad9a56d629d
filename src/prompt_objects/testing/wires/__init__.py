"""Each provider's wire format, from the server's side."""

from prompt_objects.testing.wires.anthropic import Anthropic
from prompt_objects.testing.wires.chat import Chat, OpenRouter
from prompt_objects.testing.wires.gemini import Gemini
from prompt_objects.testing.wires.ollama import Ollama
from prompt_objects.testing.wires.responses import Responses

WIRES = {
    wire.provider: wire
    for wire in (Responses(), Anthropic(), Gemini(), Ollama(), OpenRouter(), Chat())
}

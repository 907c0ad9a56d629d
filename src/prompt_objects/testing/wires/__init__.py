"""Each provider's wire format, from the server's side."""

from prompt_objects.testing.wires.anthropic import Anthropic
from prompt_objects.testing.wires.bedrock import Bedrock
from prompt_objects.testing.wires.chat import Chat, DeepSeek, Groq, Mistral, OpenRouter
from prompt_objects.testing.wires.gemini import Gemini, Vertex
from prompt_objects.testing.wires.ollama import Ollama
from prompt_objects.testing.wires.responses import Azure, Responses

WIRES = {
    wire.provider: wire
    for wire in (
        *(Responses(), Anthropic(), Gemini(), Ollama(), OpenRouter(), Chat()),
        *(Azure(), Bedrock(), DeepSeek(), Groq(), Mistral(), Vertex()),
    )
}

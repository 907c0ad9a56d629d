import pytest
from support.chat import chatting

from prompt_objects.testing import ScriptedModel


@pytest.fixture
def server():
    with ScriptedModel() as scripted:
        yield scripted
        assert scripted.refusals == []


@pytest.fixture(params=["openai", "anthropic", "gemini", "ollama", "openrouter", "compatible"])
def provider(request):
    return request.param


@pytest.fixture
def chat(server, provider):
    spec = {"openrouter": "openrouter:anthropic/claude-haiku-4.5"}.get(provider, provider)
    with chatting(spec, server.environ()) as conversation:
        yield conversation

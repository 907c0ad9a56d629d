import pytest
from support.chat import AWS_LOGIN, chatting

from prompt_objects.testing import ScriptedModel
from prompt_objects.testing.wires import WIRES


@pytest.fixture
def server(few_certificates):
    with ScriptedModel() as scripted:
        yield scripted
        assert scripted.refusals == []


@pytest.fixture(params=list(WIRES))
def provider(request):
    return request.param


@pytest.fixture
def chat(server, provider):
    login = AWS_LOGIN if provider == "bedrock" else {}
    with chatting(provider, server.environ() | login) as conversation:
        yield conversation

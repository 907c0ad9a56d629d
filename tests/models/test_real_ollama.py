"""A real model on a real Ollama, through each wire format that Ollama serves."""

import pytest
from support.chat import chatting
from support.ollama import MODEL, running_ollama

from prompt_objects.core.conversation import AssistantTurn, Call, CallResult, ResultsTurn, UserTurn

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
every_route = pytest.mark.parametrize("provider", ["ollama", "compatible", "anthropic"])


@pytest.fixture(scope="module")
def host():
    with running_ollama() as address:
        yield address


@pytest.fixture
def chat(host, provider):
    variables = {
        "OLLAMA_HOST": host,
        "PROMPT_OBJECTS_BASE_URL": f"http://{host}/v1",
        "ANTHROPIC_BASE_URL": f"http://{host}",
    }
    if provider == "anthropic":
        variables["ANTHROPIC_API_KEY"] = "unused"
    with chatting(f"{provider}:{MODEL}", variables) as conversation:
        yield conversation


@every_route
def test_it_answers_in_a_stream(chat, provider):
    chat.tools = []
    reply = chat.say("What is the capital of France?")
    assert "".join(chat.streamed) == chat.turns[-1].text != ""
    if provider != "compatible":  # Ollama samples at random on that route.
        assert "Paris" in chat.turns[-1].text
    assert reply.tokens.input > 10
    assert reply.tokens.output > 0


@every_route
def test_it_calls_a_tool(chat):
    # A model this small calls a tool only when it has just seen that done.
    for name in ("x", "y"):
        call = Call(id=name, name="read_file", arguments=f'{{"path": "{name}.txt"}}')
        chat.turns += [
            UserTurn(f"Read {name}.txt"),
            AssistantTurn(chat.model.id, (call,)),
            ResultsTurn((CallResult(name, "read_file", "ok"),)),
        ]
    seeded, wanted = chat.turns, [("read_file", {"path": "a.txt"})]
    for _ in range(5):  # On the `compatible` route a sample can go astray.
        chat.turns = list(seeded)
        if chat.say("Read a.txt").parts and chat.called == wanted:
            break
    assert chat.called == wanted
    assert chat.give("Buy milk").tokens.input > 0


@every_route
def test_a_model_that_is_not_there_is_reported(chat, provider):
    chat.spec = f"{provider}:absent"
    assert chat.failure().code == "unknown_model"


@pytest.mark.parametrize("provider", ["ollama"])
def test_its_models_are_found_and_described(chat):
    del chat.variables["PROMPT_OBJECTS_BASE_URL"]
    assert chat.run(chat.models.detect()) == f"ollama:{MODEL}:latest"
    assert (chat.model.context_window, chat.model.small) == (8192, True)


@pytest.mark.parametrize("provider", ["ollama"])
def test_a_long_prompt_is_read_whole_or_refused(chat):
    # Each digit is a token, so our estimate is too low and Ollama has to correct it.
    assert chat.say("1234567890" * 430).tokens.input > 4300
    assert chat.failure("1234567890" * 900).code == "overflow"

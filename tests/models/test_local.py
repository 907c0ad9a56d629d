"""The `local` provider on a real model of 135 million parameters."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest
from support.chat import READ_FILE, chatting
from support.hub import model_folder

from prompt_objects.core.conversation import AssistantTurn, Call, CallResult, ResultsTurn, UserTurn
from prompt_objects.core.model import ModelError, Tool

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def loaded():
    folder = model_folder("HuggingFaceTB/SmolLM2-135M-Instruct")
    with pytest.MonkeyPatch.context() as patch, chatting(f"local:{folder}", {}) as conversation:
        patch.setenv("RAYON_NUM_THREADS", "1")  # Much the fastest while other tests use the cores.
        patch.setenv("OPENAI_API_KEY", "not-for-the-engine")
        patch.setattr("prompt_objects.models.local.model._MAX_REPLY_TOKENS", 24)
        assert conversation.model.small
        yield conversation


@pytest.fixture
def chat(loaded):
    loaded.turns, loaded.tools, loaded.asked = [], [], {}
    return loaded


def workers():
    return [p for p in psutil.Process().children() if "local.worker" in " ".join(p.cmdline())]


def after_some_reads():
    """A model this small calls a tool only when it has just seen that done."""
    for name in "wxyz":
        call = Call(id=name, name="read_file", arguments=json.dumps({"path": f"{name}.txt"}))
        yield UserTurn(f"Read {name}.txt")
        yield AssistantTurn("other:model", (call,))
        yield ResultsTurn((CallResult(name, "read_file", "ok"),))


def test_it_streams_an_answer_at_no_cost(chat):
    reply = chat.say("What is the capital of France?")
    assert "Paris" in chat.turns[-1].text
    assert len(chat.streamed) > 1
    assert "".join(chat.streamed) == chat.turns[-1].text
    assert reply.tokens.input > reply.tokens.output > reply.tokens.cost_usd == 0


@pytest.mark.slow
def test_it_makes_a_valid_call_and_does_not_repeat_it(chat):
    chat.tools, chat.turns = [READ_FILE], list(after_some_reads())
    chat.say("Read a.txt")
    assert (chat.called, chat.streamed) == ([("read_file", {"path": "a.txt"})], [])
    chat.give("ok")
    assert ("read_file", {"path": "a.txt"}) not in chat.called


def test_a_schema_beyond_the_engine_does_not_stop_it(chat):
    fields = {
        "a": {"type": "string", "format": "nonsense", "pattern": "(?<=x)"},
        "b": {"oneOf": [{"type": "array", "uniqueItems": True}, {"$ref": "#"}]},
        "c": {"enum": ["x", 1]},
    }
    chat.tools = [Tool("odd.tool", "", {"properties": fields, "required": ["a", "absent"]})]
    chat.say("Hello")
    assert "".join(chat.streamed) == chat.turns[-1].text != ""
    assert not chat.turns[-1].text.startswith("ANSWER")


@pytest.mark.parametrize("tools", [[], [READ_FILE]])
def test_an_answer_is_held_to_its_schema(chat, tools):
    schema = {"type": "object", "properties": {"sky": {"enum": ["blue"]}}, "required": ["sky"]}
    chat.tools, chat.asked = tools, {"output_schema": schema}
    chat.say("Hello")
    assert json.loads(chat.turns[-1].text) == {"sky": "blue"}


def test_a_cancelled_reply_leaves_nothing_in_the_next(chat):
    [worker] = workers()
    story = replace(chat.request, turns=[UserTurn("Tell a long story about a dragon.")])
    model = chat.model

    async def cancel_at_the_first_word():
        attempt = asyncio.create_task(model.complete(story, lambda _: attempt.cancel()))
        await asyncio.wait([attempt])
        return attempt

    assert chat.run(cancel_at_the_first_word()).cancelled()
    chat.say("What is the capital of France?")
    assert chat.turns[-1].text.startswith("The capital of France")
    assert workers() == [worker]


def test_a_request_past_the_window_is_an_overflow(chat):
    assert chat.failure("word " * (chat.model.context_window + 100)).code == "overflow"


def test_the_engine_holds_no_key_and_comes_back_after_it_is_killed(chat):
    [worker] = workers()
    assert "OPENAI_API_KEY" not in worker.environ()
    story = replace(chat.request, turns=[UserTurn("Tell a long story about a dragon.")])

    def kill(_):
        with suppress(psutil.NoSuchProcess):
            worker.kill()

    with pytest.raises(ModelError, match="lack of memory"):
        chat.run(chat.model.complete(story, kill))
    assert chat.say("Say hello.").parts

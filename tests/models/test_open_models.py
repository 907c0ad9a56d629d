"""What Ollama and other servers of open models need beyond the common rules."""

import pytest

from prompt_objects.core.model import Tool
from prompt_objects.testing import says

CALL = '{"name": "read_file", "arguments": {"path": "a"}}'
open_servers = pytest.mark.parametrize("provider", ["ollama", "compatible"])
ollama = pytest.mark.parametrize("provider", ["ollama"])


@open_servers
@pytest.mark.parametrize(
    "text",
    [
        CALL,
        CALL.replace("arguments", "parameters"),
        f"\n```json\n{CALL}\n```",
        f"<tool_call>[{CALL}]</tool_call>",
    ],
)
def test_a_call_written_as_text_is_a_call(server, chat, text):
    server.script(says(text).in_chunks(20), says("Done."))
    chat.say("Read a")
    assert (chat.called, chat.streamed) == ([("read_file", {"path": "a"})], [])
    chat.give("text")


@open_servers
@pytest.mark.parametrize(
    "text",
    [CALL.replace("read_file", "run_command"), f"Try {CALL}", f"{CALL} is how", '{"name": 1}', "["],
)
def test_other_text_stays_text(server, chat, text):
    server.script(says(text).in_chunks(9))
    chat.say("Read a")
    assert chat.called == []
    assert "".join(chat.streamed) == chat.turns[-1].text == text


@ollama
def test_the_context_doubles_to_fit_and_never_shrinks(server, chat):
    server.respond(lambda _: says("Yes."))
    for text in ("Hi", "word " * 8000, "Hi"):
        chat.turns = []
        chat.say(text)
    bodies = [seen.body for seen in server.requests]
    assert [body["options"]["num_ctx"] for body in bodies] == [4096, 16384, 16384]
    assert {(body["truncate"], body["shift"]) for body in bodies} == {(False, False)}


@ollama
def test_the_context_stays_within_the_models_window(server, chat):
    server.context_window = 6000
    server.script(says("Yes."))
    chat.say("word " * 4000)
    assert server.requests[0].body["options"]["num_ctx"] == chat.model.context_window == 6000


@ollama
def test_a_reply_that_fills_the_context_makes_room_for_the_next(server, chat):
    server.script(says("And so").truncated().using(output=4000), says("Yes."))
    chat.say("Think hard")
    chat.say("Go on")
    assert [seen.body["options"]["num_ctx"] for seen in server.requests] == [4096, 8192]


@ollama
def test_a_parameter_of_any_type_lists_the_types(server, chat):
    server.script(says("Yes."))
    chat.tools = [Tool("set", "", {"properties": {"value": {}}})]
    chat.say("Hi")
    assert {"string", "object"} < set(
        server.requests[0].schemas["set"]["properties"]["value"]["type"]
    )


@pytest.mark.parametrize("provider", ["compatible"])
@pytest.mark.parametrize("chunks", [1, 100])
@pytest.mark.parametrize(
    ("written", "answer"),
    [("<think>Hm.</think>\n\nYes.", "Yes."), ("<th", "<th"), ("Use <think>.", "Use <think>.")],
)
def test_reasoning_at_the_start_of_the_text_is_no_part_of_it(server, chat, written, answer, chunks):
    server.script(says(written).in_chunks(chunks))
    chat.say("Well?")
    assert "".join(chat.streamed) == chat.turns[-1].text == answer

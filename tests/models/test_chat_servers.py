"""Chat Completions servers differ in the type, presence and echo of almost every field."""

import json

import pytest
from support.chat import chatting

from prompt_objects.core.conversation import Reasoning
from prompt_objects.core.model_settings import ModelSettings
from prompt_objects.testing import call, calls, fails, says
from prompt_objects.testing.wires import WIRES

A, B = '{"path": "a"}', '{"path": "b"}'
compatible = pytest.mark.parametrize("provider", ["compatible"])


@pytest.fixture
def sends(server, provider, monkeypatch):
    """Has the server stream these chunks, then `[DONE]`. A text is sent as it is."""

    def script(*chunks, done=True):
        events = [e if isinstance(e, str) else f"data: {json.dumps(e)}\n\n" for e in chunks]
        monkeypatch.setattr(WIRES[provider], "stream", lambda *_: events + ["data: [DONE]"] * done)
        server.script(says("Unused"))

    return script


def delta(finish=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish}]}


def piece(index=0, id=None, name=None, arguments=None):
    function = {"name": name, "arguments": arguments}
    return delta(tool_calls=[{"index": index, "id": id, "function": function}])


def opens(index=0, id="c1", arguments=""):
    return piece(index, id, "read_file", arguments)


@compatible
@pytest.mark.parametrize(
    ("paths", "pieces"),
    [
        ("a", [opens(0, arguments=A), opens(1, arguments=A)]),
        ("a", [opens(0, arguments=A), opens(0, arguments='{"path":"a"}')]),
        ("a", [opens(0), opens(1, arguments=A)]),
        ("a", [opens(0, arguments=A), opens(0)]),
        ("a", [opens(0, arguments=A[:5]), piece(1, "c1", arguments=A[5:])]),
        ("a", [opens(0, arguments=A[:5]), piece(1, arguments=A[5:])]),
        ("a", [opens(0, arguments=A[:5]), piece(0, "another", arguments=A[5:])]),
        ("a", [opens(0, arguments=A[:5]), opens(0, arguments=A[5:])]),
        ("a", [opens(0, None, A[:5]), opens(0, None, A[5:])]),
        ("a", [piece(id="c1"), piece(name="read_file"), piece(arguments=A)]),
        ("a", [piece(id="c1", name="read_"), piece(name="file"), piece(arguments=A)]),
        ("a", [opens(None, 7, {"path": "a"})]),
        ("a", [delta(function_call={"name": "read_file"}), delta(function_call={"arguments": A})]),
        ("ab", [opens(0, arguments=A), opens(1, arguments=B)]),
        ("ab", [opens(0), opens(1, "c2"), piece(0, arguments=A), piece(1, arguments=B)]),
        ("ab", [opens(0), opens(1), piece(0, arguments=A), piece(1, arguments=B)]),
        (
            "ab",
            [opens(None), opens(None, "c2"), piece(None, "c1", "", A), piece(None, "c2", "", B)],
        ),
        ("aa", [opens(0, arguments=A), opens(1, "c2", A)]),
    ],
)
def test_calls_are_put_together_however_they_are_streamed(chat, sends, paths, pieces):
    sends(*pieces)
    chat.say("Read")
    assert chat.called == [("read_file", {"path": path}) for path in paths]


@pytest.mark.parametrize("provider", ["compatible", "openrouter", "deepseek", "groq", "mistral"])
def test_a_call_under_two_indexes_is_one_call(server, chat):
    server.script(calls(call("read_file", A), call("read_file", B)).with_calls_twice())
    chat.say("Read")
    assert chat.called == [("read_file", {"path": "a"}), ("read_file", {"path": "b"})]


@pytest.mark.parametrize("provider", ["compatible", "openrouter", "deepseek"])
def test_a_whole_reply_needs_no_finish_reason(server, chat):
    server.script(says("Whole.").with_no_finish_reason().using(input=7, output=2))
    assert chat.say("Hi").tokens.output == 2
    assert chat.turns[-1].text == "Whole."


@compatible
@pytest.mark.parametrize(
    "chunks",
    [
        [delta(content=[{"type": "text", "text": "Y"}, {"type": "reference"}, "es"])],
        [delta(content={"type": "text", "text": "Yes"})],
        [{"choices": None}, {"choices": [{"delta": None}]}, delta(content="Yes", tool_calls=None)],
        [delta(content="Yes", reasoning={"effort": "low"}, refusal=None, function_call=None)],
        [delta(content="Yes"), {"choices": [{"message": {"content": "Yes"}}]}],
        [delta("eos_token", content="Yes"), {"usage": [], "error": None}],
    ],
)
def test_text_is_read_in_each_of_its_forms(chat, sends, chunks):
    sends(*chunks)
    chat.say("Well?")
    assert "".join(chat.streamed) == chat.turns[-1].text == "Yes"


@compatible
def test_a_server_that_does_not_stream_is_understood(chat, sends):
    whole = {"choices": [{"message": {"content": "Yes"}}], "usage": {"completion_tokens": 1}}
    sends(json.dumps(whole, indent=2), done=False)
    assert chat.say("Well?").tokens.output == 1
    assert chat.turns[-1].text == "Yes"


@compatible
def test_thinking_blocks_are_no_part_of_the_answer(chat, sends):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    sends(delta(content=[thought, {"type": "text", "text": "Yes"}]))
    assert chat.say("Well?").parts[0] == Reasoning(text="Hm.")
    assert chat.turns[-1].text == "Yes"


@compatible
@pytest.mark.parametrize(
    "usage",
    [
        {"usage": {"prompt_tokens": "10", "completion_tokens": 5.0, "cached_tokens": 4}},
        {"usage": {"input_tokens": 10, "output_tokens": 5, "prompt_cache_hit_tokens": 4}},
        {"x_groq": {"usage": {"prompt_tokens": 10, "total_tokens": 15, "cached_tokens": 4}}},
        {"choices": [{"usage": {"prompt_tokens": 10, "completion_tokens": 5, "cached_tokens": 4}}]},
        {
            "usage": {
                "prompt_tokens": 10,
                "completion_tokens": 2,
                "total_tokens": 15,
                "prompt_tokens_details": {"cached_tokens": 4},
                "cost": {"total": 1},
            }
        },
    ],
)
def test_usage_is_read_in_each_of_its_forms(chat, sends, usage):
    sends(delta("stop", content="Yes"), usage, {"usage": {"prompt_tokens": None}})
    tokens = chat.say("Well?").tokens
    assert (tokens.input, tokens.output, tokens.cache_read, tokens.cost_usd) == (10, 5, 4, None)


@compatible
def test_a_cost_that_the_server_reports_is_taken(chat, sends):
    sends(delta("stop", content="Yes") | {"usage": {"prompt_tokens": 1, "cost": 0.25}})
    assert chat.say("Well?").tokens.cost_usd == 0.25


@compatible
@pytest.mark.parametrize(
    ("chunk", "code", "words"),
    [
        (delta(refusal="I cannot."), "rejected", "I cannot"),
        (delta("SAFETY"), "rejected", "content filter"),
        (delta("MALFORMED_FUNCTION_CALL"), "unavailable", "MALFORMED_FUNCTION_CALL"),
        ({"object": "error", "message": "No.", "code": 400}, "rejected", "(No)"),
        ({"choices": [{"error": {"message": "Busy.", "code": 429}}]}, "rate_limit", "Busy"),
        ({"error": "Out of memory."}, "unavailable", "Out of memory"),
        ('error: {"code": 400, "message": "exceeds the context size"}\n\n', "overflow", "long"),
    ],
)
def test_a_failure_is_read_in_each_of_its_forms(chat, sends, chunk, code, words):
    sends(chunk)
    error = chat.failure()
    assert error.code == code
    assert words in str(error)


@compatible
@pytest.mark.parametrize("reason", ["MAX_TOKENS", "model_length"])
def test_other_words_for_the_output_limit(chat, sends, reason):
    sends(delta(reason, content="And so"))
    assert chat.say("Go on").truncated


# Mistral's SDK refuses such a reply as a whole.
@pytest.mark.parametrize("provider", [name for name in WIRES if name != "mistral"])
def test_half_a_character_is_replaced(server, chat):
    server.script(says("a\ud800b"), calls("read_file", path="c\ud800"))
    chat.say("Hi")
    assert chat.turns[-1].text == "a\ufffdb"
    chat.say("Read")
    assert chat.called == [("read_file", {"path": "c\ufffd"})]


@compatible
def test_a_character_that_is_split_between_chunks_is_joined(chat, sends):
    sends(delta(content="\ud83c"), delta(content="\udf89"))
    chat.say("Hi")
    assert chat.turns[-1].text == "🎉"


@pytest.mark.parametrize("provider", ["compatible:gemini-3.8-flash"])
def test_extra_content_goes_back_with_its_call(server, chat):
    server.script(calls("read_file", path="a"), says("Done.").in_blocks())
    chat.say("Read")
    chat.restart()
    assert chat.give("A").parts[0].text == "Done."
    assert server.requests[-1].messages[1].signed


def through(server, provider):
    """`compatible`, pointed at the imitation of another provider."""
    route = {"groq": "openai/v1", "mistral": "v1", "openrouter": "api/v1"}[provider]
    address = {"PROMPT_OBJECTS_BASE_URL": f"{server.url}/{provider}/{route}"}
    return chatting("compatible:any", server.environ() | address)


def test_signed_reasoning_details_go_back(server):
    server.script(calls("read_file", path="a").thinking("Hm."), says("Done."))
    with through(server, "openrouter") as chat:
        chat.say("Read")
        chat.give("A")
    assert server.requests[-1].messages[1].signed


def test_a_field_that_the_server_refuses_is_left_out_from_then_on(server):
    server.respond(lambda _: says("Yes."))
    with through(server, "mistral") as chat:
        chat.say("One")
        chat.say("Two")
    assert server.refusals == ["mistral: property 'stream_options' is unsupported"]
    server.refusals.clear()


@compatible
def test_refused_echoes_and_the_older_name_of_the_limit_are_replaced(server, chat):
    def reply(seen):
        if "max_tokens" in seen.body:
            return fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        if any(message.reasoning for message in seen.messages):
            return fails(400, "property 'reasoning_content' is unsupported")
        return says("Yes.").thinking("Hm.")

    server.respond(reply)
    chat.asked = {"settings": ModelSettings(max_tokens=50)}
    for text in ("One", "Two", "Three"):
        chat.say(text)
    assert len(server.requests) == 5
    assert server.requests[-1].body["max_completion_tokens"] == 50


@pytest.mark.parametrize("provider", ["compatible", "openai"])
@pytest.mark.parametrize("route", ["", "/", "/chat/completions"])
def test_a_query_in_the_address_is_kept(server, chat, provider, route):
    chat.variables[WIRES[provider].url_variable] += f"{route}?api-version=2026-01-01"
    server.script(says("Yes."))
    chat.say("Hi")
    assert server.requests[0].query == "api-version=2026-01-01"
    assert chat.run(chat.models.served(provider)) == ["scripted"]

"""What Ollama and other servers of open models need beyond the common rules."""

import pytest

from prompt_objects.core.model import Tool
from prompt_objects.core.model_settings import ModelSettings
from prompt_objects.testing import calls, empty, fails, says

CALL = '{"name": "read_file", "arguments": {"path": "a"}}'
open_servers = pytest.mark.parametrize("provider", ["ollama", "compatible", "openrouter"])
ollama = pytest.mark.parametrize("provider", ["ollama"])


@open_servers
@pytest.mark.parametrize(
    "text",
    [
        CALL,
        CALL.replace("arguments", "parameters"),
        f"\n```json\n{CALL}\n```",
        f"<tool_call>[{CALL}]</tool_call>",
        "<function=read_file><parameter=path>a</parameter></function>",
        "<tool_call>\n<function=read_file>\n<parameter=path>\na\n</parameter>\n</function>",
        '<function=read_file>{"path": "a"}</function>',
        '[TOOL_CALLS]read_file[ARGS]{"path": "a"}',
        f"[TOOL_CALLS] [{CALL}]",
        f"<|python_tag|>{CALL}",
        f"{CALL}\n</tool_call>",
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


@open_servers
def test_tagged_arguments_get_the_types_of_their_schema(server, chat):
    fields = {"text": {"type": "string"}, "count": {"type": "integer"}, "tags": {"type": "array"}}
    chat.tools = [Tool("note.add", "", {"properties": fields})]
    given = "<parameter=text>12</parameter><parameter=count>12</parameter>"
    server.respond(
        lambda seen: says(
            f"<function={seen.tools[0]}>{given}</function>\n"
            f'<function={seen.tools[0]}><parameter=tags>["a"]</parameter></function>'
        )
    )
    chat.say("Note")
    assert chat.called == [("note.add", {"text": "12", "count": 12}), ("note.add", {"tags": ["a"]})]


@open_servers
@pytest.mark.parametrize(
    "text", ["<function=read_file><parameter=path>a", '<tool_call>{"name": "read_file", "argu']
)
def test_broken_markup_is_a_call_that_gets_an_error_and_no_answer(server, chat, text):
    server.script(says(text).in_chunks(5))
    chat.say("Read a")
    [written] = chat.turns[-1].calls
    assert (written.name, written.arguments, chat.streamed) == ("read_file", text, [])


@pytest.mark.parametrize("provider", ["compatible"])
@pytest.mark.parametrize("shows_tools", [True, False])
def test_calls_are_replayed_as_text_where_the_template_leaves_them_out(server, chat, shows_tools):
    server.template_caps = {"supports_tool_calls": False, "supports_tools": shows_tools}
    server.context_window = 4096
    server.script(says(f"<tool_call>{CALL}</tool_call>"), says("It says A."))
    chat.say("Read a")
    chat.give("A")
    seen = server.requests[-1]
    assert [(m.role, m.calls) for m in seen.messages] == [
        ("user", []),
        ("assistant", []),
        ("user", []),
    ]
    assert CALL in seen.messages[1].text
    assert seen.last.text.startswith("Result of read_file:\nA\n")
    assert (seen.tools == ["read_file"]) == shows_tools != ("- read_file: " in seen.system)
    assert chat.model.context_window == 4096


@pytest.mark.parametrize("provider", ["compatible"])
@pytest.mark.parametrize(
    ("parameters", "shows_calls", "small"),
    [(3e9, False, True), (27e9, False, False), (3e9, True, False)],
)
def test_a_small_model_on_such_a_template_gets_plain_tools_and_steady_settings(
    server, chat, parameters, shows_calls, small
):
    server.template_caps, server.parameters = {"supports_tool_calls": shows_calls}, parameters
    properties = {"path": {"type": "string", "default": "."}, "depth": {"type": "integer"}}
    chat.tools = [Tool("list_files", "List a folder.", {"properties": properties})]
    server.respond(lambda _: says("Yes."))
    chat.say("List")
    chat.asked["settings"] = ModelSettings(effort="high")
    chat.say("Again")
    first, second = server.requests
    assert chat.model.small == small
    shown = first.schemas["list_files"]["properties"]
    assert shown == ({"path": {"type": "string"}} if small else properties)
    asked = (first.body.get("reasoning_effort"), first.body.get("temperature"))
    assert asked == (("none", 0) if small else (None, None))
    assert second.body["reasoning_effort"] == "high"


@pytest.mark.parametrize("provider", ["compatible"])
@pytest.mark.parametrize(
    ("shows_calls", "ending", "is_call"),
    [(False, "", True), (True, "", False), (False, "\nThat is how one looks.", False)],
)
def test_prose_may_end_in_a_call_only_on_such_a_template(
    server, chat, shows_calls, ending, is_call
):
    server.template_caps = {"supports_tool_calls": shows_calls}
    text = f"I will read it.\n\n<tool_call>\n{CALL}\n</tool_call>{ending}"
    server.script(says(text))
    chat.say("Read a")
    assert chat.called == [("read_file", {"path": "a"})] * is_call
    assert chat.turns[-1].text == ("I will read it." if is_call else text)
    assert is_call or "".join(chat.streamed) == text


@pytest.mark.parametrize("provider", ["compatible"])
def test_the_template_is_asked_for_again_after_an_outage(server, chat):
    server.template_caps = {"supports_tool_calls": True}
    server.script(calls("read_file", path="a"), says("A."), fails(503), says("Yes."))
    chat.say("Read a")
    chat.give("A")
    assert server.requests[-1].results == ["A"]
    server.template_caps = {"supports_tool_calls": False}
    chat.failure()
    chat.step()
    assert not any(message.calls for message in server.requests[-1].messages)


@ollama
def test_reasoning_that_fills_the_context_is_asked_for_again_with_more_room(server, chat):
    server.script(empty().thinking("Hm").truncated().using(output=4000), says("Yes."))
    assert chat.say("Think hard").parts[0].text == "Yes."
    assert [seen.body["options"]["num_ctx"] for seen in server.requests] == [4096, 8192]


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

"""What every provider must do, against a scripted server that speaks its wire format."""

import asyncio
import json
import threading

import pytest
from support.chat import READ_FILE

from prompt_objects.core.conversation import (
    AssistantTurn,
    Call,
    CallResult,
    Image,
    Reasoning,
    ResultsTurn,
    Text,
    UserTurn,
)
from prompt_objects.core.model import Tool
from prompt_objects.testing import call, calls, empty, fails, says

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
PICTURE = Image(media_type="image/png", blob="picture", name="cat.png")
TWO_READS = calls(call("read_file", path="a"), call("read_file", path="b"))


def only(*providers):
    return pytest.mark.parametrize("provider", providers)


def test_text_streams_in_order(server, chat):
    server.script(says("Grüße, 世界 🎉\nand more").in_chunks(5))
    reply = chat.say("Héllo")
    assert len(chat.streamed) == 5
    assert "".join(chat.streamed) == chat.turns[-1].text == "Grüße, 世界 🎉\nand more"
    assert not reply.truncated
    [seen] = server.requests
    assert (seen.system, seen.tools) == ("You are terse.", ["read_file"])
    assert [(m.role, m.text) for m in seen.messages] == [("user", "Héllo")]


def test_calls_and_results_make_a_round_trip(server, chat):
    server.script(TWO_READS.saying("Looking.").in_chunks(3), says("Done."))
    chat.say("Read both")
    assert chat.called == [("read_file", {"path": "a"}), ("read_file", {"path": "b"})]
    chat.give("first", "second")
    seen = server.requests[-1]
    assert [m.role for m in seen.messages] == ["user", "assistant", "tool", "tool"]
    assert seen.messages[1].text == "Looking."
    assert seen.results == ["first", "second"]


def test_a_call_may_have_no_arguments_and_fail(server, chat):
    server.script(calls("read_file"), says("Sorry."))
    chat.say("Read")
    assert chat.called == [("read_file", {})]
    chat.give("Error: path is missing", is_error=True)
    assert server.requests[-1].results == ["Error: path is missing"]


def test_reasoning_and_signatures_go_back_after_a_restart(server, chat, provider):
    server.script(
        TWO_READS.thinking("Both are needed."), says("Done.").thinking("Fine."), says("Ok")
    )
    chat.say("Read both")
    assert chat.streamed == []
    chat.restart()
    chat.give("first", "second")
    turn = server.requests[-1].messages[1]
    assert len(turn.calls) == 2
    # Gemini needs only the signature on the call, and Groq has no field for reasoning.
    assert turn.reasoning == (
        "" if provider in ("gemini", "vertex", "groq") else "Both are needed."
    )
    assert turn.signed == (provider not in ("ollama", "compatible", "deepseek", "groq", "mistral"))
    chat.restart()
    chat.say("Thanks")
    assert server.requests[-1].messages[-2].text == "Done."


@only("gemini")
def test_a_thought_signature_stays_on_its_own_part(server, chat):
    server.script(TWO_READS, says("Done."))
    chat.say("Read both")
    chat.give("first", "second")
    _, asked, answered = server.requests[-1].body["contents"]
    assert ["thoughtSignature" in part for part in asked["parts"]] == [True, False]
    assert server.requests[-1].messages[1].signed  # the real one, not the library's placeholder
    assert len(answered["parts"]) == 2


@pytest.mark.parametrize("ids", [("a", "b", "c"), ("", "", "")])
@only("compatible", "openrouter")
def test_calls_at_the_same_index_stay_apart(server, chat, ids):
    three = [call("read_file", path=str(n)).with_id(id) for n, id in enumerate(ids)]
    server.script(calls(*three).at_same_index().in_chunks(3), says("Done."))
    chat.say("Read three")
    assert [arguments["path"] for _, arguments in chat.called] == ["0", "1", "2"]
    chat.give("x", "y", "z")
    assert server.requests[-1].results == ["x", "y", "z"]


@pytest.mark.parametrize("reply", [empty(), says(" \n"), empty().thinking("Hmm.")])
def test_an_empty_reply_has_no_parts(server, chat, reply):
    server.script(reply)
    assert chat.say("Hello").parts == ()


@pytest.mark.parametrize("raw", ['{"path": "a', "[1]"])
@only("openai", "anthropic", "openrouter", "compatible")
def test_malformed_arguments_arrive_as_written(server, chat, raw):
    server.script(calls(call("read_file", raw), call("read_file", path="b")))
    chat.say("Read")
    assert [each.arguments for each in chat.turns[-1].calls] == [raw, '{"path": "b"}']


@only("gemini", "ollama")
def test_a_call_that_the_server_cannot_parse_is_a_failed_attempt(server, chat):
    server.script(calls("read_file", '{"path": "a'))
    assert chat.failure().code == "unavailable"


@pytest.mark.parametrize("raw", ['{"path": "a', "[1]", '{"n": NaN}', '{"n": 1e400}', "[" * 1500])
def test_malformed_arguments_are_sent_back_as_an_object(server, chat, raw):
    server.script(says("Sorry."))
    chat.turns += [UserTurn("Read"), AssistantTurn(chat.model.id, (_call("c1", "no such!", raw),))]
    chat.give("Error: unknown tool", is_error=True)
    assert server.requests[-1].messages[1].calls[0].arguments == {"invalid_json": raw}


@pytest.mark.parametrize("first", ["openai", "anthropic", "gemini", "openrouter", "compatible"])
def test_a_thread_can_change_provider_between_a_call_and_its_result(server, chat, provider, first):
    server.script(TWO_READS.thinking("Private."), says("Done."))
    chat.spec = f"{first}:another/model"
    chat.say("Read both")
    chat.spec = provider
    chat.give("first", "second")
    assert server.requests[-1].results == ["first", "second"]
    assert "Private." not in json.dumps(server.requests[-1].body)


def test_foreign_call_ids_are_made_to_fit(server, chat):
    server.script(says("Done."))
    odd = (_call("functions.read_file:0"), _call("functions.read_file.0"), _call("x" * 200))
    chat.turns += [UserTurn("Read"), AssistantTurn("other:model", odd)]
    chat.give("1", "2", "3")
    assert server.requests[-1].results == ["1", "2", "3"]


def test_blank_turns_and_user_turns_in_a_row_are_accepted(server, chat):
    server.script(says("Yes."))
    chat.system = ""
    chat.turns += [
        UserTurn(""),
        AssistantTurn(chat.model.id, (Reasoning(text="Hmm"), Text(text=" "))),
        UserTurn("One"),
        UserTurn("Two \ud800"),
        AssistantTurn("other:model", (Text(text="\n"), _call("c1"))),
        ResultsTurn((CallResult("c1", "read_file", ""),)),
    ]
    chat.say("Three")
    said = [m.text for m in server.requests[-1].messages if m.role == "user"]
    assert "\n".join(said) == "(empty)\nOne\nTwo \ufffd\nThree"


def test_a_history_with_calls_needs_no_tools_on_offer(server, chat, provider):
    server.script(calls("read_file", path="a"), says("A summary."))
    chat.say("Read")
    chat.tools = []
    chat.give("text")
    assert server.requests[-1].tools == ["none"] * (provider == "bedrock")
    assert server.requests[-1].results == ["text"]


def test_images_reach_the_model_from_users_and_from_tools(server, chat):
    server.script(TWO_READS, says("A cat."))
    chat.blobs["picture"] = PNG
    chat.say("What is this?", PICTURE)
    assert server.requests[0].last.images == [PNG]
    chat.give("a", "b", images=(PICTURE,))
    after_the_calls = server.requests[1].since("assistant")
    assert [image for message in after_the_calls for image in message.images] == [PNG, PNG]


def test_an_image_does_not_end_a_thread_with_a_model_that_cannot_see(server, chat):
    server.vision = False
    server.script(says("I cannot see it."))
    chat.blobs["picture"] = PNG
    chat.say("What is this?", PICTURE)
    assert "cannot see the attached cat.png" in server.requests[-1].last.text


@only("openai", "anthropic", "gemini", "openrouter", "compatible")
def test_a_damaged_image_is_left_out_but_later_ones_are_sent(server, chat):
    server.script(fails(400, "Could not process image"), says("I cannot see it."), says("A cat."))
    chat.blobs |= {"damaged": b"???", "picture": PNG}
    chat.say("What is this?", Image(media_type="image/png", blob="damaged"))
    chat.say("And this?", PICTURE)
    assert [m.images for m in server.requests[-1].messages] == [[], [], [PNG]]


def test_an_image_of_an_unusual_type_is_named_instead(server, chat):
    server.script(says("I cannot see it."))
    chat.say("Look", Image(media_type="image/tiff", blob="unread", name="scan.tiff"))
    assert "scan.tiff" in server.requests[-1].last.text


def test_awkward_tools_are_adapted_and_calls_map_back(server, chat):
    node = {"type": "object", "properties": {"children": {"items": {"$ref": "#/$defs/Node"}}}}
    fields = {"tree": {"$ref": "#/$defs/Node"}, "value": {}, "lost": {"$ref": "#/nowhere"}}
    chat.tools = [
        Tool("files.read", "", {"$defs": {"Node": node}, "properties": fields}),
        Tool("files_read", "", {"anyOf": [{"properties": {"list": {"type": "array"}}}]}),
        Tool("2" * 80, "", {}),
        READ_FILE,
    ]
    server.respond(lambda seen: calls(*map(call, seen.tools)))
    chat.say("Go")
    assert [name for name, _ in chat.called] == [tool.name for tool in chat.tools]
    first, second, *_ = server.requests[0].schemas.values()
    assert "$ref" not in json.dumps(first)
    assert list(first["properties"]) == ["tree", "value", "lost"]
    assert "children" in first["properties"]["tree"]["properties"]
    assert "items" in second["properties"]["list"]
    chat.give(*"abcd")


def test_a_reply_at_the_output_limit_is_marked(server, chat):
    server.script(says("And so on").truncated())
    assert chat.say("Go on").truncated
    assert chat.turns[-1].text == "And so on"


def test_tokens_are_reported(server, chat, provider):
    server.script(says("Hi").using(input=1000, output=50, cached=400))
    tokens = chat.say("Hello").tokens
    assert (tokens.input, tokens.output) == (1000, 50)
    assert tokens.cache_read == (0 if provider == "ollama" else 400)


@pytest.mark.parametrize(
    ("provider", "cost"),
    [
        ("anthropic:claude-haiku-4-5", 0.0006 + 0.00004 + 0.00025),
        ("openai:gpt-4.1", 0.0012 + 0.0002 + 0.0004),
        ("ollama:llama3.2", 0),
        ("openai:not-yet-priced", None),
        ("compatible:gpt-4.1", None),
    ],
)
def test_an_unknown_price_is_not_zero(server, chat, cost):
    server.script(says("Hi").using(input=1000, output=50, cached=400))
    assert chat.say("Hello").tokens.cost_usd == pytest.approx(cost)


@only("anthropic", "openrouter")
def test_prompt_caching_is_requested_at_every_step(server, chat):
    server.respond(lambda _: says("Yes."))
    for _ in range(6):
        chat.say("Again")
    assert all(seen.body["cache_control"]["type"] == "ephemeral" for seen in server.requests)


def test_cancelling_hangs_up(server, chat, provider):
    server.script(says("Never").until(gate := threading.Event()), says("Next"))
    chat.turns.append(UserTurn("Hello"))
    model = chat.model

    async def cancel():
        attempt = asyncio.create_task(model.complete(chat.request, print))
        await asyncio.to_thread(server.wait_for_requests, 1)
        attempt.cancel()
        await asyncio.wait([attempt])
        if provider == "bedrock":  # boto3 can hang up only once the reply has begun.
            gate.set()
        while server.in_flight:
            await asyncio.sleep(0.01)
        return attempt

    assert chat.run(cancel()).cancelled()
    chat.step()
    assert chat.streamed == ["Next"]


@only("compatible")
@pytest.mark.sweep
def test_a_thousand_calls_are_in_flight_at_once(server, chat):
    gate = threading.Event()
    server.respond(lambda seen: says(seen.last.text).until(gate))
    model = chat.model

    async def flood():
        attempts = []
        for number in range(1000):
            chat.turns = [UserTurn(str(number))]
            attempts.append(asyncio.create_task(model.complete(chat.request, lambda _: None)))
        await asyncio.to_thread(server.wait_for_requests, 1000, 150)
        gate.set()
        return await asyncio.gather(*attempts)

    assert [reply.parts[0].text for reply in chat.run(flood())] == [str(n) for n in range(1000)]


def _call(id, name="read_file", arguments='{"path": "a"}'):
    return Call(id=id, name=name, arguments=arguments)

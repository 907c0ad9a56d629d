"""We speak to Anthropic and OpenAI without their SDKs, and must send and store what those would.

The reference is Pydantic AI over the SDKs, which wrote the threads of earlier releases.
"""

import subprocess
import sys
from dataclasses import replace
from itertools import product
from typing import get_args

import pytest
from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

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
from prompt_objects.core.model_settings import Effort, ModelSettings
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.hosted.model import HostedModel, Traits
from prompt_objects.testing import says
from prompt_objects.testing.seen import Seen, SeenMessage
from prompt_objects.testing.wires import WIRES
from prompt_objects.testing.wires.wire import sse

# The library warns of settings that it leaves out, and the SDK of old models.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

BINDING = [*PROVIDERS["anthropic"].models, "claude-fable-5-1", "claude-sonnet-5-5"]
CLAUDES = "haiku-4-5 sonnet-4-0 opus-4-5 sonnet-4-6 opus-4-8 opus-5 fable-5 mythos-preview"
GPTS = "4.1 5 5-pro 5-codex 5.1 5.2 5.2-chat-latest 5.4-pro 5.5 5.6 6-astra oss-20b"
MODELS = [
    *(f"anthropic:{each}" for each in (*BINDING, "glm")),
    *(f"anthropic:claude-{each}" for each in CLAUDES.split()),
    *(f"openai:{each}" for each in (*PROVIDERS["openai"].models, "o3")),
    *(f"openai:gpt-{each}" for each in GPTS.split()),
]
PICTURE = Image(media_type="image/png", blob="picture")
FIELDS = {"word": {"type": "string", "maxLength": 9}, "kind": {"const": 1}}
STRICT = {"type": "object", "title": "Answer", "properties": FIELDS, "required": list(FIELDS)}
ODD_TOOL = Tool("odd.one", "", {"properties": {"a b": {"type": "object"}, "c": {"type": "array"}}})


def block(index, opening, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": opening}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def anthropic_events(model):
    usage = {"input_tokens": 9, "cache_read_input_tokens": 500, "cache_creation_input_tokens": 70}
    message = {"id": "m", "model": model, "content": [], "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message}
    yield from block(0, {"type": "redacted_thinking", "data": "sealed"})
    yield from block(
        1,
        {"type": "thinking", "thinking": "", "signature": ""},
        *({"type": "thinking_delta", "thinking": each} for each in ("Let ", "me.")),
        {"type": "signature_delta", "signature": "signed"},
    )
    yield from block(2, {"type": "text", "text": "Wa"}, {"type": "text_delta", "text": "it."})
    call = {"type": "tool_use", "name": "read_file", "input": {}}
    pieces = ({"type": "input_json_delta", "partial_json": p} for p in ("", '{"path":', '"ü"}'))
    yield from block(3, call | {"id": "toolu_" + "1" * 50}, *pieces)
    yield from block(4, call | {"id": "toolu_2"})
    yield from block(5, {"type": "text", "text": ""})
    ending = {"delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 40}}
    yield {"type": "message_delta"} | ending
    yield {"type": "message_stop"}


def item(whole, *events):
    yield {"type": "response.output_item.added", "item": whole | {"arguments": ""}}
    for kind, fields in events:
        yield {"type": f"response.{kind}", "item_id": whole["id"]} | fields
    yield {"type": "response.output_item.done", "item": whole}


def openai_events(model):
    response = {"id": "resp_1", "created_at": 1, "model": model, "output": []}
    yield {"type": "response.created", "response": response | {"status": "in_progress"}}
    reasoning = {"type": "reasoning", "summary": []}
    yield from item(
        reasoning | {"id": "rs_1", "encrypted_content": "sealed"},
        *(("reasoning_summary_text.delta", {"summary_index": n, "delta": "So"}) for n in (0, 0, 1)),
    )
    yield from item(reasoning | {"id": "rs_2", "encrypted_content": "no summary"})
    yield from item(
        reasoning | {"id": "rs_3"},
        *(("reasoning_text.delta", {"content_index": n, "delta": "Raw"}) for n in (0, 0, 1)),
    )
    yield from item(
        {"type": "message", "id": "msg_1", "phase": "commentary", "content": []},
        *(("output_text.delta", {"content_index": n, "delta": "Wait."}) for n in (0, 0, 1)),
    )
    call = {"type": "function_call", "name": "read_file", "arguments": '{"path": "ü"}'}
    start = ("function_call_arguments.delta", {"delta": '{"pa'})
    yield from item(call | {"id": "fc_1", "call_id": "call_" + "1" * 50}, start)
    yield from item(call | {"id": "fc_2", "call_id": "call_2", "namespace": "files"})
    cached = {"cached_tokens": 500, "cache_write_tokens": 70}
    usage = {"input_tokens": 579, "output_tokens": 40, "input_tokens_details": cached}
    ending = {"status": "completed", "usage": usage, "service_tier": "priority"}
    yield {"type": "response.completed", "response": response | ending}


def through_the_sdk(chat):
    provider, model = chat.spec.split(":")
    server = Endpoint.of(provider, model, chat.variables, PROVIDERS[provider], None)
    login = {"api_key": server.key, "base_url": server.url}
    if provider == "openai":
        settings = {"openai_store": False}
        library = OpenAIResponsesModel(model, provider=OpenAIProvider(**login), settings=settings)
    else:
        settings = {"anthropic_cache": True, "anthropic_cache_instructions": True}
        if model in BINDING:
            drop = {"prefix_mismatch_behavior": "drop_block"}
            settings["anthropic_thinking"] = {"type": "adaptive", "block_binding": drop}
        sdk = AnthropicProvider(anthropic_client=AsyncAnthropic(**login))
        library = AnthropicModel(model, provider=sdk, settings=settings)
    traits = Traits(flags_errors=provider == "anthropic", schema_with_tools=True)
    return HostedModel(server, library, traits)


@pytest.fixture
def compare(server, chat, monkeypatch):
    """Makes the next request in both ways, which must agree. Gives our reply."""
    provider, model = chat.spec.split(":")
    events = {"anthropic": anthropic_events, "openai": openai_events}[provider]
    # The scripted model would refuse the signatures, which are not its own.
    only_seen = lambda _, body: Seen(provider, model, "", {}, [SeenMessage("user", "Hi")], body)  # noqa: E731
    monkeypatch.setattr(WIRES[provider], "read", only_seen)
    monkeypatch.setattr(WIRES[provider], "check", lambda _: None)
    monkeypatch.setattr(WIRES[provider], "stream", lambda *_: map(sse, events(model)))
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-Team: a: b\nnonsense")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj_1")
    server.respond(lambda _: says("Unused"))
    reference = through_the_sdk(chat)
    assert chat.model.context_window == reference.context_window

    def both():
        replies = [chat.run(chat.model.complete(request := chat.request, len))]
        if model in BINDING and request.settings.effort == "none":  # Their thinking stays on.
            lowest = request.settings.model_copy(update={"effort": "low"})
            request = replace(request, settings=lowest)
        replies.append(chat.run(reference.complete(request, len)))
        ours, theirs = server.requests[-2:]
        assert ours.body == theirs.body
        names = {name for name in theirs.headers if name.startswith((provider, "x-team", "auth"))}
        assert {n: ours.headers.get(n) for n in names} == {n: theirs.headers[n] for n in names}
        assert replies[0] == replies[1]
        return replies[0]

    yield both
    chat.run(reference._model.client.close())


@pytest.mark.sweep
@pytest.mark.parametrize("provider", MODELS)
def test_every_setting_is_sent_as_the_sdk_sends_it(chat, compare):
    chat.turns.append(UserTurn("Hi"))
    others = [{}, {"max_tokens": 3000, "temperature": 0, "top_p": 0.5}]
    for effort, rest in [
        *product([None, *get_args(Effort)], others),
        (None, {"max_tokens": 10**6}),
    ]:
        chat.asked = {"settings": ModelSettings(effort=effort, **rest)}
        compare()


@pytest.mark.parametrize(
    "provider",
    [
        "anthropic:claude-haiku-5-5",
        "openai:gpt-6.2-sol",
        pytest.param("openai:gpt-4.1", marks=pytest.mark.sweep),
    ],
)
def test_a_thread_is_sent_and_stored_as_through_the_sdk(chat, compare):
    chat.blobs["picture"] = b"\x89PNG"
    chat.tools.append(ODD_TOOL)
    foreign = (
        Reasoning(text="Mine", echo={"signature": "x"}),
        Call(id="a.b", name="?", arguments=""),
    )
    chat.turns += [
        UserTurn("Look \0", (PICTURE,)),
        AssistantTurn("other:model", (Text(text="One", echo={"id": "msg_0"}), *foreign)),
        ResultsTurn((CallResult("a.b", "?", ""),)),
        AssistantTurn(chat.model.id, (Reasoning(text="Unsigned"), Text(text=" "))),
        UserTurn(""),
        UserTurn("Go on"),
    ]
    own = AssistantTurn(chat.model.id, compare().parts)
    results = (CallResult(each.id, each.name, "No", True, (PICTURE,)) for each in own.calls)
    answered = ResultsTurn(tuple(results))
    chat.turns += [own, answered, own.without_reasoning(), ResultsTurn(answered.results)]
    for schema in (STRICT, STRICT | {"required": ["word"]}):
        chat.asked = {"output_schema": schema}
        compare()
    chat.system, chat.tools, chat.asked = "", [], {}
    compare()


@pytest.mark.parametrize("provider", ["openai"])
def test_the_status_of_a_response_outranks_the_name_of_its_event(server, chat, monkeypatch):
    """The calls of a reply that failed must not be made."""
    *events, last = openai_events("gpt-6-luna")
    last["response"]["status"] = "failed"
    monkeypatch.setattr(WIRES["openai"], "stream", lambda *_: map(sse, [*events, last]))
    server.script(says("Unused"))
    assert "ended its reply with an error (failed)" in str(chat.failure())


@pytest.mark.sweep
def test_neither_sdk_is_imported(server):
    server.respond(lambda _: says("ready"))
    code = f"""import asyncio, sys
from prompt_objects.models.pool import ModelPool
async def main(pool=ModelPool(lambda: {server.environ()})):
    await pool.test("anthropic"), await pool.test("openai"), await pool.aclose()
asyncio.run(main())
print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert (len(server.requests), {"anthropic", "openai"} & set(loaded)) == (2, set())

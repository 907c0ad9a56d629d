"""The scripted model follows its script, and refuses what the real providers refuse."""

import copy
import json
import subprocess
import sys

import httpx2
import pytest
from support.chat import chatting

from prompt_objects.testing import calls, says

ROUTES = {
    "openai": ("openai/v1/responses", "input"),
    "anthropic": ("anthropic/v1/messages", "messages"),
    "gemini": ("gemini/v1beta/models/gemini-3.5-flash:streamGenerateContent", "contents"),
    "ollama": ("ollama/api/chat", "messages"),
    "openrouter": ("openrouter/api/v1/chat/completions", "messages"),
    "compatible": ("compatible/v1/chat/completions", "messages"),
}
SIGNATURES = {"signature", "encrypted_content", "thoughtSignature"}
signing = pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini", "openrouter"])
one_provider = pytest.mark.parametrize("provider", ["compatible"])


@pytest.fixture
def refusal(server, chat, provider):
    """Sends a valid history of one call again, after a change. Returns why it was refused."""
    server.script(calls("read_file", path="a").thinking("Hmm."))
    server.respond(lambda _: says("Done."))
    chat.say("QUESTION")
    chat.give("text")
    route, field = ROUTES[provider]
    key = {"authorization": f"Bearer {server.environ()['OPENAI_API_KEY']}"}

    def send(change):
        body = copy.deepcopy(server.requests[1].body)
        start = next(i for i, item in enumerate(body[field]) if "QUESTION" in str(item))
        body[field][start:] = change(body[field][start:])
        headers = key | {"anthropic-beta": server.requests[1].headers.get("anthropic-beta", "")}
        response = httpx2.post(f"{server.url}/{route}", json=body, headers=headers, trust_env=False)
        assert response.status_code == 400
        return server.refusals.pop()

    return send


def replacing(old, new):
    return lambda items: json.loads(json.dumps(items).replace(old, new))


def with_each_object(change):
    return lambda items: json.loads(json.dumps(items), object_hook=change)


@pytest.mark.parametrize("provider", ROUTES)
def test_it_refuses_an_invalid_history(refusal):
    assert "no result" in refusal(lambda items: [*items[:-1], items[0], items[-1]])
    assert "no call" in refusal(lambda items: [items[0], items[-1]])
    assert "duplicate" in refusal(lambda items: items + items)
    assert "empty" in refusal(replacing("QUESTION", ""))


@pytest.mark.parametrize("provider", ["openai", "anthropic", "openrouter", "compatible"])
def test_it_refuses_a_bad_tool_name(refusal):
    assert "tool name" in refusal(replacing("read_file", "read file"))


@signing
def test_it_refuses_a_missing_or_altered_signature(refusal):
    def without(value):
        return {key: each for key, each in value.items() if key not in SIGNATURES}

    def altered(value):
        return value | dict.fromkeys(SIGNATURES & value.keys(), "AAAA")

    assert "missing" in refusal(with_each_object(without))
    assert "altered" in refusal(with_each_object(altered))


@pytest.mark.parametrize("provider", ["openai"])
def test_it_refuses_a_call_whose_reasoning_was_left_out(refusal):
    assert "missing its reasoning" in refusal(lambda items: [items[0], *items[2:]])


@pytest.mark.parametrize("provider", ["anthropic"])
def test_it_refuses_a_call_id_that_the_provider_would(refusal):
    assert "call id" in refusal(replacing("toolu_", "toolu:"))


@one_provider
def test_the_most_particular_queue_answers_first_and_the_function_last(server, chat):
    server.script(says("any"))
    server.script(says("terse"), when="terse")
    server.script(says("never"), when="wordy")
    server.respond(lambda seen: says(seen.last.text))
    assert [chat.say("echo").parts[0].text for _ in range(3)] == ["terse", "any", "echo"]


def test_with_no_script_it_makes_nothing_up(chat):
    error = chat.failure()
    assert error.code == "rejected"
    assert "no reply left" in str(error)


@one_provider
def test_a_broken_function_is_reported(server, chat):
    server.respond(lambda seen: seen.results[0])
    assert "IndexError" in str(chat.failure())


def test_it_runs_as_a_process_of_its_own():
    command = [sys.executable, "-m", "prompt_objects.testing", "--text", "abc", "--chunks", "3"]
    with subprocess.Popen([*command, "--call", "read_file"], stdout=subprocess.PIPE) as process:
        try:
            with chatting("compatible", json.loads(process.stdout.readline())) as chat:
                chat.say("Go")
                chat.give("text")
        finally:
            process.terminate()
    assert chat.streamed == ["a", "b", "c"]

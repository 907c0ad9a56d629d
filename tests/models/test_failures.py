"""Every provider makes one attempt, and says in one line why it failed."""

import socket
import threading
import time
from email.utils import formatdate
from itertools import repeat

import pytest
from support.chat import AWS_LOGIN, chatting

from prompt_objects.core.providers import PROVIDERS
from prompt_objects.testing import calls, fails, says
from prompt_objects.testing.wires import WIRES

KEYED = [name for name, wire in WIRES.items() if wire.key_variable]
FILTERING = [name for name in WIRES if name not in ("ollama", "mistral")]


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (400, "rejected"),
        (402, "auth"),
        (404, "unknown_model"),
        (429, "rate_limit"),
        (500, "unavailable"),
        (529, "unavailable"),
    ],
)
def test_a_status_is_classified_and_not_retried(server, chat, status, code):
    server.script(fails(status, "The server's\nown words."))
    error = chat.failure()
    assert (error.code, error.retry_after) == (code, None)
    assert "The server's own words" in str(error)
    assert len(server.requests) == 1


def test_retry_after_is_read_as_seconds_or_a_date(server, chat):
    tomorrow = formatdate(time.time() + 86400, usegmt=True)
    server.script(*(fails(429, retry_after=each) for each in (2, 86400, tomorrow, "soon")))
    waits = [chat.failure().retry_after for _ in range(4)]
    assert waits == [2, 86400, pytest.approx(86400, abs=600), None]


@pytest.mark.parametrize(
    ("provider", "reply"),
    [
        ("openai", fails(429, "insufficient_quota: You exceeded your current quota.")),
        ("anthropic", fails(400, "Your credit balance is too low to access the Anthropic API.")),
    ],
)
def test_an_empty_account_is_not_worth_a_retry(server, chat, reply):
    server.script(reply)
    error = chat.failure()
    assert error.code == "auth"
    assert "no credit" in str(error)


@pytest.mark.parametrize(
    ("provider", "reply", "cause"),
    [
        ("anthropic", fails(429, code="enforced_spend_limit_reached"), "spending limit"),
        ("anthropic", fails(400, "You have reached your specified API usage limits."), "spending"),
        ("gemini", fails(429, code="GenerateRequestsPerDayPerProjectPerModel"), "daily quota"),
        ("bedrock", fails(400, code="ServiceQuotaExceededException"), "no credit"),
        *(
            (provider, fails(429, code=code, in_stream=in_stream), cause)
            for provider in ("openai", "compatible")
            for in_stream in (False, True)
            for code, cause in (
                ("credit_balance_exhausted", "no credit"),
                ("billing_hard_limit_reached", "spending limit"),
                ("project_spend_limit_exceeded", "spending limit"),
                ("organization_usage_limit_exceeded", "spending limit"),
            )
        ),
    ],
)
def test_a_cap_or_quota_is_named_and_is_no_rate_limit(server, chat, reply, cause):
    server.script(reply)
    error = chat.failure()
    assert error.code == "auth"
    assert cause in str(error)
    assert "Try again later" not in str(error)


@pytest.mark.parametrize("provider", ["gemini"])
def test_a_quota_for_the_minute_is_a_rate_limit(server, chat):
    server.script(fails(429, code="GenerateRequestsPerMinutePerProjectPerModel"))
    assert chat.failure().code == "rate_limit"


@pytest.mark.parametrize("provider", ["compatible"])
@pytest.mark.parametrize(
    "words",
    [
        "Please reduce the length of the messages or completion.",
        "the request exceeds the available context size, try increasing it",
        "Current length is 9000 while limit is 8192",
        "`inputs` tokens + `max_new_tokens` must be <= 4096",
    ],
)
def test_each_servers_words_for_an_overflow_are_known(server, chat, words):
    server.script(fails(400, words))
    assert chat.failure().code == "overflow"


@pytest.mark.parametrize(
    "provider", ["openai", "azure", "anthropic", "compatible", "groq", "deepseek"]
)
@pytest.mark.parametrize(
    ("status", "code", "expected"),
    [
        (400, "invalid_prompt", "rejected"),
        (400, "context_length_exceeded", "overflow"),
        (429, "rate_limit_exceeded", "rate_limit"),
        (500, "server_error", "unavailable"),
    ],
)
def test_an_error_inside_a_stream_keeps_its_cause(server, chat, status, code, expected):
    server.script(fails(status, "The server's words.", code=code, in_stream=True))
    error = chat.failure()
    assert error.code == expected
    assert "The server's words" in str(error)
    assert "Check the connection" not in str(error)


@pytest.mark.parametrize("provider", [*FILTERING, "mistral"])
def test_a_reply_that_fails_at_its_end_has_reported_its_usage(server, chat, provider):
    # Anthropic and Groq have no such ending, and give an error event instead.
    errors = [says("So").errored()] * (provider not in ("anthropic", "groq", "deepseek"))
    for reply in [says("So").filtered()] * (provider in FILTERING) + errors:
        server.script(reply.using(input=1000, output=50))
        assert "Check the connection" not in str(chat.failure())
        assert (chat.meter.tokens.input, chat.meter.tokens.output) == (1000, 50)


def test_a_stream_with_no_end_is_stopped(server, chat):
    server.script(says("again " * 50_000).endless())
    error = chat.failure()
    assert error.code == "output_limit"
    assert "5,000,000 characters" in str(error)
    assert len("".join(chat.streamed)) <= 5_000_000


@pytest.mark.parametrize("provider", ["compatible", "ollama"])
def test_a_line_with_no_end_is_stopped(server, chat, provider, monkeypatch):
    monkeypatch.setattr(WIRES[provider], "stream", lambda *_: repeat("data: " + "x" * 10**6))
    server.script(says("Unused").endless())
    assert "over 60 MB" in str(chat.failure())


@pytest.mark.parametrize("abruptly", [False, True])
@pytest.mark.parametrize(
    "reply", [says("Half a sentence"), calls("read_file", path="long"), says("")]
)
def test_a_cut_stream_is_a_failed_attempt(server, chat, reply, abruptly):
    server.script(reply.in_chunks(2).cut(abruptly))
    assert chat.failure().code == "unavailable"
    assert len(server.requests) == 1


def test_a_request_past_the_window_is_an_overflow(server, chat):
    server.context_window = 2000
    assert chat.failure("word " * 2000).code == "overflow"


@pytest.mark.parametrize("provider", FILTERING)
def test_a_filtered_reply_is_not_passed_off_as_an_answer(server, chat):
    server.script(says("Here is how to").filtered())
    error = chat.failure()
    assert error.code == "rejected"
    assert "content filter" in str(error)


@pytest.mark.parametrize("provider", KEYED)
def test_a_wrong_key_names_its_variable_and_a_mended_one_is_used(server, chat, provider):
    variable = PROVIDERS[provider].key_variable
    right, chat.variables[variable] = chat.variables[variable], "wrong-key"
    error = chat.failure()
    assert error.code == "auth"
    assert variable in str(error)
    chat.variables[variable] = f" {right}\r\n"
    server.script(says("Hi"))
    assert chat.step().parts


@pytest.mark.parametrize("provider", KEYED)
def test_a_key_that_the_server_repeats_is_hidden(server, chat, provider):
    key = chat.variables[PROVIDERS[provider].key_variable]
    server.script(fails(401, f"Bad key {key}"), fails(500, f"{'x' * 290}{key}"))
    assert "Bad key [key]" in str(chat.failure())
    assert key[:6] not in str(chat.failure())


def test_a_server_that_is_not_there_is_named(chat, provider):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        chat.variables[PROVIDERS[provider].url_variable] = f"http://me:secret@{address}"
        error = chat.failure()
    assert error.code == "unavailable"
    assert address in str(error)
    assert "secret" not in str(error)


def test_a_silent_server_times_out(server, provider):
    server.script(says("Never").until(threading.Event()))
    with chatting(provider, server.environ() | AWS_LOGIN, silence=0.3) as chat:
        assert chat.failure().code == "unavailable"


@pytest.mark.parametrize("provider", ["openai:gpt-6-lunar", "ollama:mistral"])
def test_an_unknown_model_comes_with_a_next_step(server, chat):
    server.script(fails(404))
    assert str(chat.failure()).endswith(("Did you mean 'gpt-6-luna'?", "`ollama pull mistral`."))


@pytest.mark.parametrize(
    "sent",
    [
        "<html>Sign in to this network</html>",
        "data: [1]\n\n",
        "data: {}\n\n",
        'data: {"choices": [{"delta": 1}], "candidates": 1, "type": "response.completed"}\n\n',
        'event: error\ndata: {"type": "error", "error": {"type": "overloaded_error"}}\n\n',
        '{"message": null}\n',
    ],
)
def test_nonsense_or_an_error_inside_a_stream_is_a_failed_attempt(
    server, chat, provider, monkeypatch, sent
):
    monkeypatch.setattr(WIRES[provider], "stream", lambda *_: [sent])
    server.script(says("Unused"))
    assert chat.failure().code == "unavailable"


@pytest.mark.parametrize("provider", [name for name in WIRES if name != "bedrock"])
@pytest.mark.parametrize("sent", ["<html>Sign in</html>", "data: {oops\n\n"])
def test_a_reply_that_cannot_be_read_is_not_blamed_on_the_connection(
    server, chat, provider, monkeypatch, sent
):
    monkeypatch.setattr(WIRES[provider], "stream", lambda *_: [sent])
    server.script(says("Unused"))
    assert "could not be read" in str(chat.failure())

"""Naming a model, and finding one when none is named."""

import subprocess
import sys
from contextlib import suppress
from itertools import product

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from support.chat import chatting

from prompt_objects.core.errors import InvalidInput
from prompt_objects.core.model import ModelError, Tokens
from prompt_objects.core.providers import PROVIDER_NAMES, PROVIDERS, parse_model
from prompt_objects.environment.formats.agent_files import MODELS
from prompt_objects.models import prices
from prompt_objects.models.endpoint import Endpoint, base_url
from prompt_objects.models.failures import refusal
from prompt_objects.testing import says


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("anthropic", ("anthropic", "claude-haiku-5-5")),
        ("claude-opus-4", ("anthropic", "claude-opus-4")),
        ("gemini-2.5-pro", ("gemini", "gemini-2.5-pro")),
        ("gpt-6-luna", ("openai", "gpt-6-luna")),
        ("Bedrock:us.amazon.nova-pro-v1:0", ("bedrock", "us.amazon.nova-pro-v1:0")),
        (" OpenAI : gpt-4.1\r\n", ("openai", "gpt-4.1")),
        ("GPT-4.1", ("openai", "gpt-4.1")),
        ("gemini-9-ultra", ("gemini", "gemini-9-ultra")),
        ("llama3.2", ("ollama", "llama3.2")),
        ("ollama:qwen3:4b", ("ollama", "qwen3:4b")),
        ("openrouter:Qwen/qwen3:free", ("openrouter", "Qwen/qwen3:free")),
        (r"local:C:\models\mine", ("local", r"C:\models\mine")),
    ],
)
def test_a_model_is_named_in_several_ways(spec, expected):
    assert parse_model(spec) == expected


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("antropic:claude-haiku-4-5", "Did you mean 'anthropic'?"),
        ("cluade-haiku-5-5", "Did you mean 'anthropic:claude-haiku-5-5'?"),
        ("gpt6-luna", "Did you mean 'openai:gpt-"),
        ("olama", "Did you mean 'ollama:llama3.2'?"),
        ("qwen3:4b", "provider:model"),
        ("", "provider:model"),
    ],
)
def test_an_unknown_name_gets_a_hint(spec, hint):
    with pytest.raises(InvalidInput) as caught:
        parse_model(spec)
    assert hint in str(caught.value)


@pytest.mark.parametrize(
    ("written", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("localhost", "http://localhost:11434"),
        (":9000", "http://127.0.0.1:9000"),
        (" 127.0.0.1:9000/\n", "http://127.0.0.1:9000"),
        ("https://example.com/ollama/", "https://example.com/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(written, url):
    assert base_url("ollama", {"OLLAMA_HOST": written}) == url


def test_an_address_without_its_v1_gets_a_hint(server):
    address = server.environ()["PROMPT_OBJECTS_BASE_URL"].removesuffix("/compatible/v1")
    with (
        chatting("compatible", {"PROMPT_OBJECTS_BASE_URL": address}) as chat,
        pytest.raises(ModelError, match="end in /v1"),
    ):
        chat.run(chat.models.served("compatible"))


def test_an_address_may_be_pasted_with_its_route():
    pasted = {"PROMPT_OBJECTS_BASE_URL": "http://localhost:8000/v1/chat/completions/"}
    assert base_url("compatible", pasted) == "http://localhost:8000/v1"


@pytest.mark.parametrize("written", ["ftp://host", "host:port", "http://", "two words"])
def test_a_bad_address_names_its_variable(written):
    with pytest.raises(InvalidInput, match="OPENAI_BASE_URL"):
        base_url("openai", {"OPENAI_BASE_URL": written})


@pytest.mark.parametrize(
    ("spec", "variable"), [("gemini", "GEMINI_API_KEY"), ("compatible", "PROMPT_OBJECTS_BASE_URL")]
)
def test_a_missing_setting_is_named(server, spec, variable):
    with chatting(spec, server.environ() | {variable: " "}) as chat:
        error = chat.failure()
    assert error.code == "auth"
    assert variable in str(error)
    assert "prompt_objects setup" in str(error)


def test_a_key_pasted_with_typographic_quotes_is_explained(server):
    with chatting("openai", server.environ() | {"OPENAI_API_KEY": "\u201ckey\u201d"}) as chat:
        assert "OPENAI_API_KEY holds characters" in str(chat.failure())


def test_openrouter_explains_an_id_with_no_maker(server):
    with chatting("openrouter:gpt-4.1", server.environ()) as chat:
        assert chat.failure().code == "unknown_model"


def test_a_compatible_server_is_not_sent_the_openai_key(server, monkeypatch):
    variables = server.environ()
    monkeypatch.setenv("OPENAI_API_KEY", variables.pop("PROMPT_OBJECTS_API_KEY"))
    with chatting("compatible", variables) as chat:
        assert chat.failure().code == "auth"


def test_geminis_delay_is_read_from_the_body():
    body = {"error": {"message": "Quota exceeded.", "details": [{"retryDelay": "27s"}]}}
    assert refusal(Endpoint("gemini", "model", "", "key"), 429, body).retry_after == 27


def test_detection_goes_from_keys_to_a_compatible_server_to_ollama(server):
    server.ollama_models = ["nomic-embed-text:latest", "qwen3:4b"]
    found = []
    with chatting("", server.environ()) as chat:
        for name in ("ANTHROPIC", "OPENAI", "GEMINI", "OPENROUTER"):
            found.append(chat.run(chat.models.detect()).partition(":")[0])
            del chat.variables[f"{name}_API_KEY"]
        found.append(chat.run(chat.models.detect()))
        del chat.variables["PROMPT_OBJECTS_BASE_URL"]
        found.append(chat.run(chat.models.detect()))
        server.ollama_models = []
        found.append(chat.run(chat.models.detect()))
        chat.variables["OLLAMA_HOST"] = f"{server.url}/nothing-here"
        found.append(chat.run(chat.models.detect()))
        for name in ("DEEPSEEK", "GROQ", "MISTRAL"):
            del chat.variables[f"{name}_API_KEY"]
        found.append(chat.run(chat.models.detect()))
    hosted = ["anthropic", "openai", "gemini", "openrouter"]
    last = ["deepseek:deepseek-flash"] * 2
    assert found == [*hosted, "compatible:scripted", "ollama:qwen3:4b", *last, None]


def test_a_model_is_opened_once_and_tested_with_one_small_call(server, chat):
    server.script(says("ready"))
    assert chat.model is chat.model
    assert chat.run(chat.models.test(chat.spec)).parts[0].text == "ready"
    assert [seen.tools for seen in server.requests] == [[]]


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import prompt_objects.core.providers", "pydantic httpx2 asyncio"),
        ("from prompt_objects.models.pool import ModelPool", "httpx2 pydantic_ai"),
        ("import prompt_objects.models.ollama", "pydantic_ai"),
        ("import prompt_objects.models.apis.model", "anthropic openai google.genai"),
    ],
)
@pytest.mark.process
def test_only_what_is_used_is_imported(code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(absent.split()).isdisjoint(loaded)


@pytest.mark.parametrize("provider", [n for n, p in PROVIDERS.items() if p.client == "hosted"])
def test_every_offered_model_is_current_and_has_a_price(server, chat, provider, caplog):
    server.respond(lambda _: says("Yes."))
    for model in PROVIDERS[provider].models:
        chat.spec = f"{provider}:{model}"
        assert chat.say("Hello").tokens.cost_usd > 0, model
    assert "retired" not in caplog.text


@pytest.mark.parametrize("provider", ["anthropic:claude-sonnet-4-5", "vertex:gemini-2.5-pro"])
def test_a_retired_model_is_accepted_with_a_warning(server, chat, provider, caplog):
    server.script(says("Yes."))
    assert chat.say("Hello").parts
    assert f"{provider} is being retired" in caplog.text


def test_the_other_lists_of_names_agree_with_the_catalog():
    assert {*PROVIDER_NAMES} == {*PROVIDERS, "python"}
    offered = {f"anthropic:{model}" for model in PROVIDERS["anthropic"].models}
    assert {*MODELS.values()} <= {*offered, None}


@pytest.mark.parametrize(
    "provider", ["anthropic", "openai", "gemini", "openrouter", "deepseek", "groq", "mistral"]
)
def test_a_provider_is_asked_for_its_models(server, chat, provider):
    default = PROVIDERS[provider].default
    server.listed_models = ["brand-new", "text-embedding-9", default]
    assert chat.run(chat.models.served(provider)) == [default, "brand-new"]
    chat.variables[PROVIDERS[provider].key_variable] = "a-wrong-key"
    with pytest.raises(ModelError, match="refused access"):
        chat.run(chat.models.served(provider))


@pytest.mark.sweep
def test_our_sum_of_a_price_equals_the_packages_own():
    sizes = [(1000, 0, 0), (1000, 600, 70), (300_000, 200_000, 5000)]
    for known in get_snapshot().providers:
        for model, (read, cached, written) in product(known.models, sizes):
            tokens = Tokens(input=read, output=50, cache_read=cached, cache_write=written)
            usage = Usage(**{f"{name}_tokens": n for name, n in tokens if n is not None})
            with suppress(LookupError):  # A few go only by other names than their id.
                theirs = calc_price(usage, model.id, provider_id=known.id).total_price
                ours = prices.at_provider(known.id, model.id, tokens)
                assert ours == pytest.approx(float(theirs)), (known.id, model.id)

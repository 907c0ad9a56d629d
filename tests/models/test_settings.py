"""`model_settings`, named providers, prices, structured output, and models as instances."""

import json

import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.models.groq import GroqModel
from support.cli import prompt_objects

from prompt_objects import PromptObjectsError
from prompt_objects.core.model_settings import ModelSettings
from prompt_objects.testing import calls, fails, says
from prompt_objects.testing.server import KEY

ALL = {"effort": "low", "max_tokens": 800, "temperature": 0.5}
LABEL = {"type": "object", "properties": {"label": {"type": "string"}}, "required": ["label"]}
# The library warns of what it cannot pass on. Another test's unclosed socket is no such warning.
no_warning = pytest.mark.filterwarnings("error", "ignore::ResourceWarning")


def flat(value, path=""):
    if not isinstance(value, dict):
        return {path: value}
    return {p: v for key, each in value.items() for p, v in flat(each, f"{path}.{key}").items()}


def warnings_of(project):
    return [str(each) for each in project.open().app.problems.all()]


@no_warning
@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("anthropic", {".output_config.effort": "low", ".max_tokens": 800, ".temperature": None}),
        ("anthropic:claude-haiku-4-5", {".thinking.type": "enabled"}),
        ("openai", {".reasoning.effort": "low", ".max_output_tokens": 800, ".temperature": None}),
        ("openai:gpt-4.1", {".reasoning.effort": None, ".temperature": 0.5}),
        ("azure", {".reasoning.effort": "low", ".max_output_tokens": 800}),
        ("gemini", {".generationConfig.maxOutputTokens": 800}),
        ("openrouter:any/model", {".reasoning.effort": "low", ".temperature": 0.5}),
        ("bedrock", {".inferenceConfig.maxTokens": 800, ".inferenceConfig.temperature": None}),
        ("groq", {".reasoning_effort": "low", ".temperature": 0.5}),
        ("mistral", {".max_tokens": 800, ".temperature": 0.5}),
        ("compatible", {".reasoning_effort": "low", ".max_tokens": 800, ".temperature": 0.5}),
        ("ollama", {".think": True, ".options.num_predict": 800, ".options.temperature": 0.5}),
    ],
)
def test_settings_reach_each_provider_in_its_own_words(server, chat, expected):
    server.script(says("Yes."))
    chat.asked = {"settings": ModelSettings(**ALL)}
    chat.say("Hi")
    body = flat(server.requests[0].body)
    assert {path: body.get(path) for path in expected} == expected


async def test_an_objects_settings_go_over_the_manifests_one_by_one(project, model):
    project.manifest(model_settings={"temperature": 1, "max_tokens": 70})
    project.object("exact", model_settings={"Temperature": "0", "effort": "Off"})
    project.object("plain")
    model.respond(lambda _: says("Yes."))
    async with project.open() as env:
        for name in ("exact", "plain"):
            await env.send(name, "Hi")
    keys = ("temperature", "max_tokens", "reasoning_effort")
    sent = [[seen.body.get(key) for key in keys] for seen in model.requests]
    assert sent == [[0, 70, "none"], [1, 70, None]]


def test_check_warns_of_a_setting_that_the_model_lacks(project):
    project.manifest(model="anthropic", model_settings={"temperature": 0, "max_tokens": 9})
    project.object("older", model="openai:gpt-4.1", model_settings={"effort": "high"})
    project.object("small", model="local", model_settings={"effort": "high"})
    project.object("plain")
    problems = prompt_objects("check", project, "--json").json["problems"]
    found = [(p["path"], p["line"], *p["message"].split()[0:5:4]) for p in problems]
    assert found == [
        ("manifest.yml", None, "anthropic:claude-haiku-5-5", "`model_settings.temperature`,"),
        ("objects/older.md", 5, "openai:gpt-4.1", "`model_settings.effort`,"),
        ("objects/small.md", 5, "local:Qwen/Qwen3-4B-Instruct-2507", "`model_settings.effort`,"),
    ]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model_settings": {"effort": "lots"}}, "should be 'none', 'minimal', 'low'"),
        ({"model_settings": {"temprature": 0}}, "Did you mean 'temperature'?"),
        ({"model_settings": {"max_tokens": True}}, "must be a number"),
        ({"model_settings": "fast"}, "must be a mapping"),
        ({"fallback_models": ["opnai:gpt-6-luna"]}, "Did you mean 'openai'?"),
        ({"fallback_models": {"a": 1}}, "must be a list"),
        ({"providers": ["work"]}, "must name each provider"),
        ({"providers": {"work": {"key_env": "KEY"}}}, "needs a `base_url`"),
        ({"providers": {"groq": {"base_url": "http://a"}}}, "is built in"),
        ({"providers": {"work": {"base_url": "http://a", "key_env": "sk-123"}}}, "variable's name"),
        ({"providers": {"openai": {"price": {"input": 1}}}}, "needs `input` and `output`"),
        ({"providers": {"openai": {"price": {"m": {"input": -1, "output": 1}}}}}, "greater than"),
    ],
)
async def test_a_wrong_entry_is_a_warning_and_the_rest_runs(project, model, settings, words):
    project.manifest(**settings)
    project.object("clerk")
    [warning] = warnings_of(project)
    assert words in warning
    assert "sk-123" not in warning
    model.script(says("Yes."))
    async with project.open() as env:
        assert (await env.send("clerk", "Hi")).response == "Yes."


async def test_a_named_provider_has_its_own_key_headers_and_price(project, model, monkeypatch):
    monkeypatch.delenv("PROMPT_OBJECTS_MODEL")
    monkeypatch.delenv("PROMPT_OBJECTS_API_KEY")
    monkeypatch.setenv("TEAM", "a-secret-team")
    work = {
        "base_url": f"{model.url}/compatible/v1",
        "key_env": "WORK_KEY",
        "headers": {"X-Team": "${TEAM}"},
        "price": {"input": 2, "output": "$10", "cache_read": 1},
    }
    project.manifest(providers={"Work": work}, allow=["run_command"])
    project.object("clerk", "run_command", model="work:big")
    shown = calls("run_command", command="echo [$WORK_KEY$TEAM] a-secret-team")
    model.script(shown.using(input=1000, output=100, cached=400), says("Done.").using(1, 1))
    async with project.open() as env:
        assert "work:big needs WORK_KEY" in (await env.send("clerk", "Hi")).error.message
        monkeypatch.setenv("WORK_KEY", KEY)
        run = await env.send("clerk", "Hi")
    assert (model.requests[0].model, model.requests[0].headers["x-team"]) == (
        "big",
        "a-secret-team",
    )
    assert "[] [secret TEAM]" in model.requests[1].results[0]
    assert run.usage.cost_usd == pytest.approx((1200 + 400 + 1000 + 12) / 1e6)
    model.script(says("By flag."))
    done = prompt_objects("message", project, "clerk", "Hi", "--model", "work:small")
    assert (done.out.strip(), model.requests[-1].model) == ("By flag.", "small")


async def test_an_unpriced_model_says_so_until_it_is_given_a_price(project, model, caplog):
    project.manifest(limits={"cost_usd": 1})
    project.object("clerk", "list_files")
    model.respond(lambda _: calls("list_files").using(input=10**6, output=1))
    async with project.open(model="anthropic:claude-next-9") as env:
        [warning] = env.app.problems.all()
        assert "dollar limits do not bind it" in warning.message
        await env.host.models.pool.get("anthropic:claude-next-9")
        assert caplog.messages == [warning.message]

        advised = warning.message.partition("manifest.yml: ")[2].strip("`")
        project.write("manifest.yml", f"limits: {{cost_usd: 1}}\n{advised}\n")
        assert env.app.problems.all(max_age=0) == []
        assert (await env.send("clerk", "Go")).error.code == "limit"
    assert len(model.requests) == 1


def test_only_a_hosted_server_with_no_price_is_warned_of(project):
    addresses = {"home": "http://192.0.2.1/v1", "far": "https://llm.example.com/v1"}
    project.manifest(
        providers={name: {"base_url": url} for name, url in addresses.items()},
        fallback_models=["home:a", "far:b", "ollama:c", "openrouter:d/e", "openai:gpt-4.1"],
    )
    assert [each.split()[1] for each in warnings_of(project)] == ["far:b"]


@pytest.mark.parametrize(
    ("spec", "variable"),
    [
        ("groq", "GROQ_API_KEY"),
        ("mistral", "MISTRAL_API_KEY"),
        ("deepseek", "DEEPSEEK_API_KEY"),
        ("azure", "AZURE_OPENAI_API_KEY"),
        ("bedrock", "AWS_SECRET_ACCESS_KEY"),
        ("vertex", "GOOGLE_VERTEX_API_KEY"),
    ],
)
@pytest.mark.sweep
async def test_credentials_are_masked_and_withheld_where_their_provider_is_used(
    project, model, aws_login, monkeypatch, spec, variable
):
    monkeypatch.setenv(variable, KEY)
    project.manifest(allow=["run_command"])
    project.object("clerk", "run_command")
    show = calls("run_command", command=f"echo length ${{#{variable}}} $AWS_ACCESS_KEY_ID")
    model.respond(lambda seen: says(seen.results[0]) if seen.results else show)
    async with project.open() as env:
        unused = await env.send("clerk", "Show")
        used = await env.send("clerk", "Show", model=spec)
    assert f"length {len(KEY)} [secret AWS_ACCESS_KEY_ID]" in unused.response
    assert "length 0" in used.response


@pytest.mark.parametrize("provider", ["groq"])
def test_a_missing_sdk_names_its_extra(chat, monkeypatch):
    monkeypatch.setattr("prompt_objects.core.providers.find_spec", lambda _: None)
    assert "prompt-objects[groq]" in str(chat.failure())


@pytest.mark.parametrize(
    ("provider", "unset", "words"),
    [
        ("bedrock", ["AWS_REGION"], "Set AWS_REGION"),
        ("bedrock", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "no usable credentials"),
        ("vertex", ["GOOGLE_VERTEX_API_KEY"], "GOOGLE_CLOUD_PROJECT"),
        ("azure", ["AZURE_OPENAI_ENDPOINT"], "needs AZURE_OPENAI_ENDPOINT"),
    ],
)
def test_a_cloud_that_is_not_set_up_says_what_it_needs(chat, monkeypatch, unset, words):
    monkeypatch.setenv("AWS_CONFIG_FILE", "absent")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "absent")
    for name in unset:
        del chat.variables[name]
    error = chat.failure()
    assert error.code == "auth"
    assert words in str(error)


@pytest.mark.parametrize("provider", ["bedrock"])
def test_a_bedrock_key_needs_https(chat):
    chat.variables["AWS_BEARER_TOKEN_BEDROCK"] = KEY
    assert "https address in AWS_ENDPOINT_URL_BEDROCK_RUNTIME" in str(chat.failure())


async def test_an_instance_from_pydantic_ai_is_a_model(project, model):
    project.manifest(allow=["run_command"])
    project.object("clerk", "run_command")
    model.script(calls("run_command", command="echo [$GROQ_API_KEY]"), says("Done.").using(9, 9))
    async with GroqModel("openai/gpt-oss-20b") as own, project.open(model=own) as env:
        run = await env.send("clerk", "Go")
    assert (run.response, model.requests[0].provider) == ("Done.", "groq")
    assert "[]" in model.requests[1].results[0]
    assert run.usage.cost_usd > 0


async def test_instances_with_one_name_stay_apart_and_need_not_stream(project):
    def saying(word):
        def reply(messages, _info):
            asks = ToolCallPart("ask_human", {"question": "Sure?"})
            return ModelResponse([asks if len(messages) == 1 else TextPart(word)])

        return FunctionModel(reply)

    project.object("clerk")
    first, second = saying("first"), saying("second")
    async with project.open() as env:
        runs = [await env.send("clerk", "Go", model=each) for each in (first, second, first)]
        for run, word in zip(runs, ("first", "second"), strict=False):
            await env.respond(run.requests[0].id, "Yes")
            assert (await env.wait(run.run_id)).response == word
        with pytest.raises(PromptObjectsError, match="instance of pydantic-ai's Model"):
            await env.send("clerk", "Go", model=object())
    async with project.open() as env:
        await env.respond(runs[2].requests[0].id, "Yes")
        assert "Pass it as `model` again" in (await env.wait(runs[2].run_id)).error.message


async def test_an_instance_may_choose_among_others(project, model):
    project.object("clerk")
    model.script(fails(400), says("Second."))
    either = FallbackModel(GroqModel("openai/gpt-oss-20b"), GroqModel("openai/gpt-oss-120b"))
    async with either, project.open(model=either) as env:
        assert (await env.send("clerk", "Go")).response == "Second."


NATIVE = {
    "anthropic": ".output_config.format.schema.required",
    "openai": ".text.format.schema.required",
    "gemini": ".generationConfig.responseJsonSchema.required",
    "openrouter": ".response_format.json_schema.schema.required",
    "groq": ".response_format.json_schema.schema.required",
    "compatible": ".response_format.json_schema.schema.required",
    "ollama": ".format.required",
}


@no_warning
@pytest.mark.parametrize("provider", NATIVE)
def test_a_schema_goes_to_the_provider_unless_it_would_rule_out_calls(server, chat, provider):
    server.respond(lambda _: says('{"label": "a"}'))
    chat.asked = {"output_schema": LABEL}
    chat.say("With tools")
    chat.tools = []
    chat.say("With none")
    chat.asked = {"output_schema": {"type": "object"}}
    chat.say("With a schema that providers would narrow")
    held = [flat(seen.body).get(NATIVE[provider]) == ["label"] for seen in server.requests]
    assert held == [provider in ("anthropic", "openai", "gemini"), True, False]
    assert not flat(server.requests[-1].body).keys() & {
        NATIVE[provider].replace("required", "type")
    }
    assert {seen.system for seen in server.requests} == {"You are terse."}


async def test_our_check_stands_behind_the_providers(project, model):
    project.object("sorter", output_schema=LABEL)
    model.script(says("Sure!"), says('{"label": 1}'), says('{"label": "a"}'))
    async with project.open() as env:
        assert (await env.send("sorter", "Sort")).output == {"label": "a"}
    assert ["response_format" in seen.body for seen in model.requests] == [False, True, True]


@pytest.mark.parametrize("provider", ["anthropic", "compatible"])
def test_a_refused_schema_is_left_to_our_check(server, chat):
    def reply(seen):
        is_held = "label" in json.dumps(seen.body)
        return fails(400, "The schema is too complex.") if is_held else says("{}")

    server.respond(reply)
    chat.tools, chat.asked = [], {"output_schema": LABEL}
    chat.say("One")
    chat.say("Two")
    assert len(server.requests) == 3

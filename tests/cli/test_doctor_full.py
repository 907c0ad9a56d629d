"""`doctor --full`, with a scripted model that plays a good provider or a faulty one."""

import io
import re

import pytest
from PIL import Image
from support.cli import prompt_objects

from prompt_objects.testing import call, calls, fails, says
from prompt_objects.testing.server import KEY

CHECKS = ("stream", "calls", "image", "self-edit", "schema", "summary", "cache", "cost")


def able(seen):
    """It knows only what the request holds."""
    asked = seen.last.text
    said = " ".join(message.text for message in seen.messages)
    if seen.system.startswith("Summarise") or "What was the password" in asked:
        reply = says(" ".join(re.findall(r"heron\d+", said)) or "Nothing.")
    elif seen.results:
        reply = says(" ".join(seen.results))
    elif "look_up" in asked:
        reply = calls(call("look_up", key="north"), call("look_up", key="south"))
    elif "modify_prompt" in asked:
        reply = calls("modify_prompt", operation="append", content="My number is 391.")
    elif seen.last.images:
        red, green, _ = Image.open(io.BytesIO(seen.last.images[0])).getpixel((0, 0))
        reply = says("Green" if green > red else "Red")
    elif "JSON Schema" in asked:
        reply = says('{"sum": 42}')
    else:
        reply = says("1 2 3 4").in_chunks(4, pause=0.06)
    cached = 4096 if seen.tokens > 4096 and len(seen.messages) > 1 else 0
    return reply.thinking("Hm.").using(input=seen.tokens, output=20, cached=cached)


def examine(*arguments, expect=0):
    done = prompt_objects("doctor", "--full", "--json", *arguments, expect=expect)
    assert KEY not in done.out + done.err
    return {each["name"]: f"{each['status']}: {each['message']}" for each in done.json["checks"]}


@pytest.mark.parametrize("provider", ["anthropic", "openai", "gemini"])
def test_a_good_provider_passes_every_check_for_a_few_cents(model, provider):
    model.respond(able)
    found = examine("--model", provider)
    assert [found[name][:3] for name in CHECKS] == ["ok:"] * len(CHECKS), found
    assert "with earlier reasoning" in found["self-edit"]
    assert "pydantic-ai-slim 2." in found["versions"]
    assert 0 < float(found["cost"].partition("$")[2].rstrip(".")) < 0.05


def test_each_fault_is_told_apart_and_the_checks_go_on(project, model):
    def faulty(seen):
        if "391" in seen.system and seen.last.role == "tool":
            return fails(400, f"Thinking is not allowed for {KEY}")
        if seen.last.text.startswith("Call look_up"):
            return says("The codes are 1 and 2.")
        return able(seen).in_chunks(1)

    server = {"base_url": f"{model.url}/compatible/v1", "key_env": "OPENAI_API_KEY"}
    project.manifest(providers={"work": server}, fallback_models=["anthropic"])
    model.vision = False
    model.respond(faulty)
    found = examine(project, "--model", "work:big", expect=1)
    assert found["model"] == "ok: work:big answers."
    assert found["calls"].startswith("error: The model called no tool.")
    assert found["image"].startswith("warning: The model does not see images")
    assert found["self-edit"].startswith("error: work:big refused the request (Thinking is not")
    assert found["summary"].startswith("ok:")
    assert found["cache"].startswith("warning: No cache hit")


def test_a_model_that_does_not_answer_is_not_tried_further(model):
    model.respond(lambda _: fails(404))
    found = examine("--model", "anthropic:claude-gone", expect=1)
    assert "has no model 'claude-gone'" in found["model"]
    assert found.keys().isdisjoint(CHECKS)

"""The first run: from an empty home to a model that answers."""

import re
import threading

import pytest
from playwright.sync_api import expect
from support.browser import PHONE, Visitor
from support.ollama import MODEL, running_ollama
from support.server import Server

from prompt_objects.testing import says
from prompt_objects.testing.server import KEY


@pytest.fixture
def server(project, model, monkeypatch):
    project.object("clerk", body="You are a storyteller.", universals=[])
    for name in model.environ():
        if name.endswith("_KEY") or name.startswith("PROMPT_OBJECTS_"):
            monkeypatch.delenv(name)
    model.ollama_models = []
    with Server(project) as running:
        yield running


def enter_address(page, url):
    page.get_by_role("radio", name="Other server").check()
    page.get_by_label("Base URL").fill(url)
    page.get_by_label("Base URL").press("Tab")


def test_setting_up_a_server_of_your_own(model, server, visitor):
    url, model.listed_models = model.environ()["PROMPT_OBJECTS_BASE_URL"], ["small", "large"]
    page = visitor.open(server)
    key, test = page.get_by_label("API key", exact=True), page.get_by_text("Test and save")
    enter_address(page, url.removesuffix("/v1"))
    page.get_by_role("button", name="large").click()
    key.fill("a-wrong-key")
    test.click()
    expect(page.get_by_role("alert")).to_contain_text(re.compile(r"Check the API key\.$"))
    visitor.inspect("setup-refused")

    assert "a-wrong-key" not in page.evaluate("JSON.stringify(localStorage)")
    page.reload()
    expect(page.get_by_label("Model", exact=True)).to_have_value("large")
    model.script(says("Ready").until(threading.Event()), says("Ready"))
    key.fill(KEY)
    test.click()
    model.wait_for_requests(1)
    visitor.inspect("setup-testing")
    page.get_by_role("button", name="Cancel").click()
    test.click()
    expect(page.get_by_text("compatible:large works, and is in use.")).to_be_visible()
    visitor.inspect("setup-done")
    page.get_by_role("button", name="Start").click()

    page.get_by_title("Choose the model").click()
    page.get_by_role("option", name="Add a key").click()
    expect(page.get_by_label("Base URL")).to_have_value(url)
    expect(key).to_have_attribute("placeholder", re.compile("A key is set"))
    page.set_viewport_size(PHONE)
    visitor.inspect("setup-again-phone")
    page.get_by_label("Base URL").fill(url.replace("127.0.0.1", "localhost"))
    expect(key).to_have_attribute("placeholder", re.compile("stays with its own address"))


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_setup_streaming_and_stop_on_a_real_server(browser, project):
    project.object("clerk", body="You are a storyteller.", universals=[])
    with (
        running_ollama("HuggingFaceTB/SmolLM2-135M-Instruct", most_tokens=600) as host,
        # An Ollama that was found would be used at once, and the page would not ask for a model.
        Server(project, OLLAMA_HOST=f"{host}/nothing") as server,
        (visitor := Visitor(browser)).context,
    ):
        patience = {"timeout": 240_000}
        page = visitor.open(server)
        enter_address(page, f"http://{host}")
        expect(page.get_by_label("Model", exact=True)).to_have_value(f"{MODEL}:latest")
        page.get_by_role("button", name="Test and save").click()
        expect(page.get_by_text("works, and is in use")).to_be_visible(**patience)
        page.get_by_role("button", name="Start").click()

        transcript = visitor.region("Transcript")
        visitor.say("Tell me a very long story about a lighthouse keeper and her cat.")
        stream = transcript.locator("[aria-busy]")
        expect(stream).to_have_text(re.compile(".{40}"), **patience)
        begun = stream.inner_text()
        expect(stream).to_have_text(re.compile(f".{{{len(begun) + 20}}}", re.DOTALL), **patience)
        transcript.get_by_role("button", name="Stop").click()

        [run] = server.get("/runs")["runs"]
        assert server.get(f"/runs/{run['run_id']}/wait")["status"] == "cancelled"
        for _ in ("at once", "after a reload"):
            expect(transcript.get_by_text("Stopped", exact=True)).to_be_visible()
            expect(transcript).to_contain_text(begun[:30])
            visitor.inspect("real-stopped")
            page.reload()
    assert visitor.errors == []

"""Setting up a model over HTTP: what is confirmed is used, and a key stays with its address."""

import threading

import pytest
from support.server import Server, succeeded
from support.waiting import wait_until

from prompt_objects.app import model_setup
from prompt_objects.core.providers import PROVIDERS
from prompt_objects.environment.home import Home
from prompt_objects.models.endpoint import Endpoint
from prompt_objects.models.failures import refusal
from prompt_objects.testing import ScriptedModel, says
from prompt_objects.testing.server import KEY
from prompt_objects.testing.wires import WIRES

URL = "PROMPT_OBJECTS_BASE_URL"


@pytest.fixture
def server(project, model, monkeypatch):
    project.object("clerk")
    for name in model.environ():
        if name.endswith("_KEY") or name.startswith("PROMPT_OBJECTS_"):
            monkeypatch.delenv(name)
    with Server(project) as running:
        yield running


def set_up(server, **entered):
    server.post("/setup", model="compatible:scripted", **entered)
    return wait_until(lambda: (now := server.get("/setup"))["stage"] != "testing" and now)


def pick(server, model):
    return server.http.put("/api/model", json={"model": model})


def test_what_is_set_up_replaces_an_earlier_pick_or_says_why_not(project, model, server):
    model.respond(lambda seen: says("Ready"))
    succeeded(pick(server, "gemini:earlier"))
    done = set_up(server, base_url=model.environ()[URL], key=KEY)
    assert done["in_use"] == server.get("/model")["current"] == "compatible:scripted"
    assert server.send("clerk", "Hi")["response"] == "Ready"

    succeeded(pick(server, "gemini:earlier"))
    broken = project.write("manifest.yml", "model: gemini:earlier\nlimits: {cost_usd: lots}\n")
    assert "cost_usd" in pick(server, "ollama:scripted").json()["error"]
    done = set_up(server)
    assert (done["stage"], done["in_use"]) == ("done", "gemini:earlier")
    assert "could not be changed" in done["notes"][0]
    assert "gemini:earlier" in broken.read_text()


def test_a_key_stays_with_its_address(model, server, monkeypatch):
    model.respond(lambda seen: says("Ready"))
    url = model.environ()[URL]
    assert set_up(server, base_url=f"{url}?token=hush", key=KEY)["stage"] == "done"
    [offer] = [each for each in server.get("/models")["providers"] if each["name"] == "compatible"]
    assert (offer["base_url"], offer["has_key"]) == (url, True)

    sent = []
    monkeypatch.setattr(type(WIRES["compatible"]), "accepts", lambda _, h, k: not sent.append(h))
    with ScriptedModel() as other:
        other.script(says("Ready"))
        elsewhere = other.environ()[URL]
        assert set_up(server, base_url=elsewhere)["stage"] == "done"
    assert sent and not any(KEY in value for headers in sent for value in headers.values())
    assert Home().saved_variables() == {URL: elsewhere}

    monkeypatch.setenv("PROMPT_OBJECTS_API_KEY", KEY)
    for route, named in (("", {"model": "compatible"}), ("/models", {"provider": "compatible"})):
        refused = server.http.post(f"/api/setup{route}", json={"base_url": url, **named})
        assert "PROMPT_OBJECTS_API_KEY is set where the server" in refused.json()["error"]


def test_a_server_lists_its_models_and_a_missing_v1_is_added(model, server):
    url, model.listed_models = model.environ()[URL], ["one", "two"]
    served = server.post("/setup/models", provider="compatible", base_url=url.removesuffix("/v1"))
    assert served == {"base_url": url, "models": ["one", "two"]}
    assert Home().saved_variables() == {}


def test_a_test_that_hangs_is_cancelled_or_ends_by_itself(model, server, monkeypatch):
    model.respond(lambda seen: says("Ready").until(threading.Event()))
    entered = {"base_url": model.environ()[URL], "key": KEY}
    server.post("/setup", model="compatible:scripted", **entered)
    model.wait_for_requests(1)
    assert succeeded(server.http.delete("/api/setup"))["stage"] == "idle"
    wait_until(lambda: model.in_flight == 0)

    monkeypatch.setattr(model_setup, "_SILENCE_SECONDS", 0.3)
    assert "sent nothing for 0.3 seconds" in set_up(server, **entered)["error"]
    assert (Home().saved_model, Home().saved_variables()) == (None, {})


def test_the_default_can_be_chosen_over_a_pick_from_before_the_manifest(project, model):
    project.object("clerk")
    (project.root / "manifest.yml").unlink()
    with Server(project, PROMPT_OBJECTS_MODEL="") as server:
        succeeded(pick(server, "ollama:picked"))
        project.write("objects/manifest.yml", "limits: {model_calls: 7}\n")
        assert server.get("/model")["current"] == "ollama:picked"
        assert succeeded(pick(server, None))["chosen_by"] == "key"


def test_a_404_without_v1_blames_the_address_and_with_it_the_model():
    for path, cause in (("", "addresses end in /v1"), ("/v1", "has no model 'any'")):
        variables = {URL: f"http://127.0.0.1:8000{path}"}
        asked = Endpoint.of("compatible", "any", variables, PROVIDERS["compatible"], None)
        assert cause in str(refusal(asked, 404, "404 page not found"))

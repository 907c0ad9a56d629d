import socket

import pytest

from prompt_objects.testing import calls, says


@pytest.fixture
def model(model, monkeypatch):
    """Through Ollama's wire format, whose client starts fastest."""
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    return model


@pytest.fixture
def closed_port():
    """A port that we hold and do not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def no_model(model, monkeypatch, closed_port):
    """No key and no Ollama. The hosted providers' addresses still lead to the scripted model."""
    for name in model.environ():
        if name.endswith("_KEY") or name.startswith("PROMPT_OBJECTS_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed_port}")


@pytest.fixture
def team(project, model):
    """A coordinator that asks a reader, which reads a real file."""
    project.object("coordinator", "reader")
    project.object("reader", "read_file")
    (project.workdir / "notes.txt").write_text("The launch is on Tuesday.")

    def reply(seen):
        if seen.results:
            return says(f"Found: {seen.results[0]}")
        if "When" not in seen.last.text:
            return says(f"You first asked: {seen.messages[0].text}")
        if "reader" in seen.tools:
            return calls("reader", message="When is it?")
        return calls("read_file", path="notes.txt")

    model.respond(reply)
    return project

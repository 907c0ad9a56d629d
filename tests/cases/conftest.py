import pytest
from support import reading


@pytest.fixture
def reader(project, model, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    return reading.install(project, model)

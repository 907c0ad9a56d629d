import pytest

from prompt_objects.testing import says


@pytest.fixture
def clerk(project, model, monkeypatch):
    """An object that repeats its prompt's first line, on the provider that loads fastest."""
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    project.object("clerk")
    model.respond(lambda seen: says(seen.system.splitlines()[0]))

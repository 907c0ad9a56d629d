import pytest

from prompt_objects.testing import calls, says


@pytest.fixture
def model(model, monkeypatch):
    """Through Ollama's wire format, whose client starts fastest."""
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    return model


@pytest.fixture
def office(project, model):
    """A clerk that asks when told to "Ask", runs a command on "Run", and otherwise echoes."""
    project.object("clerk", "run_command", description="Files things")
    project.write(
        "prompts/review.md",
        """\
        ---
        description: Review some code
        arguments:
          - {name: code, required: true}
          - {name: language, enum: [java, javascript, python], default: python}
        ---
        Review this {{ language }}: {{ code }}
        """,
    )

    def reply(seen):
        if seen.results:
            return says(f"Got: {seen.results[0]}")
        if seen.last.text == "Ask":
            return calls("ask_human", question="Which drawer?", options=["top", "bottom"])
        if seen.last.text == "Run":
            return calls("run_command", command="echo done > ran.txt")
        return says(f"Echo: {seen.last.text}")

    model.respond(reply)
    return project

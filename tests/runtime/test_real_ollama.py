"""A real model answers through the real command, and a call that it makes is run."""

import pytest
from support.cli import prompt_objects
from support.ollama import MODEL, running_ollama

from prompt_objects.testing import calls, says


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_real_model_answers_and_reads_a_real_file(project, model):
    project.object("greeter", body="You are a friendly greeter.")
    project.object("reader", "read_file", body="You read files for the user.")
    for name, text in {"x.txt": "ok", "y.txt": "ok", "a.txt": "The code is 4711."}.items():
        (project.workdir / name).write_text(text)
    # A model this small calls a tool only by example, so two scripted rounds open the thread.
    for name in ("x.txt", "y.txt"):
        model.script(calls("read_file", path=name), says("It says: ok"))
        prompt_objects("message", project, "reader", f"Read {name}", "--model", "ollama:scripted")

    with running_ollama() as host:
        real = {"OLLAMA_HOST": host, "PROMPT_OBJECTS_MODEL": f"ollama:{MODEL}"}
        greeting = prompt_objects("message", project, "greeter", "Hello!", "--events", env=real)
        reading = prompt_objects("message", project, "reader", "Read a.txt", "--events", env=real)
    print(greeting.err, reading.err, sep="")

    assert len(model.requests) == 4
    assert greeting.out.strip()
    assert 'read_file → reader: "The code is 4711."' in reading.err

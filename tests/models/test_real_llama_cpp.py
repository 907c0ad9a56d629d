"""A real llama.cpp server with SmolLM3-3B, whose chat template leaves earlier calls out."""

import os
from importlib.resources import files

import pytest

URL = os.environ.get("TEST_LLAMA_CPP_URL")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not URL, reason="TEST_LLAMA_CPP_URL names no server"),
]


async def test_the_reader_reads_a_file_once_and_answers(project, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_BASE_URL", URL)
    reader = files("prompt_objects.templates") / "demo" / "objects" / "reader.md"
    project.write("objects/reader.md", reader.read_text())
    (project.workdir / "garden.txt").write_text("Water the ferns on Thursdays.\n")
    async with project.open() as env:
        run = await env.send("reader", "Read garden.txt", model="compatible")
    assert "ferns" in run.response
    assert run.usage.calls == 2

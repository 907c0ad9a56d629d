"""Every example in docs/reference/prompts.md runs."""

import re
import shlex
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support.cli import prompt_objects

from prompt_objects.testing import PromptClient

PAGE = (Path(__file__).parents[2] / "docs/reference/prompts.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def test_the_markdown_example(project):
    project.write("prompts/translate.md", *blocks("markdown"))
    command, _, output = blocks("console")[0].partition("\n")
    assert prompt_objects(*shlex.split(command)[2:], cwd=project.root).out == output


def test_the_python_examples(project):
    Path("cat.png").write_bytes(b"\x89PNG")
    names = {"__name__": "examples"}
    for block in blocks("python"):
        exec(block, names)
    assert len(names["server"].prompts) == 8


def test_they_load_from_an_environment(project):
    project.write("prompts/mine.py", blocks("python")[0])
    listed = PromptClient(project).list_prompts().result["prompts"]
    assert [(each["name"], each["description"]) for each in listed] == [
        ("explain", "Explain something simply."),
        ("review", "Review a piece of code."),
    ]
    assert listed[1]["arguments"][0] == {
        "name": "code",
        "description": "The code to review",
        "required": True,
    }
    assert listed[1]["arguments"][2]["description"] == "(one of plain, strict; default plain)"


@pytest.mark.anyio
@pytest.mark.process
async def test_they_are_served_with_no_environment(tmp_path):
    resource = '@server.resource("config://team")\ndef team(): return "Harbour"'
    script = tmp_path / "alone.py"
    script.write_text("\n".join([*blocks("python")[:2], resource, "server.run()"]))
    async with Client(StdioServerParameters(command=sys.executable, args=[str(script)])) as mcp:
        [message] = (await mcp.get_prompt("explain", {"topic": "tides"})).messages
        assert message.content.text == "Explain tides to a newcomer."
        assert (await mcp.read_resource("config://team")).contents[0].text == "Harbour"

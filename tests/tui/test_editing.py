import pytest
from support.tui import tui

from prompt_objects.environment.versioning.history import GitHistory
from prompt_objects.features.editing.drafts import CapabilityDraft
from prompt_objects.testing import calls, says

pytestmark = pytest.mark.anyio

SHOUT = 'def shout(text: str) -> str:\n    """Upper case."""\n    return text.upper()\n'


async def test_the_inspector(project, model):
    project.object("a", "b", "read_file", "shout", body="# Rules\nBe *brief*.")
    project.object("b")
    project.write("primitives/learned/shout.py", SHOUT)
    model.script(says("Hello there"))
    async with tui(project, "a") as person:
        await person.program.send("a", "Hi")
        await person.press("escape", "i")
        await person.sees("Rules", "Be brief.")
        await person.press("right")
        await person.sees("Delegates (1)", "Standard (1)", "Custom (1)", "Universal (", "message:")
        await person.press("down", "down")
        await person.sees("Upper case.", "text: string")
        await person.press("h")
        await person.sees("a → human Hello there")
        await person.press("e")
        await person.sees("What a holds")


async def test_changes_hold_for_the_visit_until_they_are_saved(project, model):
    file = project.object("a", "list_files")
    project.object("b")
    before = file.read_text()
    model.respond(lambda seen: says("Done"))
    async with tui(project, "a") as person:
        await person.press("escape", "e")
        await person.sees("Files", "Network", "[ ] read_file", "[x] list_files")
        await person.press("enter", "down", "space", "down", "enter", "shift+tab")
        await person.sees("[ ] b")
        await person.press("down", "space")
        await person.sees("[x] b", "For this visit only: +read_file -list_files +b")
        await person.program.send("a", "Hi")
        assert {"read_file", "list_files", "b"} & {*model.requests[0].tools} == {"read_file", "b"}
        assert file.read_text() == before
        assert project.open().registry.object("a").capabilities == ("list_files",)
        await person.press("ctrl+u")
        await person.sees("[ ] b", "As objects/a.md has it")
        await person.press("space", "ctrl+s")
        await person.sees("Saved to objects/a.md")
        assert GitHistory(person.env.location).log("a")[0].summary == "Change what a holds: +b"
    assert project.open().registry.object("a").capabilities == ("list_files", "b")


async def test_generating_a_primitive(project, model):
    project.object("a")
    long = "# A remark.\n" * 20 + SHOUT
    model.script(says("def read_file(): pass"), says(f"Here:\n```python\n{long}```"))
    model.script(calls("shout", text="hi"), says("Done"), when="You are a.")
    file = project.root / "primitives/learned/shout.py"
    async with tui(project) as person:
        await person.press("escape", "e", "tab")
        await person.sees("You read it before")
        await person.send("Make text loud")
        await person.sees("enter adds shout")
        await person.press("pagedown")
        await person.sees("return text.upper()")
        assert "is taken" in model.requests[1].last.text
        assert not person.env.registry.find("shout")
        await person.press("enter")
        await person.sees("For this visit only: +shout")
        await person.program.send("a", "Hi")
        assert model.requests[-1].results == ["HI"]
        assert not file.exists()
        await person.press("ctrl+s")
        await person.sees("Saved to")
        assert file.read_text() == long
        model.script(*[says("I cannot.")] * 3)
        await person.send("Something else")
        await person.sees("wrote no usable primitive in 3 tries")


async def test_what_is_lent_for_a_visit_is_neither_passed_on_nor_saved(project, model):
    file = project.write("objects/a.md", "You are a.")
    project.object("b")
    model.script(calls("add_capability", capability="list_files"), says("Done"))
    model.script(calls("add_capability", capability="write_file", target="b"))
    model.script(calls("add_capability", capability="a"))
    async with project.open(model="ollama:scripted") as env:
        CapabilityDraft(env.host, "a").set_held("write_file", True)
        assert (await env.send("a", "Grow")).status == "completed"
        assert "list_files" in file.read_text()
        assert "write_file" not in file.read_text()
        for po_name in "ab":
            (request,) = (await env.send(po_name, "Reach for it")).requests
            assert "b gains write_file" in request.question

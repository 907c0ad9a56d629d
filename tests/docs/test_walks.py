"""The README and the tutorial, followed from top to bottom in a shell."""

import csv
import json
import re
import socket
from contextlib import suppress

import psutil
import pytest
from support.folders import load
from support.pages import CHECKOUT, blocks
from support.reader import Reader
from support.service_managers import FakeManagers
from support.telegram import OWNER, TOKEN, FakeTelegram

from prompt_objects.templates import FOLDER, TEMPLATES
from prompt_objects.testing import calls, says

OBJECT, ASSISTANT, CODING, IMPROVE = SECTIONS = (
    *("An object is one file", "Run a personal assistant"),
    *("Let an object work on your code", "Improve a prompt"),
)


@pytest.fixture
def reader(tmp_path, model, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    return Reader(tmp_path)


def test_the_readme_lists_the_templates_and_has_no_untried_example():
    table = (CHECKOUT / "README.md").read_text("utf-8").partition("\n## Templates\n")[2]
    assert dict(re.findall(r"^\| \[?`([\w-]+)`\S* \| (.*) \|$", table, re.M)) == TEMPLATES
    shown = {each.section: each.language for each in blocks("README.md")}
    assert shown == {"Install": "sh"} | dict.fromkeys(SECTIONS, "console")


def test_the_readmes_object(reader, model):
    (reader.folder / "notes.txt").write_text("The launch is on Friday.\n")
    model.script(calls("search_files", pattern="launch"), says("On Friday, says notes.txt."))
    reader.follow("README.md", OBJECT)
    assert "notes.txt:1: The launch is on Friday." in model.requests[-1].results[0]


@pytest.mark.process
def test_the_readmes_assistant(reader, model, monkeypatch):
    managers = FakeManagers(reader.folder, monkeypatch)
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    model.script(calls("remember", key="diet", text="Vegetarian"), says("Noted."), says("Dal."))
    with FakeTelegram() as telegram:
        try:
            reader.follow(
                "README.md",
                ASSISTANT,
                connect=f"--set api_url={telegram.url} --owner {OWNER}",
                autostart=f"--port {port} --save-keys",
            )
            telegram.say("What shall I cook?")
            assert telegram.next().text == "Dal."
        finally:
            with suppress(psutil.Error, FileNotFoundError):
                psutil.Process(managers.pid).kill()
    assert "Vegetarian" in json.dumps(model.requests[-1].body)


@pytest.mark.process
def test_the_readmes_coding_job(reader, model):
    (source := reader.folder / "cart.py").write_text(before := "total = price - tax\n")
    model.script(
        calls("read_file", path="cart.py"),
        calls("edit_file", path="cart.py", old_text="- tax", new_text="+ tax"),
        says("cart.py subtracted the tax instead of adding it. I fixed that."),
    )
    reader.follow("README.md", CODING)
    assert source.read_text() == before


@pytest.mark.process
def test_the_readmes_search_for_a_prompt(reader, model):
    with (FOLDER / "triage/tests/issues.csv").open(newline="") as file:
        rows = {row.pop("issue"): row | {"summary": "An issue."} for row in csv.DictReader(file)}
    guess = {"kind": "ignored", "priority": "low", "summary": "Nothing."}

    def reply(seen):
        """It knows the labels under any prompt but the template's."""
        knows = seen.system != model.requests[0].system
        return says(json.dumps(rows.get(seen.messages[0].text, guess) if knows else guess))

    model.respond(reply)
    reader.follow("README.md", IMPROVE)


@pytest.mark.process
def test_the_tutorial(reader, model):
    stock = calls("read_file", path="stock.csv")
    teapots = stock, says("We have 3 teapots.")
    model.script(*teapots, stock, says("We have 0 mugs."), *teapots, when="You are the clerk")
    model.script(
        calls("clerk", message="How many mugs are in stock?"),
        calls("order", item="mug", count=10),
        says("I ordered 10 mugs."),
        calls("add_capability", capability="write_file"),
        calls("write_file", path="orders.txt", content="10 mugs\n"),
        says("It is in orders.txt."),
        when="You are the buyer",
    )
    reader.follow("docs/start/tutorial.md")

    [timer] = (each.text for each in blocks("docs/start/tutorial.md") if "autonomous" in each.text)
    buyer = reader.folder / "objects/buyer.md"
    buyer.write_text(buyer.read_text().replace("---\n", f"---\n{timer}", 1))
    assert load(reader.folder).objects["buyer"].autonomous.start_on_boot

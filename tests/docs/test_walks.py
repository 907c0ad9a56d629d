"""The README and the tutorial, followed from top to bottom in a shell."""

import pytest
from support.folders import load
from support.pages import blocks
from support.reader import Reader

from prompt_objects.testing import calls, says


@pytest.fixture
def reader(tmp_path, model, monkeypatch):
    monkeypatch.setenv("PROMPT_OBJECTS_MODEL", "ollama:scripted")
    return Reader(tmp_path)


def test_the_readme(reader, model):
    (reader.folder / "notes.txt").write_text("The launch is on Friday.\n")
    model.script(calls("search_files", pattern="launch"), says("On Friday, says notes.txt."))
    reader.follow("README.md")
    assert "notes.txt:1: The launch is on Friday." in model.requests[-1].results[0]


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

"""The README and the tutorial, followed from top to bottom in a shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.folders import load
from support.pages import blocks

from prompt_objects.testing import calls, says

# scripts/rehearse names those of the wheel.
PROGRAMS = os.environ.get("DOCS_PROGRAMS") or Path(sys.executable).parent
ID = r"\b[0-9a-f]{8}\b"


class Reader:
    """Saves each file, types each `$` command, and expects what the page shows below it."""

    def __init__(self, folder):
        self.folder, self._ids = folder, {}

    def follow(self, page):
        for block in blocks(page):
            if block.file:
                (self.folder / block.file).parent.mkdir(exist_ok=True)
                (self.folder / block.file).write_text(block.text)
            elif block.language == "console":
                for step in re.split(r"^\$ ", block.text, flags=re.M)[1:]:
                    command, _, shown = step.partition("\n")
                    self._compare(shown, self._type(command))

    def _type(self, command):
        if command.startswith("cd "):
            self.folder /= command.removeprefix("cd ")
            return ""
        done = subprocess.run(
            re.sub(ID, lambda shown: self._ids[shown[0]], command),
            shell=True,
            cwd=self.folder,
            env=os.environ | {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == (3 if "needs approval" in done.stdout else 0), done
        return done.stdout

    def _compare(self, shown, printed):
        pattern = re.sub(ID, "([0-9a-f]{8})", re.escape(shown))
        pattern = pattern.replace("…\\\n", r"(?:.*\n)*?").replace("…", ".*")
        found = re.fullmatch(pattern, printed)
        assert found, f"The page shows:\n{shown}\nThe command printed:\n{printed}"
        self._ids |= zip(re.findall(ID, shown), found.groups(), strict=True)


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
    reader.follow("docs/tutorial.md")

    [timer] = (each.text for each in blocks("docs/tutorial.md") if "autonomous" in each.text)
    buyer = reader.folder / "objects/buyer.md"
    buyer.write_text(buyer.read_text().replace("---\n", f"---\n{timer}", 1))
    assert load(reader.folder).objects["buyer"].autonomous.start_on_boot

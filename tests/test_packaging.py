"""The three ways to get the product, each from the committed tree and outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from prompt_objects.testing import calls, says

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
CHECKOUT = Path(__file__).parent.parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    return {each.relative_to(folder) for each in folder.rglob("*")}


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", CHECKOUT, tmp_path / "clone")
    return tmp_path / "clone"


@pytest.fixture(autouse=True)
def reads_the_notes(project, model):
    (project.workdir / "notes.txt").write_text("Buy milk")
    model.respond(
        lambda seen: says(seen.results[0]) if seen.results else calls("read_file", path="notes.txt")
    )


def test_one_command_in_a_fresh_clone_reaches_a_conversation(clone):
    assert "Buy milk" in run(clone / "scripts" / "run", "repl", input="What is in notes.txt?\n")
    assert run("git", "status", "--porcelain", cwd=clone) == ""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_once_installed(clone, tmp_path, source):
    requirement = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    run(programs / "pip", "install", "--no-compile", requirement)
    run(programs / "prompt_objects", "env", "create", "mine", "--template", "demo")
    assert run(programs / "poop", "message", "mine", "reader", "Read my notes") == "Buy milk\n"
    [static] = (tmp_path / "venv").glob("lib/*/site-packages/prompt_objects/interfaces/web/static")
    built = clone / "src" / "prompt_objects" / "interfaces" / "web" / "static"
    assert files_in(static) == files_in(built) >= {Path("index.html"), Path("vendor/babel.js")}

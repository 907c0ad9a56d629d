"""The three ways to get the product, each from the committed tree and outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from prompt_objects.testing import calls, says

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
CHECKOUT = Path(__file__).parent.parent
# Those that the README of the Ruby gem 0.7 lists.
GEM_TEMPLATES = [
    *("basic", "minimal", "developer", "writer", "empty", "arc-agi-1", "arc-agi-3"),
    *("chiptune", "music", "music-beginner", "music-pro"),
]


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


def install(clone, tmp_path, source):
    """Gives the folder of the installed programs."""
    requirement = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv" / "bin"
    run(programs / "pip", "install", "--no-compile", requirement)
    return programs


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_once_installed(clone, tmp_path, source):
    programs = install(clone, tmp_path, source)
    run(programs / "prompt_objects", "env", "create", "mine", "--template", "demo")
    assert run(programs / "poop", "message", "mine", "reader", "Read my notes") == "Buy milk\n"
    [static] = (tmp_path / "venv").glob("lib/*/site-packages/prompt_objects/interfaces/web/static")
    built = clone / "src" / "prompt_objects" / "interfaces" / "web" / "static"
    assert files_in(static) == files_in(built) >= {Path("index.html"), Path("vendor/babel.js")}


def test_the_templates_of_the_gem_work_from_a_wheel(clone, tmp_path, model, home):
    command = install(clone, tmp_path, "wheel") / "prompt_objects"
    model.respond(lambda seen: says("Hello."))
    for name in GEM_TEMPLATES:
        run(command, "env", "create", name, "--template", name)
        report = json.loads(run(command, "check", name, "--json"))
        assert report["problems"] == [], name
        manifest = YAML().load(home / "environments" / name / "manifest.yml")
        assert run(command, "message", name, manifest["default_po"], "Hi") == "Hello.\n", name

    # These need the files that are neither Python nor markdown.
    model.script(calls("load_arc_task", path="bridges"))
    assert run(command, "script", "arc-agi-1", "score", "--limit", "1").startswith("Solved 0 of 1")
    assert model.requests[-1].results[0].startswith("Task bridges.")

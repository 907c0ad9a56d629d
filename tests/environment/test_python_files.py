import os

import pytest
from support.folders import load, loader_of, problems
from support.project import Project

from prompt_objects.core.capability import Edit
from prompt_objects.core.errors import InvalidInput

HEADER = "from prompt_objects import primitive, service\n"


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        ("import no_such_package", 2, "No module named 'no_such_package'"),
        ("import sys\nsys.exit(1)", 3, "It exits when imported"),
        ("def f(:", 2, "not valid Python"),
        ("x = 1\nx / 0", 3, "ZeroDivisionError"),
        ("class Thing: ...\n@primitive\ndef f(thing: Thing): ...", 3, "a model cannot send"),
        ("@primitive\ndef f(thing: 'Missing'): ...", 2, "Missing"),
        ("@primitive\ndef f(*many): ...", 2, "plain name"),
        ("@service(interval='often')\ndef f(ctx): ...", 2, "not a length of time"),
    ],
)
def test_a_broken_file_is_named_and_the_others_load(project, source, line, cause):
    project.primitives("@primitive\ndef fine(): ...")
    project.write("primitives/bad.py", HEADER + source)
    definitions = load(project)
    assert problems(definitions) == [("primitives/bad.py", line, "error")]
    assert cause in definitions.problems[0].message
    assert list(definitions.primitives) == ["fine"]


@pytest.mark.parametrize(
    "statement",
    [
        "from rates import RATE",
        "from .rates import RATE",
        "from . import rates; RATE = rates.RATE",
        "from ..primitives.rates import RATE",
        "from ..primitives import rates; RATE = rates.RATE",
    ],
)
def test_each_environment_has_its_own_helpers_and_follows_their_edits(tmp_path, statement):
    projects = [Project(tmp_path / name) for name in "ab"]
    for rate, each in enumerate(projects):
        each.write("primitives/rates.py", f"RATE = {rate}")
        each.primitives(f"{statement}\n@primitive\ndef rate(): return RATE")
    libraries = [loader_of(each) for each in projects]
    assert [each.current().primitives["rate"]() for each in libraries] == [0, 1]

    projects[0].write("primitives/rates.py", "RATE = 7")
    assert [each.current().primitives["rate"]() for each in libraries] == [7, 1]
    assert libraries[0].current().problems == ()
    assert list(tmp_path.rglob("__pycache__")) == []


def test_an_import_that_names_a_folder_looks_only_there(project):
    project.write("primitives/mail.py", "WHERE = 'primitives'")
    project.write("services/mail.py", "WHERE = 'services'")
    project.primitives("from ..services.mail import WHERE\n@primitive\ndef where(): return WHERE")
    assert load(project).primitives["where"]() == "services"


def test_saving_a_file_unchanged_finds_a_package_that_was_missing(project, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "import late_package\n@primitive\ndef late(): ..."
    project.primitives(source)
    os.utime(project.root / "primitives/tools.py", (0, 0))
    loader = loader_of(project)
    broken = loader.current()
    assert "save this file again" in broken.problems[0].message
    (tmp_path / "late_package.py").touch()
    assert loader.current() is broken
    project.primitives(source)
    assert list(loader.current().primitives) == ["late"]


def test_a_service_is_not_reloaded_for_another_files_edit(project):
    project.write("services/poll.py", f"{HEADER}@service(interval='1m')\nasync def poll(ctx): ...")
    loader = loader_of(project)
    poll = loader.current().services["poll"]
    project.primitives("@primitive\ndef added(): ...")
    assert (loader.current().services["poll"], poll.interval) == (poll, 60)
    assert "added" in loader.current().primitives


def test_a_file_named_like_a_standard_module_does_not_hide_it(project):
    project.write("primitives/json.py", f"{HEADER}@primitive\ndef mine(): ...")
    project.primitives("import json\n@primitive\ndef dump(): return json.dumps([1])")
    assert load(project).primitives["dump"]() == "[1]"


def test_a_function_with_no_decorator_is_pointed_out(project):
    project.write("primitives/add.py", "def add(a, b): return a + b")
    assert problems(load(project)) == [("primitives/add.py", None, "warning")]


def test_a_learned_primitive_may_take_negative_numbers(project):
    project.write("primitives/learned/turn.py", "def turn(by: Literal[-1, 1] = -1): ...")
    [by] = load(project).learned["turn"].parameters["properties"].values()
    assert by == {"type": "integer", "enum": [-1, 1], "default": -1}


def test_learned_code_is_read_and_never_run(project):
    source = f'''\
open({str(project.workdir / "ran")!r}, "w")
from prompt_objects import primitive
def pick(items: list[str], mode: Literal["a", "b"] = "a", *, top: int | None = None, extra=0):
    """Pick
    some."""
'''
    loader = loader_of(project)
    path = loader.current().learned_path("pick")
    previewed = loader.preview([Edit(path=path, old=None, new=source)]).learned["pick"]
    assert loader.current().learned == {}
    project.write(path, source)

    assert loader.current().learned["pick"] == previewed
    assert previewed.description == "Pick some."
    assert previewed.parameters == {
        "type": "object",
        "properties": {
            "items": {"type": "array", "items": {"type": "string"}},
            "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
            "top": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "extra": {"default": 0},
        },
        "required": ["items"],
    }
    assert not (project.workdir / "ran").exists()


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("manifest.yml", "allow: [run_command]", "no file of an object"),
        ("primitives/tool.py", "x = 1", "no file of an object"),
        ("primitives/learned/../tool.py", "def tool(): ...", "no file of an object"),
        ("objects/../notes.md", "x", "no file of an object"),
        ("objects/linked/a.md", "x", "behind a link"),
        pytest.param("objects/a.md", "x" * (2**20 + 1), "1 MB", id="large"),
        ("objects/b.md", "---\nname: a\n---\nx", "is taken by"),
        ("objects/a.md", "---\nlimits: 3\n---\nx", "objects/a.md:2"),
        ("primitives/learned/f.py", "def g(): ...", "a function called f"),
        ("primitives/learned/f.py", "def f(a: Path): ...", "cannot have the type Path"),
        ("primitives/learned/a.py", "def a(): ...", "is taken by"),
    ],
)
def test_a_preview_refuses_what_would_not_load_or_is_not_an_objects_to_edit(
    project, path, text, cause
):
    project.object("a")
    (project.root / "objects/linked").symlink_to(project.workdir)
    with pytest.raises(InvalidInput, match=cause):
        loader_of(project).preview([Edit(path=path, old=None, new=text)])

"""What holds for the command as a whole: start-up, errors, streams, completion, its reference."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import COMMAND, finish, imported_by, prompt_objects, start

from prompt_objects import __version__

HEAVY = {"pydantic", "sqlalchemy", "pydantic_ai", "httpx2", "fastapi", "rich", "prompt_toolkit"}


@pytest.mark.parametrize("arguments", ["--version", "--help", "env list", "env list --json"])
def test_quick_commands_load_nothing_heavy(arguments, home):
    (home / "environments/one/objects").mkdir(parents=True)
    loaded = imported_by(*arguments.split())
    assert "click" in loaded
    assert not HEAVY & loaded


@pytest.mark.parametrize("program", ["prompt_objects", "poop"])
def test_both_names_are_installed(program):
    done = subprocess.run([Path(sys.executable).with_name(program), "--version"], stdout=-1)
    assert done.stdout.decode() == f"prompt_objects {__version__}\n"


def test_environments_are_made_listed_and_chosen(home):
    assert prompt_objects("env", "list", "--json").json == {"environments": []}
    made = prompt_objects("env", "create", "one", "-t", "demo", "--json").json
    assert made["objects"] == ["coordinator", "greeter", "reader"]
    prompt_objects("env", "new", "two")
    assert prompt_objects("env", "default").out == "one\n"
    prompt_objects("env", "default", "two")
    lines = prompt_objects("env", "ls").out.splitlines()
    assert [line.split()[:3] for line in lines[1:]] == [["one", "3", "A"], ["two", "*", "0"]]
    assert "developer" in prompt_objects("env", "templates").out
    assert "already exists" in prompt_objects("env", "create", "one", expect=1).err


@pytest.mark.parametrize(
    ("arguments", "code", "says"),
    [
        (["mesage"], 2, "Did you mean 'message'?"),
        (["message", "x"], 2, "Missing argument 'OBJECT'. Usage: prompt_objects message"),
        (["events", "--count", "-1"], 2, "--count"),
        (["message", "x", "y", "z", "--thread", "a", "--new-thread"], 2, "not both"),
        (["message", "x", "y", b"caf\xe9"], 2, "is not UTF-8"),
        (["env", "create", "x", "-t", "develper"], 1, "Did you mean 'developer'?"),
        (["env", "create", "a/b"], 1, "cannot name an environment"),
        (["message", "dmeo", "greeter", "Hi"], 1, "Did you mean 'demo'?"),
        (["explore", "demo", "694c5722"], 2, "(694c5722). Usage: "),
        (["explore", "demo", "-o", "README.md"], 2, "Add --markdown"),
        (["explore", "demo", "--markdown", "-o", "thread.JSON"], 2, "Add --json"),
        (["demo", "--scripted", "--record", "no/x.cast"], 1, "Check --record"),
        (["script", "demo", "score"], 1, "demo/scripts. There are none yet."),
        (["runs"], 1, "no default environment"),
        (["message", "demo", "a", "Hi", "--attach", "gone.png"], 1, "Cannot attach gone.png"),
        (["check", "\x1b[2J"], 1, "There is no environment"),
    ],
)
def test_bad_input_gets_one_line(arguments, code, says, home, tmp_path):
    (home / "environments/demo").mkdir(parents=True)
    done = prompt_objects(*arguments, expect=code, cwd=tmp_path)
    assert done.out == ""
    assert says in done.err
    assert done.err.count("\n") == 1
    assert "\x1b" not in done.err


def test_the_help_cuts_no_summary():
    for group in ((), ("env",)):
        assert "..." not in prompt_objects(*group, "--help").out.partition("Options:")[2]


def test_a_deleted_current_directory(tmp_path):
    (gone := tmp_path / "gone").mkdir()
    script = ["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", *COMMAND, "runs"]
    done = subprocess.run(script, cwd=gone, capture_output=True, text=True)
    assert done.stderr == "Error: The current directory no longer exists. Change to another.\n"


@pytest.mark.parametrize("arguments", ["env templates", "check ../project"])
@pytest.mark.process
def test_a_reader_that_has_left(arguments, project):
    read_end, write_end = os.pipe()
    os.close(read_end)
    process = start(*arguments.split(), stdout=write_end)
    os.close(write_end)
    assert finish(process, expect=1).err == ""


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("mes", "message"),
        ("message d", "demo"),
        ("message demo re", "reader"),
        ("repl gr", "greeter"),
    ],
)
def test_completion(words, offered, tmp_path):
    prompt_objects("env", "create", "demo", "-t", "demo")
    asked = {
        "_PROMPT_OBJECTS_COMPLETE": "bash_complete",
        "COMP_WORDS": f"prompt_objects {words}",
        "COMP_CWORD": str(len(words.split())),
    }
    assert prompt_objects(env=asked, cwd=tmp_path).out.splitlines()[0] == f"plain,{offered}"


def test_the_completion_script_loads_in_bash():
    script = prompt_objects("completion", "bash").out
    done = subprocess.run(["bash", "-c", f"{script}\ncomplete -p prompt_objects"], stdout=-1)
    assert b"_prompt_objects_completion" in done.stdout

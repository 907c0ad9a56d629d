import re
import threading

import pytest
from support.cli import prompt_objects
from support.terminal import CTRL_C, CTRL_D, UP, terminal

from prompt_objects.testing import calls, says


@pytest.mark.process
def test_a_conversation_shows_its_cascade_and_a_second_process_continues_it(team):
    with terminal("repl", "coordinator", team) as screen:
        screen.enter("coordinator>", "When is it?")
        screen.wait_at("coordinator>")
        screen.press(CTRL_D)
        assert screen.exit_code() == 0
    assert (
        "coordinator> When is it?\n"
        "│ coordinator → reader: When is it?\n"
        '│ │ reader → read_file: {"path": "notes.txt"}\n'
        "│ │ read_file → reader: The launch is on Tuesday.\n"
        "│ reader → coordinator: Found: The launch is on Tuesday.\n"
        "Found: Found: The launch is on Tuesday.\n"
    ) in screen.text
    assert (
        prompt_objects("msg", team, "coordinator", "And?").out == "You first asked: When is it?\n"
    )

    with terminal("repl", team) as screen:
        screen.enter("coordinator>", "log off")
        screen.enter("coordinator>", UP * 2)
        screen.wait_for("Found: Found:")
        screen.enter("coordinator>", "quit")
        assert screen.exit_code() == 0
    assert "Continuing thread" in screen.text
    assert "│" not in screen.text


@pytest.mark.process
def test_streamed_text_shows_once_and_stays_text(project, model):
    project.object("poet")
    items = "\n".join(f"- item {n}." for n in range(60))
    answer = f"**Bold** [red]x[/red] <tag> \x1b]0;t\x07 &#x202e; [a](http://b.test)\n\n{items}"
    model.script(
        says("Void words. " * 20).in_chunks(10, 0.1).cut(), says(answer).in_chunks(20, 0.1)
    )
    with terminal("repl", project) as screen:
        screen.enter("poet>", "Write")
        screen.wait_for("Void words.")
        screen.wait_for("item 10.")
        screen.press("\r\r")
        screen.wait_for("tokens in")
        text = screen.text
    assert "Void" not in text
    assert "Trying again" in text
    assert re.findall(r"item (\d+)\.", text) == [str(n) for n in range(60)]
    assert "Bold [red]x[/red] <tag> ⟨U+001B⟩]0;t⟨U+0007⟩ ⟨U+202E⟩ a (http://b.test)" in text


@pytest.mark.process
def test_ctrl_c_cancels_the_run_and_requests_come_from_other_processes(project, model):
    project.object("clerk")
    project.object("other")
    model.script(says("Never").until(threading.Event()), calls("ask_human", question="Which?"))
    model.respond(lambda seen: says(f"Got: {seen.last.text}"))
    with terminal("repl", project) as screen:
        screen.enter("clerk>", "Slowly")
        model.wait_for_requests(1)
        screen.press(CTRL_C)
        screen.wait_for("Cancelled.")
        prompt_objects("message", project, "other", "Go", expect=3)
        screen.wait_for("1 request waiting")
        screen.enter("clerk>", "/objects")
        screen.wait_for("other    waiting_for_human")
        screen.enter("clerk>", "/requests")
        screen.wait_at("answer>")
        screen.press(CTRL_D)
        screen.enter("clerk>", "/requests")
        screen.enter("answer>", "This one")
        screen.enter("clerk>", "Still here?")
        screen.wait_for("Got: Still here?")
        screen.enter("clerk>", "exit")
        assert screen.exit_code() == 0
    runs = project.open().journal.read.runs()
    assert [run.response for run in runs] == ["Got: Still here?", "Got: This one", None]


def test_piped_lines_and_commands(project, model):
    project.object("first")
    project.object("second")
    model.respond(lambda seen: says(f"{seen.model} {len(seen.messages)} {seen.last.text}"))
    lines = [
        *("\ufeffOne\r", "/etc/hosts", "history", "/new", "Three"),
        *("/use secnd", "/use second", "/model ollama:other", "Four"),
        *("/workspace trip", "Five", "/workspace default", "Six", "/usag", "/usage", "/thread"),
    ]
    done = prompt_objects("repl", project, "first", input="\n".join(lines), expect=1)
    assert done.out.splitlines()[:15] == [
        *("scripted 1 One", "scripted 3 /etc/hosts"),
        *("human:", "One", "first:", "scripted 1 One"),
        *("human:", "/etc/hosts", "first:", "scripted 3 /etc/hosts"),
        *("scripted 1 Three", "ollama:other", "other 1 Four", "other 1 Five", "other 3 Six"),
    ]
    assert "In all: 6 model calls" in done.out
    assert "Did you mean 'second'?" in done.err
    assert "Did you mean '/usage'?" in done.err


def test_piped_input_answers_questions_until_it_ends(project, model):
    project.object("clerk")
    model.script(*(calls("ask_human", question=f"Question {n}?") for n in (1, 2)))
    done = prompt_objects("repl", input="Go\nBlue\n", expect=3, cwd=project.root)
    assert model.requests[-1].results == ["Blue"]
    assert "Answer with: prompt_objects respond" in done.err


@pytest.mark.parametrize(
    ("line", "code"), [("/steer Ask", 3), ("/fork 1 Ask", 3), ("/requests", 3), ("/test", 1)]
)
def test_a_piped_command_gives_the_exit_code_of_its_outcome(line, code, project, model):
    project.object("clerk")
    project.write(
        "tests/clerk.yml", "object: clerk\ncases: [{message: Hi, expect: {contains: [Bye]}}]"
    )
    model.respond(
        lambda seen: (
            calls("ask_human", question="Which?") if seen.last.text == "Ask" else says("Hi")
        )
    )
    prompt_objects("message", project, "clerk", "Ask", "--workspace", "other", expect=3)
    prompt_objects("repl", project, input=f"Hi\n{line}\n", expect=code)


@pytest.mark.process
def test_the_default_environment_is_made_on_first_use(model, home, tmp_path):
    model.script(says("Welcome."))
    assert prompt_objects("repl", "greeter", input="Hi", cwd=tmp_path).out == "Welcome.\n"
    assert "greeter" in model.requests[0].system
    assert (home / "environments/default/objects/assistant.md").exists()


@pytest.fixture
def changer(project, model, tmp_path, monkeypatch):
    """An object that edits its own prompt and two files."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    project.object("changer", "write_file")
    (project.workdir / "old.txt").write_text("old\n")
    model.script(
        calls("modify_prompt", target="self", operation="append", content="Be brief."),
        calls("write_file", path="old.txt", content="changed\n"),
        calls("write_file", path="folder/new.txt", content="new\n"),
        says("Done."),
    )
    return project


def contents(project):
    files = [*project.root.glob("objects/*"), *project.workdir.rglob("*.txt")]
    return {file.name: file.read_text().splitlines()[-1] for file in files}


@pytest.mark.process
@pytest.mark.parametrize(("answer", "copies_left"), [("n\n", 0), ("", 1)])
def test_a_sandbox_changes_nothing_unless_it_is_kept(answer, copies_left, changer, tmp_path):
    done = prompt_objects("repl", changer, "--sandbox", input=f"Go\nexit\n{answer}")
    assert "Not isolated" in done.err
    assert "+Be brief." in done.out
    assert "-old\n+changed" in done.out
    assert contents(changer) == {"changer.md": "You are changer.", "old.txt": "old"}
    assert changer.open().journal.read.runs() == []
    assert len(list((tmp_path / "tmp").iterdir())) == copies_left


@pytest.mark.process
def test_keeping_a_sandbox_makes_one_commit_and_overwrites_no_edit(changer):
    with terminal("repl", "-s", changer) as screen:
        screen.enter("changer>", "Go")
        screen.wait_for("Done.")
        screen.enter("changer>", "exit")
        screen.wait_at("[y/n]")
        (changer.workdir / "old.txt").write_text("mine\n")
        screen.enter("[y/n]", "y")
        assert screen.exit_code() == 0
    assert "Not kept: old.txt" in screen.text
    assert contents(changer) == {"changer.md": "Be brief.", "old.txt": "mine", "new.txt": "new"}
    latest = prompt_objects("history", changer, "--json").json["commits"][0]
    assert latest["summary"] == "Keep the changes from a sandbox"
    assert latest["paths"] == ["objects/changer.md"]

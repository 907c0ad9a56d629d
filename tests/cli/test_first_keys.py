"""What a newcomer types at a terminal does what they meant, or nothing."""

import shutil
import threading

import pytest
from support.cli import prompt_objects
from support.terminal import CTRL_C, terminal

from prompt_objects.templates import FOLDER
from prompt_objects.testing import calls, says


def test_an_object_in_place_of_a_command_points_to_the_repl(project):
    assert "`prompt_objects repl greeter`" in prompt_objects("greeter", expect=2).err
    project.object("clerk")
    assert "repl clerk`" in prompt_objects("clerk", expect=2, cwd=project.root).err
    assert "Did you mean" in prompt_objects("revrt", expect=2, cwd=project.root).err


def test_a_message_may_begin_with_a_path_and_objects_names_a_missing_folder(project, model):
    project.object("clerk")
    model.respond(lambda seen: says(seen.last.text))
    done = prompt_objects("repl", project, input="/tmp is full\n/nope x\n /nope x\n", expect=1)
    assert done.out == "/tmp is full\n/nope x\n"
    assert "put a space before it" in done.err
    project.manifest(workdir="gone")
    assert "gone is not a folder" in prompt_objects("repl", project, input="/objects\n").err


def test_the_demos_coordinator_can_grow_unless_its_model_is_small(project):
    shutil.copytree(FOLDER / "demo/objects", project.root / "objects", dirs_exist_ok=True)
    registry = project.open().registry
    small, capable = (
        {tool.name for tool in registry.offered(registry.object("coordinator"), small=is_small)}
        for is_small in (True, False)
    )
    assert small == {"greeter", "reader", "list_files"}
    assert capable > {"ask_human", "load_tools"}


@pytest.mark.process
def test_typing_ahead_answers_no_question_and_a_stopped_reply_stays(project, model):
    project.object("clerk")
    gate, endless = threading.Event(), says("More. ").in_chunks(1, pause=0.1).endless()
    model.script(calls("ask_human", question="Which?").until(gate), endless)
    with terminal("repl", project) as screen:
        screen.enter("clerk>", "Go")
        model.wait_for_requests(1)
        screen.press("My next message\r")
        gate.set()
        screen.enter("answer>", "This one")
        screen.wait_for("More. More.")
        screen.press(CTRL_C)
        screen.wait_for("clerk> My next message")
        assert "More.\n(The reply stopped here.)\nCancelled." in screen.text
    assert model.requests[1].results == ["This one"]


@pytest.mark.process
def test_the_full_screen_takes_an_object_alone_and_exit_leaves(project, model, monkeypatch):
    project.object("first")
    project.object("reader")
    monkeypatch.chdir(project.root)
    with terminal("tui", "reader") as screen:
        screen.wait_for("Message reader")
        screen.press("exit\r")
        assert screen.exit_code() == 0
    assert model.requests == []

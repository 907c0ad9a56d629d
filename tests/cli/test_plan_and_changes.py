"""The plan and what a run changed, in `message` and the REPL."""

import threading

import pytest
from support.cli import prompt_objects
from support.planning import at_step
from support.terminal import terminal

from prompt_objects.testing import says


def test_a_plan_goes_to_stderr_and_the_repl_recalls_it(project, model):
    project.write("objects/clerk.md", "---\ndescription: A\ntools: TodoWrite\n---\nPlan.")
    model.script(at_step(1), says("Half"), at_step(2), says("Nearly"))
    sent = prompt_objects("message", project, "clerk", "Go", "--events")
    assert sent.out == "Half\n"
    assert "Plan of clerk: 1 of 3 done\n  ✓ Read <b>[red]it\n  ▶ Fix it\n  ○ Test it\n" in sent.err
    shown = prompt_objects("repl", "clerk", project, input="Go on\n/use clerk\n").err
    assert shown.count("▶ Test it") == 2 and "update_plan" not in shown


@pytest.mark.process
def test_a_terminal_redraws_the_plan_and_leaves_it_once(project, model):
    project.object("clerk", "update_plan")
    gate = threading.Event()
    model.script(at_step(0), at_step(1), at_step(3).until(gate), says("Finished"))
    with terminal("message", project, "clerk", "Go") as screen:
        screen.wait_for("▶ Fix it")
        gate.set()
        assert screen.exit_code() == 0
        assert screen.text.split("\n") == [
            *("Plan of clerk: 3 of 3 done", "  ✓ Read <b>[red]it", "  ✓ Fix it", "  ✓ Test it"),
            "Finished",
        ]

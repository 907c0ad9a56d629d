"""The plan and what a run changed, in `message` and the REPL."""

import threading

import pytest
from support.cli import prompt_objects
from support.planning import at_step
from support.terminal import terminal

from prompt_objects.testing import call, calls, says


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


def test_changed_files_are_named_and_undone_one_run_at_a_time(project, model):
    project.manifest(commands="sandbox")
    project.object("clerk", "write_file")
    files = [project.workdir / f"{name}.txt" for name in "abcde"]
    writes = [call("write_file", path=each.name, content="new\n") for each in files]
    model.script(calls(*writes[:4]), says("One"), calls(writes[4]), says("Two"), says("Three"))
    sent = prompt_objects("message", project, "clerk", "First")
    assert sent.out == "One\n"
    hint = "Changed a.txt, b.txt, c.txt and 1 more file. To undo: prompt_objects undo "
    assert sent.err.startswith(hint)
    first = sent.err.split()[-1]

    def repl(*lines, expect=0):
        return prompt_objects("repl", "clerk", project, input="\n".join(lines), expect=expect)

    shown = repl("Second", "Third", "/diff", "/undo")
    assert shown.err.endswith("\nChanged e.txt. /diff shows how, and /undo takes it back.\n")
    assert "+new" in shown.out and [each.exists() for each in files] == [*[True] * 4, False]
    files[0].write_text("mine\n")
    assert f"/undo {first} --force" in repl("/undo", expect=1).out
    assert [each.exists() for each in files] == [True, *[False] * 4]
    shown = repl("/undo -f", f"/undo {first} --force", "/undo", "/redo", expect=1)
    assert "Write it as: /undo [RUN] [--force]" in shown.err and "left to undo" in shown.err
    assert files[0].read_text() == "mine\n" and not files[4].exists()


def test_a_prompt_named_diff_is_still_sent(project, model):
    project.object("clerk")
    project.write("prompts/diff.md", "Compare the drafts.")
    model.script(says("Compared."))
    prompt_objects("repl", "clerk", project, input="/diff")
    assert model.requests[0].last.text == "Compare the drafts."


def test_a_run_that_no_checkpoint_covers_says_so(project, model):
    project.manifest(allow=["run_command"])
    project.object("clerk", "run_command")
    for number in range(25):
        with (project.workdir / f"{number}.sparse").open("wb") as file:
            file.truncate(24_000_000)
    model.script(calls("run_command", command="touch new"), says("Done"))
    shown = prompt_objects("repl", "clerk", project, input="Go\n/undo")
    assert "over 500 MB" in shown.err and "nothing to undo: no checkpoint" in shown.out

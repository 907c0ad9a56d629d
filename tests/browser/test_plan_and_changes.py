"""The plan above the message box, and a run's changed files with Undo."""

from playwright.sync_api import expect
from support.planning import STEPS, at_step

from prompt_objects.testing import call, calls, says


def write(path, content):
    return call("write_file", path=path, content=content)


def test_the_plan_shows_once_as_it_is_now(project, model, server, visitor, gate):
    project.object("clerk", "update_plan", "run_command")
    wrong = call("update_plan", steps="none")
    outside = calls("run_command", command="echo hi", unsandboxed=True)
    model.script(at_step(0), calls(wrong), at_step(1), at_step(3).until(gate), outside)
    page = visitor.open(server, "browser?object=clerk")
    visitor.say("Go")
    plan, messages = visitor.region("Plan of clerk"), page.get_by_role("group", name="Messages")
    expect(plan).to_contain_text("1 of 3 done")
    page.reload()
    expect(plan.get_by_role("listitem")).to_have_text(list(STEPS))
    expect(plan.get_by_role("listitem").nth(1).get_by_label("In progress")).to_be_visible()
    expect(messages.get_by_role("button", name="update_plan")).to_have_text(["update_plannone"])
    visitor.inspect("plan")
    gate.set()
    expect(plan).to_have_text("Plan3 of 3 done")
    expect(messages.get_by_role("button", name="run_command echo hi unsandboxed")).to_be_visible()


def test_changes_are_undone_once_with_conflicts_named(project, model, server, visitor):
    project.manifest(commands="sandbox")
    project.object("clerk", "write_file")
    mine, old, new = (project.workdir / name for name in ("mine.txt", "old.txt", "new.txt"))
    for each in (mine, old):
        each.write_text("before\n")
    model.script(calls(write("old.txt", "<b>after\n")), says("One"))
    model.script(calls(write("mine.txt", "after\n"), write("new.txt", "new\n")), says("Two"))
    model.script(says("Three"))
    page, asked = visitor.open(server, "browser?object=clerk"), []
    cards, dialog = page.get_by_role("article", name="Changed files"), page.get_by_role("dialog")
    visitor.say("First")
    expect(cards).to_contain_text(["-before+<b>after"])
    visitor.say("Second")
    expect(cards).to_contain_text(["1 file changed", "2 files changed"])
    visitor.say("Third")
    expect(visitor.said.last).to_have_text("Three")
    page.on("request", lambda r: r.url.endswith(("/changes", "/undo")) and asked.append(r))
    page.reload()
    expect(cards).to_have_text(["1 file changedUndo", "2 files changedUndo"])
    assert len(asked) == 1

    mine.write_text("edited since\n")
    cards.last.get_by_role("button", name="Undo").click()
    expect(dialog).to_contain_text("conflictmine.txt")
    assert new.exists()
    dialog.get_by_role("button", name="Undo").dblclick()
    expect(dialog.get_by_role("button", name="Overwrite 1 file")).to_be_enabled()
    assert (mine.read_text(), new.exists()) == ("edited since\n", False)
    assert [each.post_data_json for each in asked if each.method == "POST"][1:] == [{}]
    visitor.inspect("undo-conflict")
    dialog.get_by_role("button", name="Overwrite").click()
    expect(cards.last).to_have_text("2 files changedUndoneRedo")
    assert mine.read_text() == "before\n"

    visitor.say("/undo")
    expect(dialog).to_contain_text("For: First")
    dialog.get_by_role("button", name="Undo").click()
    expect(cards.first).to_contain_text("Undone")
    assert old.read_text() == "before\n"
    page.keyboard.press("Control+k")
    page.get_by_role("option", name="Redo file changes").click()
    dialog.get_by_role("button", name="Redo").click()
    expect(cards.first).to_have_text("1 file changedUndo")
    assert (old.read_text(), mine.read_text()) == ("<b>after\n", "before\n")
    assert len(model.requests) == 5

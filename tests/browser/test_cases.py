"""Pinning, checked edits, forking and steering, in the browser."""

from playwright.sync_api import expect
from support import reading
from support.reading import BREAKS, HARMLESS
from support.waiting import wait_until

from prompt_objects.testing import says


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_a_pinned_run_refuses_a_breaking_edit(project, model, server, visitor):
    file = reading.install(project, model).root / "objects" / "reader.md"
    page = visitor.open(server, "browser?object=reader")
    dialog, main = page.get_by_role("dialog"), page.get_by_role("main")
    visitor.say("What is in notes.txt?")
    expect(visitor.said.last).to_have_text("It says: Buy 12 eggs")
    button(visitor.region("Transcript"), "Pin this run as a case").click()
    dialog.get_by_label("Name").fill("reads first")
    page.reload()
    button(visitor.region("Transcript"), "Pin this run as a case").click()
    expect(dialog.get_by_label("Name")).to_have_value("reads first")
    button(dialog, "Pin").dblclick()
    expect(main.locator("pre")).to_contain_text("name: reads first")
    button(main, "Run all").click()
    expect(main).to_contain_text("1 case: 1 passed")
    expect(page.get_by_role("alert")).to_have_count(0)
    visitor.inspect("pinned")

    page.get_by_role("tab", name="Source").click()
    page.locator(".cm-content").click()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text(BREAKS)
    button(main, "Check").click()
    expect(main).to_contain_text("down from 1 (0 mended, 1 broken); breaks 'reader: reads first'")
    visitor.inspect("checked-draft")
    button(main, "Discard").click()

    page.get_by_role("tab", name="History").click()
    visitor.say(f"Learn: {HARMLESS}")
    expect(main.get_by_role("button", name="Edit the prompt")).to_contain_text("1 of 1 case passed")
    expect(visitor.said.last).to_contain_text("Changed the prompt")
    visitor.say(f"Learn: {BREAKS}")
    expect(visitor.said.last).to_contain_text("It should call read_file")
    main.get_by_role("button", name="Refused").click()
    expect(main).to_contain_text(f"+{BREAKS}")
    visitor.inspect("refused")
    assert HARMLESS in file.read_text() and BREAKS not in file.read_text()
    button(main, "Overrule and apply").click()
    expect(main).to_contain_text("Overruled by a person")
    assert BREAKS in file.read_text()


def test_cases_are_run_read_and_edited(project, model, server, visitor, gate):
    file = reading.install(project, model).write("tests/reader.yml", f"# Mine.\n{reading.CASE}oops")
    page = visitor.open(server, "browser?object=reader&tab=cases")
    pane = visitor.region("Object")

    def write(text):
        pane.locator(".cm-content").click()
        page.keyboard.press("Control+a")
        page.keyboard.insert_text(text)

    button(pane, "Mend").click()
    write(f"# Mine.\n{reading.CASE}")
    button(pane, "Save").click()
    button(pane, "Add a case").click()
    write("mesage: Hi")
    expect(pane.get_by_role("alert")).to_contain_text("Did you mean 'message'")
    write("name: names the cow\nmessage: Hi\nexpect: {contains: [cow]}")
    page.reload()
    pane.get_by_role("button", name="Unsaved A new case").click()
    button(pane, "Save").click()

    model.script(says("Slowly.").until(gate))
    button(pane, "Run names the cow").click()
    wait_until(lambda: model.in_flight)
    page.reload()
    expect(button(pane, "Stop")).to_be_visible()
    expect(button(pane, "Run names the cow")).to_be_disabled()
    gate.set()
    pane.get_by_role("button", name="failed names the cow").click()
    expect(pane).to_contain_text("AnswerSlowly.")
    project.object("reader", "read_file", body=HARMLESS)
    expect(pane).to_contain_text("Older version")
    visitor.inspect("cases")

    button(pane, "Edit").click()
    write("name: names the cow\nmessage: Hi\nexpect: {contains: [eggs]}")
    file.write_text(file.read_text().replace("[cow]", "[calf]"))
    visitor.forgive("409")
    page.keyboard.press("Control+s")
    expect(pane.get_by_role("alert")).to_contain_text("-expect: {contains: [calf]}")
    visitor.inspect("case-conflict")
    button(pane, "Keep mine").click()
    button(pane, "Run all").click()
    expect(pane).to_contain_text("2 cases: 2 passed")
    pane.get_by_role("button", name="passed names the cow").click()
    expect(pane).to_contain_text("Earlier resultsfailed")
    button(pane, "Delete names the cow").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(pane).to_contain_text("1 case: 1 passed")
    assert file.read_text() == f"# Mine.\n{reading.CASE}"


def test_a_run_is_steered_and_then_forked(project, model, server, visitor, gate):
    reading.install(project, model)
    server.send("reader", "Earlier", from_source="human")
    model.script(says("Too soon.").until(gate))
    page = visitor.open(server, "debugger?object=reader")
    visitor.say("Hello")
    wait_until(lambda: model.in_flight)
    page.get_by_label("Message", exact=True).fill("Read the notes")
    visitor.inspect("steering")
    button(page, "Steer").click()
    expect(visitor.region("Transcript")).to_contain_text("steers")
    gate.set()
    expect(visitor.said.last).to_have_text("It says: Buy 12 eggs")
    assert len(server.get("/runs")["runs"]) == 2

    visitor.region("Timeline").get_by_role("link", name='read_file {"path"').click()
    expect(visitor.region("Step")).to_contain_text("Buy 12 eggs")
    button(page, "Fork").click()
    expect(page.get_by_role("dialog").get_by_label("Result")).to_have_value("Buy 12 eggs")
    page.get_by_role("dialog").get_by_label("Result").fill("Sell the cow")
    visitor.inspect("fork-form")
    button(page, "Run the fork").click()
    expect(visitor.region("Fork from step 5")).to_contain_text("It says: Sell the cow")
    expect(visitor.region("Original")).to_contain_text("It says: Buy 12 eggs")
    expect(visitor.region("Transcript")).to_contain_text("Earlier")
    visitor.inspect("side-by-side")
